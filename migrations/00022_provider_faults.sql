-- +goose Up

-- Its provider could not start it, or lost it, for a reason that says nothing of its build.
ALTER TABLE game_server_containers ADD provider_fault boolean NOT NULL DEFAULT false;
