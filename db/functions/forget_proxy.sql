-- Deletes about _most rows of an ended proxy, the proxy's own last, and says how many. Each 32 KiB of a save counts as
-- one more row. The saves' triggers fill past_saves and retired_saves, and hand the blobs to the collector.
-- With plain index scans only, a step reads no more than it deletes, whatever the statistics say.
CREATE OR REPLACE FUNCTION forget_proxy(_proxy uuid, _most integer) RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    part    record;
    deleted integer;
    total   integer := 0;
BEGIN
    FOR part IN SELECT * FROM (VALUES
        (1, 'visits', 'instance_id IN (SELECT id FROM game_server_instances WHERE proxy_id = $1)'),
        (2, 'game_server_instances', 'proxy_id = $1'),
        (3, 'game_server_containers', 'proxy_id = $1'),
        (4, 'game_server_collections', 'proxy_id = $1'),
        (5, 'saves', 'proxy_id = $1'),
        (6, 'past_saves', 'proxy_id = $1'),
        (7, 'retired_saves', 'proxy_id = $1'),
        (8, 'access_rules', 'proxy_id = $1'),
        (9, 'retention', 'proxy_id = $1'),
        (10, 'occupancy', 'proxy_id = $1'),
        (11, 'character_places', 'proxy_id = $1'),
        (12, 'game_server_proxies', 'id = $1')
    ) parts (turn, name, condition) ORDER BY turn LOOP
        IF part.name = 'retired_saves' THEN
            -- The visits that outlived their instances have no index by proxy.
            -- Their players are those of the retired saves.
            WITH retired AS (
                DELETE FROM retired_saves WHERE ctid = ANY (ARRAY(
                    SELECT ctid FROM retired_saves WHERE proxy_id = _proxy LIMIT _most - total))
                RETURNING scope, key
            ), markers AS (
                DELETE FROM visits WHERE proxy_id = _proxy
                  AND player = ANY (ARRAY(SELECT key FROM retired WHERE scope = 'player'))
            )
            SELECT count(*) INTO deleted FROM retired;
        ELSE
            EXECUTE format($delete$
                WITH picked AS MATERIALIZED (
                    SELECT ctid, weight FROM (
                        SELECT ctid, weight, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) - weight AS before
                        FROM (SELECT ctid, %3$s AS weight FROM %1$I WHERE %2$s LIMIT $2) found) weighed
                    WHERE before < $2
                ), dropped AS (DELETE FROM %1$I WHERE ctid = ANY (ARRAY(SELECT ctid FROM picked)))
                SELECT coalesce(sum(weight), 0) FROM picked $delete$,
                part.name, part.condition,
                CASE WHEN part.name IN ('saves', 'past_saves') THEN '1 + coalesce(length(data), 0) / 32768' ELSE '1' END)
            INTO deleted USING _proxy, _most - total;
        END IF;
        total := total + deleted;
        EXIT WHEN total >= _most;
    END LOOP;
    RETURN total;
END $$;
