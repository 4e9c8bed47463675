-- name: ProxyIDByCode :one
SELECT id FROM game_server_proxies WHERE lower(code) = lower(@code);

-- name: ProxyGet :one
SELECT * FROM game_server_proxies WHERE id = @id;

-- name: ProxyByRequestKey :one
SELECT * FROM game_server_proxies WHERE request_key = @request_key;

-- name: ProxyWithProfile :one
SELECT sqlc.embed(p), f.spec AS profile, r.spec AS build, r.revision AS build_revision, r.created_at AS build_since,
    (r.proven_at IS NULL AND EXISTS (SELECT FROM build_revisions e
        WHERE e.build = b.name AND e.proven_at IS NOT NULL))::boolean AS build_on_trial,
    open_to_quick_play(p)::boolean AS open_to_quick_play, maintenance_of(p.id::text, p.profile)::text AS maintenance
FROM game_server_proxies p
JOIN profiles f ON f.name = p.profile
JOIN builds b ON b.name = f.build
JOIN build_revisions r ON r.build = b.name AND r.revision = b.serving
WHERE p.id = @id;

-- name: ProxyViews :many
SELECT * FROM proxy_views WHERE id = ANY (@ids::uuid[]);

-- name: ProxyCountOwned :one
SELECT count(*)::integer FROM game_server_proxies WHERE owner = @owner AND owner <> '' AND ended_at IS NULL;

-- name: ProxyEnd :one
UPDATE game_server_proxies
SET ended_at = coalesce(ended_at, @now::timestamptz), revision = revision + 1, access_revision = revision + 1
WHERE id = @id RETURNING *;

-- name: AccessRulesOf :many
SELECT rule, player FROM access_rules WHERE proxy_id = @proxy_id;

-- name: OccupancyRefresh :many
-- Returns the proxies whose count changed.
WITH counted AS (
    SELECT p.id::uuid AS id, (SELECT coalesce(sum(i.players), 0) FROM instance_players i
                              WHERE i.proxy_id = p.id AND i.ended_at IS NULL)::integer AS players
    FROM unnest(@ids::uuid[]) AS p (id)
), emptied AS (
    DELETE FROM occupancy o USING counted c WHERE o.proxy_id = c.id AND c.players = 0 RETURNING o.proxy_id
), filled AS (
    INSERT INTO occupancy AS o SELECT id, players FROM counted WHERE players > 0 ORDER BY id
    ON CONFLICT (proxy_id) DO UPDATE SET players = excluded.players
    WHERE o.players <> excluded.players RETURNING o.proxy_id
), peaked AS (
    UPDATE game_server_collections g SET peak_players = c.players FROM counted c
    WHERE g.id IN (SELECT l.id FROM game_server_collections l JOIN counted n ON l.proxy_id = n.id
                   WHERE l.state <> 'archived' AND l.peak_players < n.players FOR NO KEY UPDATE OF l SKIP LOCKED)
      AND g.proxy_id = c.id
)
SELECT proxy_id FROM emptied UNION ALL SELECT proxy_id FROM filled;
