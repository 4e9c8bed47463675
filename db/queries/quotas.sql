-- name: QuotaGet :one
SELECT * FROM player_quotas WHERE player = @player;

-- name: QuotaPut :exec
INSERT INTO player_quotas (player, worlds, awake_worlds, stored_bytes)
VALUES (@player, @worlds, @awake_worlds, @stored_bytes)
ON CONFLICT (player) DO UPDATE
SET worlds = excluded.worlds, awake_worlds = excluded.awake_worlds, stored_bytes = excluded.stored_bytes;

-- name: OwnerAwake :many
-- The worlds of an owner that run, or that have passed the quota since a time and have yet to start.
SELECT p.id FROM game_server_proxies p LEFT JOIN wakes w ON w.proxy_id = p.id
WHERE p.owner = @owner AND p.owner <> '' AND p.ended_at IS NULL
  AND (EXISTS (SELECT FROM game_server_collections c WHERE c.proxy_id = p.id AND c.state <> 'archived')
       OR w.at > @since AND NOT EXISTS (
           SELECT FROM game_server_collections c WHERE c.proxy_id = p.id AND c.era = p.era AND c.started_at >= w.at));

-- name: WakePut :exec
INSERT INTO wakes (proxy_id, at) VALUES (@proxy_id, @now)
ON CONFLICT (proxy_id) DO UPDATE SET at = excluded.at;

-- name: OwnerStored :one
SELECT stored_bytes(ARRAY(
    SELECT id FROM game_server_proxies WHERE owner = @owner AND owner <> '' AND ended_at IS NULL))::bigint;
