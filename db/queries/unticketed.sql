-- name: UnticketedOn :many
-- Two shards may report one name, so a page ends at a name and its instance.
SELECT u.name, u.since, u.instance_id, i.zone, i.shard
FROM game_server_instances i JOIN unticketed_names u ON u.instance_id = i.id
WHERE i.proxy_id = @proxy_id AND i.ended_at IS NULL AND u.name || ' ' || u.instance_id > @after::text
ORDER BY u.name || ' ' || u.instance_id LIMIT @most::integer;

-- name: UnticketedFind :many
SELECT i.id FROM game_server_instances i JOIN unticketed_names u ON u.instance_id = i.id
WHERE i.proxy_id = @proxy_id AND i.ended_at IS NULL AND u.name = @name;

-- name: UnticketedProfiles :one
SELECT unticketed_profiles()::text[];

-- name: BuildsRunning :many
-- The revisions that a proxy's live instances are of.
SELECT r.spec FROM build_revisions r WHERE (r.build, r.revision) IN (
    SELECT k.build, k.build_revision FROM game_server_instances i JOIN game_server_containers k ON k.id = i.container_id
    WHERE i.proxy_id = @proxy_id AND i.ended_at IS NULL);

-- name: UnenforcedRestriction :one
-- A world that has a password, an allow list or a ban, and whose players bring no ticket.
SELECT p.code, p.profile, (p.password_hash <> '')::boolean AS has_password, p.allow_list FROM game_server_proxies p
WHERE p.profile = ANY ((SELECT unticketed_profiles())::text[]) AND p.ended_at IS NULL
  AND (p.password_hash <> '' OR p.allow_list
      OR EXISTS (SELECT FROM access_rules r WHERE r.proxy_id = p.id AND r.rule = 'ban'))
LIMIT 1;

-- name: AdvisoryLockShared :exec
SELECT pg_advisory_xact_lock_shared(@key::bigint);
