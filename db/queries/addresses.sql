-- name: GatewayBuildOf :one
-- The newest revision of a profile's build, if that is behind the gateway.
SELECT r.spec, r.revision FROM profiles f JOIN builds b ON b.name = f.build
JOIN build_revisions r ON r.build = b.name AND r.revision = b.revision
WHERE f.name = @profile AND r.spec ? 'gateway';

-- name: AddressesOutdated :many
-- The worlds of these builds that have no address, or one that was made for another revision.
-- had is the port of that address, or -1.
SELECT p.id, p.code, b.name AS build, b.revision, coalesce(a.port, -1)::integer AS had,
    coalesce((SELECT h.ports FROM address_ports h WHERE h.proxy_id = p.id), '{}')::jsonb AS held
FROM game_server_proxies p JOIN profiles f ON f.name = p.profile JOIN builds b ON b.name = f.build
LEFT JOIN addresses a ON a.proxy_id = p.id
WHERE b.name = ANY (@builds::text[]) AND p.ended_at IS NULL AND p.id > @after
  AND (a.build, a.revision) IS DISTINCT FROM (b.name, b.revision)
ORDER BY p.id LIMIT @most::integer;

-- name: AddressesDropOthers :exec
DELETE FROM addresses a USING game_server_proxies p, profiles f
WHERE p.id = a.proxy_id AND f.name = p.profile AND f.build <> ALL (@builds::text[]);

-- name: AddressesPut :exec
INSERT INTO addresses SELECT n.proxy_id, n.build, n.revision, n.protocol, n.port
FROM jsonb_populate_recordset(NULL::addresses, @addresses::jsonb) n
ON CONFLICT (proxy_id) DO UPDATE
SET build = excluded.build, revision = excluded.revision, protocol = excluded.protocol, port = excluded.port;

-- name: AddressGet :one
SELECT p.code, a.protocol, a.port,
    coalesce((SELECT h.ports FROM address_ports h WHERE h.proxy_id = p.id), '{}')::jsonb AS ports
FROM addresses a JOIN game_server_proxies p ON p.id = a.proxy_id WHERE a.proxy_id = @proxy_id;

-- name: GatewayPortsTaken :one
SELECT ARRAY(SELECT port FROM gateway_ports)::integer[];

-- name: GatewayPortsDrop :exec
DELETE FROM gateway_ports WHERE proxy_id = ANY (@proxy_ids::uuid[]);

-- name: GatewayPortsPut :exec
INSERT INTO gateway_ports SELECT port, proxy_id, array_agg(name)
FROM (SELECT unnest(@ports::integer[]) AS port, unnest(@proxy_ids::uuid[]) AS proxy_id, unnest(@names::text[]) AS name) n
GROUP BY port, proxy_id;

-- name: GatewayPortsReclaim :many
-- Frees the ports of the worlds that have ended or left the gateway.
DELETE FROM gateway_ports g USING game_server_proxies p, profiles f, builds b, build_revisions r
WHERE p.id = g.proxy_id AND f.name = p.profile AND b.name = f.build AND (r.build, r.revision) = (b.name, b.revision)
  AND (p.ended_at IS NOT NULL OR NOT r.spec ? 'gateway')
RETURNING g.port;

-- name: GatewayPortsInUse :one
SELECT count(*)::integer FROM gateway_ports g JOIN addresses a USING (proxy_id)
JOIN game_server_proxies p ON p.id = a.proxy_id WHERE p.ended_at IS NULL;
