-- +goose Up

-- revision is the newest that was applied. serving is the one that new containers use:
-- the same, unless the newest keeps failing to start.
ALTER TABLE builds ADD serving integer NOT NULL DEFAULT 1;
UPDATE builds SET serving = revision;

ALTER TABLE build_revisions
    ADD proven_at timestamptz, -- when an instance of it was first ready
    ADD failures  integer NOT NULL DEFAULT 0,
    ADD failure   text NOT NULL DEFAULT '';

ALTER TABLE game_server_containers
    ADD mapped  boolean NOT NULL DEFAULT false, -- the game listens on the build's own port numbers
    ADD link_by timestamptz,
    ADD spoiled boolean NOT NULL DEFAULT false; -- an instance failed in it, and may still hold its ports

ALTER TABLE game_server_instances
    ADD retired      boolean NOT NULL DEFAULT false, -- a newer revision takes the new players
    ADD slot         integer NOT NULL DEFAULT 0,     -- which of its container's sets of ports it has
    ADD further      boolean NOT NULL DEFAULT false, -- it is started by `assign`, not by a provider
    ADD carrier      uuid,                           -- the instance, and link, that `assign` was sent on
    ADD carrier_link integer NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX one_live_instance_per_slot ON game_server_instances (container_id, slot) WHERE ended_at IS NULL;
