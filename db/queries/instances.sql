-- name: InstancesLive :many
SELECT sqlc.embed(i), (SELECT n.players FROM instance_players n WHERE n.id = i.id)::integer AS players
FROM game_server_instances i WHERE i.proxy_id = ANY (@proxy_ids::uuid[]) AND i.ended_at IS NULL
ORDER BY i.proxy_id, i.zone, i.shard;

-- name: InstancesCreate :execrows
-- Nothing is added to a collection that has begun to stop.
INSERT INTO game_server_instances (id, proxy_id, collection_id, container_id, slot, further, zone, kind, shard, map,
    max_players, soft_cap, claim, members, created_at)
SELECT n.id, c.proxy_id, c.id, n.container_id, n.slot, n.further, n.zone, n.kind, n.shard, n.map, n.max_players,
    n.soft_cap, n.claim, coalesce(n.members, '{}'), @now
FROM game_server_collections c, jsonb_populate_recordset(NULL::game_server_instances, @instances::jsonb) n
WHERE c.id = @collection_id AND c.state IN ('starting', 'running');

-- name: InstancesLock :many
-- In the order in which lock_batch takes them. Queries by id test the state, not ended_at:
-- that would let the planner read a whole index of live instances, if it last saw few.
SELECT id FROM game_server_instances WHERE id = ANY (@ids::uuid[]) AND state NOT IN ('stopped', 'failed')
ORDER BY id FOR NO KEY UPDATE;

-- name: InstanceIDsLive :many
SELECT id FROM game_server_instances WHERE collection_id = @collection_id AND ended_at IS NULL;

-- name: InstancesOccupied :one
SELECT EXISTS (SELECT FROM instance_players WHERE id = ANY (@ids::uuid[]) AND players > 0);

-- name: InstancesDrain :many
-- A second drain can only bring the deadline forward.
UPDATE game_server_instances
SET state = 'draining', reason = CASE WHEN state = 'draining' THEN reason ELSE @reason::text END,
    drain_at = coalesce(drain_at, @now::timestamptz), drain_until = least(drain_until, @until::timestamptz)
WHERE id = ANY (@ids::uuid[]) AND state NOT IN ('stopped', 'failed') RETURNING id;

-- name: InstanceEnd :one
-- Returns why it is unsaved, if it is: by its game's report, a refused save or the caller's word.
-- The caller has its lock.
WITH closed AS (
    UPDATE visits v SET closed_at = @now::timestamptz WHERE v.instance_id = @id AND v.closed_at IS NULL
), names AS (
    DELETE FROM unticketed_names u WHERE u.instance_id = @id
), committed AS (
    DELETE FROM commits m WHERE m.instance_id = @id
), refusals AS (
    DELETE FROM refused_saves r WHERE r.instance_id = @id
), ended AS (
    UPDATE game_server_instances i SET state = @state, reason = @reason, done = @done, linked = false,
        ended_at = @now::timestamptz, unticketed = 0,
        unsaved = coalesce(nullif(i.unsaved, ''), (SELECT min(l.reason) FROM lost_saves l WHERE l.instance_id = @id),
            @unsaved::text)
    WHERE i.id = @id AND i.state NOT IN ('stopped', 'failed') RETURNING i.collection_id, i.unsaved
), collection AS (
    UPDATE game_server_collections c SET unsaved = e.unsaved FROM ended e
    WHERE c.id = e.collection_id AND e.unsaved <> '' AND c.unsaved = '' AND c.state <> 'archived'
)
SELECT unsaved FROM ended;

-- name: InstanceReport :exec
UPDATE game_server_instances SET crash = @crash, unsaved = @unsaved WHERE id = @id;

-- name: InstanceGet :one
SELECT sqlc.embed(i), sqlc.embed(k), c.era, r.spec AS build
FROM game_server_instances i
JOIN game_server_containers k ON k.id = i.container_id
JOIN game_server_collections c ON c.id = i.collection_id
JOIN build_revisions r ON r.build = k.build AND r.revision = k.build_revision
WHERE i.id = @id;

-- name: InstanceLink :one
UPDATE game_server_instances SET link = link + 1, linked = true, seen_at = @now::timestamptz
WHERE id = @id AND container_id = @container_id AND state NOT IN ('stopped', 'failed') RETURNING link;

-- name: InstanceUnlink :execrows
UPDATE game_server_instances SET linked = false WHERE id = @id AND link = @link AND state NOT IN ('stopped', 'failed');

-- name: InstanceReady :one
-- It also proves the instance's revision, and makes its collection a running one.
WITH ready AS (
    UPDATE game_server_instances i
    SET state = 'ready', ready_at = @now::timestamptz, connection = @connection, direct = @direct,
        provider_id = @provider_id
    WHERE i.id = @id AND i.state = 'starting' RETURNING i.collection_id
), proven AS (
    UPDATE build_revisions r SET proven_at = @now::timestamptz FROM ready
    WHERE r.build = @build AND r.revision = @revision AND r.proven_at IS NULL
), running AS (
    UPDATE game_server_collections c SET state = 'running' FROM ready
    WHERE c.id = ready.collection_id AND c.state = 'starting'
)
SELECT EXISTS (SELECT FROM ready);

-- name: InstanceList :many
SELECT sqlc.embed(i), sqlc.embed(k), (SELECT n.players FROM instance_players n WHERE n.id = i.id)::integer AS players,
    coalesce((SELECT h.host FROM host_containers h WHERE h.id = k.id
        AND k.provider_id = h.host || '/' || h.id), '')::text AS host
FROM game_server_instances i JOIN game_server_containers k ON k.id = i.container_id
WHERE (i.created_at, i.id) < (@before_at::timestamptz, @before_id::uuid)
  AND (sqlc.narg(id)::uuid IS NULL OR i.id = sqlc.narg(id))
  AND (sqlc.narg(proxy_id)::uuid IS NULL OR i.proxy_id = sqlc.narg(proxy_id))
  AND (sqlc.narg(collection_id)::uuid IS NULL OR i.collection_id = sqlc.narg(collection_id))
  AND (@in_state::text = '' OR i.state = @in_state
       OR (@in_state = 'live' AND i.ended_at IS NULL) OR (@in_state = 'over' AND i.ended_at IS NOT NULL))
  AND (@host::text = '' OR i.container_id = ANY (ARRAY(SELECT h.id FROM host_containers h WHERE h.host = @host)))
ORDER BY i.created_at DESC, i.id DESC LIMIT @page::integer;

-- name: InstancesQuit :many
-- The areas whose games have lately said `done` unasked, without ever having had a player.
SELECT i.zone, i.created_at, i.ready_at, i.ended_at FROM game_server_instances i
WHERE i.collection_id = @collection_id AND i.ended_at > @since::timestamptz AND i.done AND i.kind = 'area'
  AND i.peak_unticketed = 0 AND NOT EXISTS (SELECT FROM visits v WHERE v.instance_id = i.id)
ORDER BY i.ended_at;

-- name: VisitsOpen :many
SELECT player, number, persona FROM visits
WHERE instance_id = @instance_id AND closed_at IS NULL AND player = ANY (@players::text[]);
