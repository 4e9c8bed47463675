-- name: CollectionsOfProxies :many
SELECT sqlc.embed(c),
    EXISTS (SELECT FROM game_server_instances i
        WHERE i.collection_id = c.id AND i.ended_at IS NOT NULL AND i.ready_at IS NOT NULL) AS lost_instance,
    coalesce((SELECT i.done AND i.kind = 'area' FROM game_server_instances i
        WHERE i.collection_id = c.id AND i.ended_at IS NOT NULL
              ORDER BY i.ended_at DESC LIMIT 1), false)::boolean AS done
FROM game_server_collections c WHERE c.proxy_id = ANY (@proxy_ids::uuid[]) AND c.state <> 'archived';

-- name: CollectionOpen :exec
WITH p AS (UPDATE game_server_proxies SET era = era + 1
    WHERE game_server_proxies.id = @proxy_id RETURNING game_server_proxies.id, era)
INSERT INTO game_server_collections (id, proxy_id, era, started_at) SELECT @id, p.id, p.era, @now FROM p;

-- name: CollectionSetIdle :exec
UPDATE game_server_collections SET idle_since = @idle_since WHERE id = @id AND state <> 'archived';

-- name: CollectionStop :execrows
UPDATE game_server_collections SET state = 'stopping', reason = @reason
WHERE id = @id AND state IN ('starting', 'running');

-- name: CollectionArchive :execrows
-- The running peak is sampled, so it is settled here from the instances' peaks and the visits that are still on record.
UPDATE game_server_collections c
SET state = 'archived', archived_at = @now::timestamptz, peak_players = greatest(c.peak_players, (
    SELECT max(i.peak_unticketed) FROM game_server_instances i WHERE i.collection_id = c.id), (
    SELECT max(present) FROM (
        SELECT sum(e.step) OVER (ORDER BY e.at, e.step) AS present
        FROM game_server_instances i JOIN visits v ON v.instance_id = i.id,
             LATERAL (VALUES (v.opened_at, 1), (v.closed_at, -1)) e (at, step)
        WHERE i.collection_id = c.id AND v.opened_at > sqlc.arg(now)::timestamptz - interval '1 hour') counts))
WHERE c.id = @id AND c.state = 'stopping'
  AND NOT EXISTS (SELECT FROM game_server_instances i WHERE i.collection_id = c.id AND i.ended_at IS NULL);

-- name: CollectionGet :one
SELECT sqlc.embed(c), p.owner, p.co_owners FROM game_server_collections c
JOIN game_server_proxies p ON p.id = c.proxy_id WHERE c.id = @id;

-- name: CollectionList :many
SELECT sqlc.embed(c), coalesce(o.players, 0)::integer AS players
FROM game_server_collections c LEFT JOIN occupancy o ON o.proxy_id = c.proxy_id AND c.state <> 'archived'
WHERE (c.started_at, c.id) < (@before_at::timestamptz, @before_id::uuid)
  AND (sqlc.narg(proxy_id)::uuid IS NULL OR c.proxy_id = sqlc.narg(proxy_id))
  AND (@in_state::text = '' OR c.state = @in_state OR (@in_state = 'live' AND c.state <> 'archived'))
  AND (c.era < 0) = @snapshots::boolean
ORDER BY c.started_at DESC, c.id DESC LIMIT @page::integer;

-- name: CollectionsLive :many
SELECT * FROM game_server_collections WHERE state <> 'archived';

-- name: CollectionStoppedBy :exec
UPDATE game_server_collections SET stopped_by = @role WHERE id = @id;
