-- name: ContainersOfProxies :many
-- Those that have not gone, and those that a live instance still names.
SELECT * FROM game_server_containers k WHERE k.proxy_id = ANY (@proxy_ids::uuid[]) AND k.state <> 'gone'
UNION ALL
SELECT * FROM game_server_containers k WHERE k.state = 'gone'
AND k.id = ANY (ARRAY(SELECT i.container_id FROM game_server_instances i
    WHERE i.proxy_id = ANY (@proxy_ids::uuid[]) AND i.ended_at IS NULL));

-- name: ContainersLive :many
SELECT id, proxy_id, state, provider, provider_id, strained, leaving FROM game_server_containers
WHERE state <> 'gone' AND provider IN ('', @provider::text);

-- name: ContainersRemain :one
SELECT EXISTS (SELECT FROM game_server_containers WHERE state <> 'gone'
               AND (sqlc.narg(collection_id)::uuid IS NULL OR collection_id = sqlc.narg(collection_id)));

-- name: ContainersRequest :exec
INSERT INTO game_server_containers (id, proxy_id, collection_id, build, build_revision, created_at, attempt_at)
SELECT n.id, c.proxy_id, c.id, @build, @build_revision, @now, @now
FROM game_server_collections c, unnest(@ids::uuid[]) n (id) WHERE c.id = @collection_id;

-- name: ContainersRetry :many
UPDATE game_server_containers SET attempt_at = @now, retry_at = NULL
WHERE id = ANY (@ids::uuid[]) AND state = 'requested' AND retry_at IS NOT NULL RETURNING id;

-- name: ContainerPostpone :exec
UPDATE game_server_containers SET retry_at = @retry_at::timestamptz, reason = @reason
WHERE id = @id AND state <> 'gone' AND provider = '';

-- name: ContainersRetryNow :many
UPDATE game_server_containers SET retry_at = 'epoch' WHERE id IN (
    SELECT k.id FROM game_server_containers k WHERE k.state = 'requested' AND k.reason <> '' AND k.retry_at IS NOT NULL
    ORDER BY k.created_at LIMIT @most::integer FOR NO KEY UPDATE SKIP LOCKED)
RETURNING proxy_id;

-- name: ContainerPlace :one
-- A container that was given up while it was starting is placed too, so that it can be stopped.
UPDATE game_server_containers SET provider = @provider, provider_id = @provider_id, host = @host, ports = @ports,
    mapped = @mapped, link_by = coalesce(link_by, sqlc.narg(link_by)),
    reason = '', retry_at = NULL, state = CASE WHEN state = 'requested' THEN 'running' ELSE state END
WHERE id = @id AND state <> 'gone' AND provider IN ('', @provider) RETURNING *;

-- name: ContainersRelease :many
UPDATE game_server_containers k SET state = 'stopping', stopping_at = @now::timestamptz
WHERE k.id = ANY (@ids::uuid[]) AND k.state IN ('requested', 'running')
  AND NOT EXISTS (SELECT FROM game_server_instances i WHERE i.container_id = k.id AND i.ended_at IS NULL)
RETURNING *;

-- name: ContainerEnd :one
-- The reason is kept only if the container was not meant to end: it never started, or still had a live instance.
UPDATE game_server_containers k SET state = 'gone', ended_at = @now::timestamptz,
    reason = CASE WHEN @reason::text <> '' AND (k.state = 'requested'
        OR EXISTS (SELECT FROM game_server_instances i WHERE i.container_id = k.id AND i.ended_at IS NULL))
        THEN @reason ELSE k.reason END
WHERE k.id = @id AND k.state <> 'gone' RETURNING k.*;

-- name: ContainerSetCondition :many
-- Returns its live instances.
WITH k AS (UPDATE game_server_containers SET strained = @strained, leaving = @leaving
    WHERE game_server_containers.id = @id AND state = 'running' RETURNING game_server_containers.id)
SELECT i.id FROM game_server_instances i JOIN k ON k.id = i.container_id WHERE i.ended_at IS NULL;

-- name: ContainerLockUnplaced :one
SELECT id FROM game_server_containers WHERE id = @id AND provider = '' FOR NO KEY UPDATE;

-- name: ContainerSetProviderFault :exec
UPDATE game_server_containers SET provider_fault = true, passed_over = @passed_over WHERE id = @id AND state <> 'gone';

-- name: ContainerGet :one
SELECT * FROM game_server_containers WHERE id = @id;

-- name: ContainerList :many
SELECT * FROM game_server_containers
WHERE (created_at, id) < (@before_at::timestamptz, @before_id::uuid)
  AND (sqlc.narg(proxy_id)::uuid IS NULL OR proxy_id = sqlc.narg(proxy_id))
  AND (@in_state::text = '' OR state = @in_state OR (@in_state = 'live' AND state <> 'gone'))
ORDER BY created_at DESC, id DESC LIMIT @page::integer;
