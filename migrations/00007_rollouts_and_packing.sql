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

-- It now also says whether the instance is retired.
DROP FUNCTION beat(uuid, integer, text[], bigint[], timestamptz, timestamptz);
-- +goose StatementBegin
CREATE FUNCTION beat(_instance uuid, _link integer, _players text[], _visits bigint[], _settled timestamptz, _seen_at timestamptz,
                     OUT outcome text, OUT status text, OUT why text, OUT deadline timestamptz, OUT closed integer, OUT aside boolean,
                     OUT players text[], OUT numbers bigint[], OUT personas text[])
LANGUAGE plpgsql AS $$
BEGIN
    SELECT fence(ended_at, link, _link), state, reason, drain_until, retired INTO outcome, status, why, deadline, aside
    FROM game_server_instances WHERE id = _instance;
    outcome := coalesce(outcome, 'over');
    status := coalesce(status, '');
    why := coalesce(why, '');
    aside := coalesce(aside, false);
    closed := 0;
    IF outcome <> 'ok' THEN RETURN; END IF;

    UPDATE game_server_instances SET seen_at = _seen_at WHERE id = _instance AND seen_at < _seen_at;
    IF _settled IS NOT NULL THEN
        UPDATE visits SET closed_at = _seen_at WHERE instance_id = _instance AND closed_at IS NULL AND opened_at < _settled
        AND (player, number) NOT IN (SELECT * FROM unnest(_players, _visits));
        GET DIAGNOSTICS closed = ROW_COUNT;
    END IF;
    SELECT array_agg(player), array_agg(number), array_agg(persona) INTO players, numbers, personas
    FROM visits WHERE instance_id = _instance AND closed_at IS NULL;
END $$;
-- +goose StatementEnd
