-- Is replace_save for a link, under lock_batch's locks. After a conflict, latest is the revision that stands.
CREATE OR REPLACE FUNCTION save_shared(
    _instance uuid, _link integer, _era integer, _scope text, _key text,
    _revision bigint, _data bytea, OUT outcome text, OUT latest bigint)
LANGUAGE plpgsql AS $$
DECLARE
    i record;
BEGIN
    SELECT proxy_id, link, ended_at INTO i FROM game_server_instances WHERE id = _instance;
    outcome := fence(i.ended_at, i.link, _link);
    IF outcome = 'ok' THEN
        latest := replace_save(i.proxy_id, _era, _scope, _key, _revision, _data, NULL);
        IF latest IS NOT NULL THEN RETURN; END IF;
        outcome := 'conflict';
    END IF;
    latest := save_revision(i.proxy_id, _scope, _key);
END $$;
