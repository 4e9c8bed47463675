-- name: MaintenancePut :exec
INSERT INTO maintenance (proxy, profile, message, since) VALUES (@proxy, @profile, @message, @since)
ON CONFLICT (proxy, profile) DO UPDATE SET message = excluded.message;

-- name: MaintenanceDelete :execrows
DELETE FROM maintenance WHERE proxy = @proxy AND profile = @profile;

-- name: MaintenanceList :many
SELECT * FROM maintenance WHERE (proxy, profile) > (@after_proxy::text, @after_profile::text) OR @first::boolean
ORDER BY proxy, profile LIMIT @most::integer;

-- name: MaintenanceOf :one
SELECT maintenance_of('', @profile::text)::text;

-- name: AwakeProxyIDs :many
SELECT p.id FROM game_server_collections c JOIN game_server_proxies p ON p.id = c.proxy_id
WHERE c.state <> 'archived' AND @profile::text IN ('', p.profile);

-- name: CollectionsToRestart :many
-- A restart would be the end of a world that ends with its collection or an instance.
SELECT c.* FROM game_server_collections c JOIN game_server_proxies p ON p.id = c.proxy_id
WHERE c.state <> 'archived' AND c.state <> 'stopping' AND c.started_at < @before AND p.profile = @profile
  AND NOT p.ends_with_collection AND NOT p.ends_with_any_instance;

-- name: RestartWarningClaim :execrows
INSERT INTO restart_warnings AS w (profile, at) VALUES (@profile, @at)
ON CONFLICT (profile) DO UPDATE SET at = excluded.at WHERE w.at < excluded.at;
