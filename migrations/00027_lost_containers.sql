-- +goose Up

-- Says that the exit is the host's doing, as when it went silent, and not the game's.
ALTER TABLE host_containers ADD COLUMN lost boolean NOT NULL DEFAULT false;
