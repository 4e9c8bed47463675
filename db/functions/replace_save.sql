-- Replaces a save with JSON or with a blob, if it is still at _revision, and returns its new revision.
-- Otherwise it returns null. The caller holds the save's lock.
CREATE OR REPLACE FUNCTION replace_save(
    _proxy uuid, _era integer, _scope text, _key text, _revision bigint, _data bytea, _blob uuid,
    _persona text DEFAULT '')
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    latest bigint;
BEGIN
    IF save_revision(_proxy, _scope, _key, _persona) <> _revision THEN RETURN NULL; END IF;
    INSERT INTO saves AS s (proxy_id, scope, key, persona, revision, era, data, blob_id)
    VALUES (_proxy, _scope, _key, _persona, 1, _era, _data, _blob)
    ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE
    SET revision = s.revision + 1, era = _era, data = _data, blob_id = _blob
    RETURNING s.revision INTO latest;
    RETURN latest;
END $$;
