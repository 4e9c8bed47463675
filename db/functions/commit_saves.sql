-- Writes all of some saves or none, under lock_batch's locks. Each array has one element for each save: a player's has
-- a visit, and any other a revision. After a refusal, part is the save at fault and revisions has the one that stands.
-- An instance's last 10,000 commits are remembered by their digests, so that one that is sent again changes nothing.
CREATE OR REPLACE FUNCTION commit_saves(
    _instance uuid, _link integer, _era integer, _realm text, _digest bytea, _scopes text[], _keys text[],
    _visits bigint[], _revisions bigint[], _data bytea[], _positions text[], _summaries bytea[], _now timestamptz,
    OUT outcome text, OUT part integer, OUT revisions bigint[])
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off AS $$
DECLARE
    i record;
    parts integer[] := ARRAY[cardinality(_keys)];
BEGIN
    SELECT proxy_id, link, ended_at INTO i FROM game_server_instances WHERE id = _instance;
    outcome := fence(i.ended_at, i.link, _link);
    part := 0;
    IF outcome <> 'ok' THEN RETURN; END IF;
    SELECT c.revisions INTO revisions FROM commits c WHERE c.digest = _digest;
    IF FOUND THEN RETURN; END IF;

    FOR n IN 1..parts[1] LOOP
        IF _scopes[n] <> 'player' THEN
            revisions := ARRAY[save_revision(i.proxy_id, _scopes[n], _keys[n])];
            IF revisions[1] <> _revisions[n] THEN outcome := 'conflict'; END IF;
        ELSIF NOT EXISTS (SELECT FROM visits WHERE player = _keys[n] AND proxy_id = i.proxy_id AND number = _visits[n]
                          AND instance_id = _instance AND closed_at IS NULL) THEN
            outcome := 'stale';
        END IF;
        IF outcome <> 'ok' THEN
            part := n;
            RETURN;
        END IF;
    END LOOP;

    -- save_players passes over the parts that have no visit.
    revisions := ARRAY(
        SELECT CASE WHEN _scopes[nth] = 'player' THEN latest
            ELSE replace_save(i.proxy_id, _era, _scopes[nth], _keys[nth], _revisions[nth], _data[nth], NULL) END
        FROM save_players(array_fill(_instance, parts), array_fill(_link, parts), array_fill(_era, parts), _keys,
            _visits, _data, _positions, NULL, array_fill(_realm, parts), _summaries, _now)
        ORDER BY nth);
    WITH added AS (
        INSERT INTO commits
        SELECT _instance, coalesce(max(number), 0) + 1, _digest, commit_saves.revisions
        FROM commits WHERE instance_id = _instance RETURNING number
    )
    DELETE FROM commits WHERE instance_id = _instance AND number = (SELECT number FROM added) - 10000;
END $$;
