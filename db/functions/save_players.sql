-- Saves the data and positions that are not null, and closes the visits that have a _closed_at, under lock_batch's
-- locks. Each array has one element for each request, and no player is in two. A leave that is sent again succeeds.
-- In a realm, what is saved is the character whose one visit this is.
CREATE OR REPLACE FUNCTION save_players(
    _instances uuid[], _links integer[], _eras integer[], _players text[], _visits bigint[],
    _data bytea[], _positions text[], _closed_at timestamptz[],
    _realms text[] DEFAULT NULL, _summaries bytea[] DEFAULT NULL, _now timestamptz DEFAULT NULL)
RETURNS TABLE (nth integer, outcome text, latest bigint) LANGUAGE plpgsql
-- These keep to one plan, of lookups by index, however small the tables were when it was made.
SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    WITH asked AS MATERIALIZED (
        SELECT r.n::integer, r.player, r.visit, i.proxy_id, v.persona, c.id AS character_id,
            _data[r.n] IS NOT NULL OR r.position IS NOT NULL OR c.id IS NOT NULL AND _summaries[r.n] IS NOT NULL
                AS writes,
            CASE WHEN r.position IS NOT NULL AND i.kind = 'area'
                THEN jsonb_build_object(i.zone, r.position) END AS moved,
            CASE
                WHEN fence(i.ended_at, i.link, r.link) <> 'ok' THEN fence(i.ended_at, i.link, r.link)
                WHEN v.instance_id = r.id AND v.closed_at IS NULL THEN 'open'
                WHEN v.instance_id = r.id AND _closed_at[r.n] IS NOT NULL
                    AND v.last_save = fingerprint(_data[r.n], r.position) THEN 'ok'
                ELSE 'stale'
            END AS verdict
        FROM unnest(_instances, _links, _players, _visits, _positions)
            WITH ORDINALITY r(id, link, player, visit, position, n)
        LEFT JOIN LATERAL (
            SELECT proxy_id, zone, kind, link, ended_at FROM game_server_instances WHERE id = r.id LIMIT 1) i ON true
        LEFT JOIN LATERAL (
            SELECT persona, instance_id, closed_at, last_save FROM visits
            WHERE player = r.player AND proxy_id = i.proxy_id AND number = r.visit LIMIT 1) v ON true
        LEFT JOIN LATERAL (
            SELECT id FROM characters
            WHERE _realms[r.n] <> '' AND player = r.player AND proxy_id = i.proxy_id AND visit = r.visit LIMIT 1
        ) c ON true
    ), updated AS (
        UPDATE saves s SET revision = s.revision + 1, era = _eras[a.n], data = coalesce(_data[a.n], s.data),
            positions = coalesce(s.positions || a.moved, s.positions)
        FROM asked a WHERE a.verdict = 'open' AND a.writes AND a.character_id IS NULL
            AND (s.proxy_id, s.scope, s.key, s.persona) = (a.proxy_id, 'player', a.player, a.persona)
        RETURNING a.n, s.revision
    ), played AS (
        UPDATE characters c SET revision = c.revision + 1, data = coalesce(_data[a.n], c.data),
            summary = coalesce(_summaries[a.n], c.summary), saved_at = _now, saved_in = a.proxy_id, saved_by = ''
        FROM asked a WHERE a.verdict = 'open' AND a.writes AND c.id = a.character_id
        RETURNING a.n, c.revision
    ), placed AS (
        UPDATE character_places p SET positions = p.positions || a.moved
        FROM asked a WHERE a.verdict = 'open' AND a.moved IS NOT NULL
            AND (p.character_id, p.proxy_id) = (a.character_id, a.proxy_id)
    ), unsaved AS (
        -- Only somebody who has been in no area has no row yet.
        SELECT * FROM asked a
        WHERE a.verdict = 'open' AND a.writes AND a.character_id IS NULL AND a.n NOT IN (SELECT n FROM updated)
    ), inserted AS (
        INSERT INTO saves (proxy_id, scope, key, persona, revision, era, data, positions)
        SELECT proxy_id, 'player', player, persona, 1, _eras[n], _data[n], coalesce(moved, '{}') FROM unsaved
        RETURNING proxy_id, key, revision
    ), closed AS (
        UPDATE visits v SET closed_at = _closed_at[a.n], last_save = fingerprint(_data[a.n], _positions[a.n])
        FROM asked a WHERE a.verdict = 'open' AND _closed_at[a.n] IS NOT NULL
            AND (v.player, v.proxy_id, v.number) = (a.player, a.proxy_id, a.visit)
    )
    SELECT n, 'ok', revision FROM updated
    UNION ALL SELECT n, 'ok', revision FROM played
    UNION ALL SELECT u.n, 'ok', i.revision FROM unsaved u
        JOIN inserted i ON (i.proxy_id, i.key) = (u.proxy_id, u.player)
    UNION ALL SELECT n, replace(a.verdict, 'open', 'ok'), 0 FROM asked a WHERE NOT (a.verdict = 'open' AND a.writes);
END $$;
