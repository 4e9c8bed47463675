-- +goose Up

-- A binary save's bytes. They never change, so saves of many eras share them.
CREATE TABLE blobs (
    id         uuid PRIMARY KEY,
    size       bigint NOT NULL DEFAULT 0,
    -- Empty until the last chunk is in.
    sha256     text NOT NULL DEFAULT '',
    -- A loose blob may have no save left. It is looked at once no transfer holds it.
    loose      boolean NOT NULL DEFAULT true,
    held_until timestamptz NOT NULL,
    -- Its chunks are being deleted.
    doomed     boolean NOT NULL DEFAULT false
);
CREATE INDEX loose_blobs ON blobs (held_until) WHERE loose;

CREATE TABLE blob_chunks (
    blob_id uuid NOT NULL REFERENCES blobs ON DELETE CASCADE,
    start   bigint NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (blob_id, start)
);
-- Games mostly compress their own saves.
ALTER TABLE blob_chunks ALTER data SET STORAGE EXTERNAL;

ALTER TABLE saves ADD COLUMN blob_id uuid REFERENCES blobs;
CREATE INDEX saves_by_blob ON saves (blob_id) WHERE blob_id IS NOT NULL;

-- A save as it stood at the end of each era from `era` up to, but not including, `until_era`.
CREATE TABLE past_saves (
    proxy_id  uuid NOT NULL,
    scope     text NOT NULL,
    key       text NOT NULL,
    persona   text NOT NULL,
    era       integer NOT NULL,
    until_era integer NOT NULL,
    data      bytea,
    area      text NOT NULL,
    positions jsonb NOT NULL,
    blob_id   uuid REFERENCES blobs,
    PRIMARY KEY (proxy_id, scope, key, persona, era)
);
CREATE INDEX past_saves_by_end ON past_saves (proxy_id, until_era);
CREATE INDEX past_saves_by_blob ON past_saves (blob_id) WHERE blob_id IS NOT NULL;

-- The last revision of each save that a restore removed. A new save of that key goes on from it.
CREATE TABLE retired_saves (
    proxy_id uuid NOT NULL,
    scope    text NOT NULL,
    key      text NOT NULL,
    persona  text NOT NULL,
    revision bigint NOT NULL,
    PRIMARY KEY (proxy_id, scope, key, persona)
);

-- The oldest era that a proxy can go back to. Pruning and restoring take turns on this row.
CREATE TABLE retention (
    proxy_id  uuid PRIMARY KEY REFERENCES game_server_proxies,
    kept_from integer NOT NULL DEFAULT 0,
    due       boolean NOT NULL DEFAULT true
);
CREATE INDEX retention_due ON retention (proxy_id) WHERE due;
INSERT INTO retention (proxy_id) SELECT DISTINCT proxy_id FROM game_server_collections;

-- +goose StatementBegin
CREATE FUNCTION keep_past_save() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    until integer := NEW.era;
BEGIN
    IF TG_OP = 'DELETE' THEN
        SELECT era INTO until FROM game_server_proxies WHERE id = OLD.proxy_id;
        INSERT INTO retired_saves VALUES (OLD.proxy_id, OLD.scope, OLD.key, OLD.persona, OLD.revision)
        ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET revision = excluded.revision;
    END IF;
    IF until > OLD.era THEN
        INSERT INTO past_saves VALUES (OLD.proxy_id, OLD.scope, OLD.key, OLD.persona, OLD.era, until, OLD.data, OLD.area, OLD.positions, OLD.blob_id);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION resume_revision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.revision := NEW.revision + coalesce((SELECT revision FROM retired_saves
        WHERE proxy_id = NEW.proxy_id AND scope = NEW.scope AND key = NEW.key AND persona = NEW.persona), 0);
    RETURN NEW;
END $$;

CREATE FUNCTION loosen_blob() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE blobs SET loose = true WHERE id = OLD.blob_id;
    RETURN NULL;
END $$;

CREATE FUNCTION retention_falls_due() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO retention (proxy_id) VALUES (NEW.proxy_id) ON CONFLICT (proxy_id) DO UPDATE SET due = true;
    RETURN NULL;
END $$;

-- Replaces a world or zone save, JSON or binary, if it is still at _revision.
CREATE OR REPLACE FUNCTION save_shared(_instance uuid, _link integer, _era integer, _scope text, _key text, _revision bigint,
                                       _data bytea, OUT outcome text, OUT latest bigint)
LANGUAGE plpgsql AS $$
DECLARE
    i record;
BEGIN
    SELECT proxy_id, link, ended_at INTO i FROM game_server_instances WHERE id = _instance;
    outcome := fence(i.ended_at, i.link, _link);
    latest := coalesce((SELECT revision FROM saves WHERE proxy_id = i.proxy_id AND scope = _scope AND key = _key AND persona = ''), 0);
    IF outcome <> 'ok' THEN RETURN; END IF;
    IF latest <> _revision THEN
        outcome := 'conflict';
        RETURN;
    END IF;
    INSERT INTO saves AS s (proxy_id, scope, key, revision, era, data) VALUES (i.proxy_id, _scope, _key, 1, _era, _data)
    ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET revision = s.revision + 1, era = _era, data = _data, blob_id = NULL
    RETURNING s.revision INTO latest;
END $$;
-- +goose StatementEnd

CREATE TRIGGER save_is_overwritten AFTER UPDATE ON saves FOR EACH ROW WHEN (NEW.era > OLD.era) EXECUTE FUNCTION keep_past_save();
CREATE TRIGGER save_is_removed AFTER DELETE ON saves FOR EACH ROW EXECUTE FUNCTION keep_past_save();
CREATE TRIGGER save_is_new BEFORE INSERT ON saves FOR EACH ROW EXECUTE FUNCTION resume_revision();
CREATE TRIGGER save_drops_blob AFTER UPDATE OR DELETE ON saves FOR EACH ROW WHEN (OLD.blob_id IS NOT NULL) EXECUTE FUNCTION loosen_blob();
CREATE TRIGGER past_save_drops_blob AFTER DELETE ON past_saves FOR EACH ROW WHEN (OLD.blob_id IS NOT NULL) EXECUTE FUNCTION loosen_blob();
CREATE TRIGGER collection_is_archived AFTER INSERT OR UPDATE ON game_server_collections FOR EACH ROW
WHEN (NEW.state = 'archived') EXECUTE FUNCTION retention_falls_due();
