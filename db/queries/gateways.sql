-- name: GatewayReport :one
-- Returns how it stood before, and holds its row. One that has stopped stays so, whatever report comes late.
WITH was AS (SELECT g.state, g.batch FROM gateways g WHERE g.id = @id FOR NO KEY UPDATE),
put AS (
    INSERT INTO gateways AS g (id, name, address, version, state, listening, fault, batch, started_at, seen_at)
    SELECT @id, @name, @address, @version, @state, @listening, @fault, @batch, @now, @now
    FROM (SELECT count(*) FROM was) locked
    ON CONFLICT (id) DO UPDATE SET address = excluded.address, listening = excluded.listening, fault = excluded.fault,
        state = CASE WHEN g.state = 'stopped' THEN g.state ELSE excluded.state END,
        batch = greatest(g.batch, excluded.batch), seen_at = excluded.seen_at
)
SELECT coalesce((SELECT state = 'failed' FROM was), false)::boolean AS had_failed,
    coalesce((SELECT batch FROM was), 0)::bigint AS batch;

-- name: GatewaysUnheard :many
SELECT id, name FROM gateways WHERE state IN ('ready', 'draining') AND seen_at < @before
ORDER BY id FOR NO KEY UPDATE SKIP LOCKED;

-- name: GatewaysFail :exec
UPDATE gateways SET state = 'failed' WHERE id = ANY (@ids::uuid[]);

-- name: GatewaysForget :exec
DELETE FROM gateways WHERE state IN ('stopped', 'failed') AND seen_at < @before;

-- name: GatewayList :many
-- Those that run, and the last run of each name unless it stopped as it should.
SELECT sqlc.embed(g), (SELECT count(*) FROM open_connections c WHERE c.gateway_id = g.id)::integer AS connections
FROM gateways g
WHERE g.state IN ('ready', 'draining') OR g.state = 'failed' AND NOT EXISTS (
    SELECT FROM gateways n WHERE n.name = g.name AND n.started_at > g.seen_at)
ORDER BY g.name, g.started_at LIMIT 1000;

-- name: GatewayWorlds :many
SELECT v.id, v.code, v.name, v.map, v.public, v.has_password, v.allow_list, v.state, v.players, v.capacity,
    a.build, a.revision, coalesce((SELECT h.ports FROM address_ports h WHERE h.proxy_id = v.id), '{}')::jsonb AS ports
FROM addresses a JOIN proxy_views v ON v.id = a.proxy_id
WHERE a.proxy_id = ANY (@ids::uuid[]) AND v.ended_at IS NULL;

-- name: GatewayWorldIDs :many
SELECT proxy_id FROM addresses WHERE proxy_id > @after ORDER BY proxy_id LIMIT @most::integer;

-- name: GrantsPut :exec
INSERT INTO grants SELECT @proxy_id::uuid, @address::text, player, @revision::bigint, @expires_at::timestamptz
FROM unnest(@players::text[]) player ORDER BY player
ON CONFLICT (proxy_id, address, player) DO UPDATE SET revision = excluded.revision, expires_at = excluded.expires_at;

-- name: GrantsAt :many
-- The best come first: those of players who are not connected, and then the latest. They stay as they are until the
-- commit, so a kick either voids one first or sees the connection that it led to.
SELECT g.player, (g.revision >= p.access_revision AND (g.expires_at > @now OR c.networks IS NOT NULL))::boolean AS valid,
    EXISTS (SELECT FROM access_rules r
        WHERE (r.proxy_id, r.rule, r.player) = (g.proxy_id, 'ban', g.player))::boolean AS banned
FROM grants g JOIN game_server_proxies p ON p.id = g.proxy_id, LATERAL (
    SELECT array_agg(o.network) AS networks FROM open_connections o
    WHERE (o.proxy_id, o.address, o.player) = (g.proxy_id, g.address, g.player)) c
WHERE g.proxy_id = @proxy_id AND g.address = @address
ORDER BY coalesce(@network::text = ANY (c.networks), false), g.expires_at DESC FOR SHARE OF g;

-- name: GrantsVoid :exec
UPDATE grants SET revision = 0 WHERE proxy_id = @proxy_id AND player = @player;

-- name: GrantsForget :exec
-- A banned player's are kept, since they say which addresses the ban keeps out.
DELETE FROM grants WHERE ctid = ANY (ARRAY(
    SELECT g.ctid FROM grants g WHERE g.expires_at < @before
      AND NOT EXISTS (SELECT FROM access_rules r WHERE (r.proxy_id, r.rule, r.player) = (g.proxy_id, 'ban', g.player))
      AND NOT EXISTS (SELECT FROM gateway_connections c
          WHERE (c.proxy_id, c.address, c.player) = (g.proxy_id, g.address, g.player))
    LIMIT 10000 FOR UPDATE SKIP LOCKED));

-- name: ConnectionInstance :one
-- The instance that an address plays in, or else the world's first.
SELECT i.id, (c.opened_at IS NOT NULL)::boolean AS inside FROM game_server_instances i
LEFT JOIN open_connections c ON c.instance_id = i.id AND c.address = @address AND c.visit
WHERE i.proxy_id = @proxy_id AND i.ended_at IS NULL AND (c.opened_at IS NOT NULL OR i.state = 'ready' AND i.kind = 'area')
ORDER BY c.player = @player DESC NULLS LAST, c.opened_at DESC, i.created_at LIMIT 1;

-- name: ConnectionOpen :exec
INSERT INTO gateway_connections (
    gateway_id, number, proxy_id, instance_id, network, address, player, visit, counted, opened_at
) VALUES (@gateway_id, @number, @proxy_id, @instance_id, @network, @address, @player, @visit, @counted, @now)
ON CONFLICT (gateway_id, number) DO UPDATE SET instance_id = excluded.instance_id, player = excluded.player,
    visit = excluded.visit, counted = excluded.counted, cut = false;

-- name: ConnectionsClose :many
-- Whoever was connected has until @until to come back. Returns the instances that must be counted again.
WITH closed AS (
    DELETE FROM gateway_connections c WHERE c.gateway_id = @gateway_id AND c.number <= @last
      AND c.number NOT IN (SELECT unnest(@open::bigint[])) RETURNING c.*
), prolonged AS (
    UPDATE grants g SET expires_at = greatest(g.expires_at, @until::timestamptz) FROM closed c
    WHERE (g.proxy_id, g.address, g.player) = (c.proxy_id, c.address, c.player)
)
SELECT DISTINCT instance_id FROM closed WHERE counted;

-- name: ConnectionsCut :many
UPDATE gateway_connections SET cut = true WHERE proxy_id = @proxy_id AND player = @player AND NOT cut
RETURNING gateway_id, instance_id, counted;

-- name: ConnectionsToCut :many
SELECT c.number FROM gateway_connections c JOIN game_server_instances i ON i.id = c.instance_id
WHERE c.gateway_id = @gateway_id AND (c.cut OR i.ended_at IS NOT NULL);

-- name: ConnectionsCountedIn :many
SELECT DISTINCT instance_id FROM gateway_connections WHERE gateway_id = ANY (@gateway_ids::uuid[]) AND counted;

-- name: InstancesCountConnections :many
-- The caller has their locks. A player may have one connection over TCP and one over UDP.
UPDATE game_server_instances i SET unticketed = n.players, peak_unticketed = greatest(i.peak_unticketed, n.players)
FROM (
    SELECT l.id::uuid AS id, (
        SELECT greatest(count(*) FILTER (WHERE c.network = 'tcp'), count(*) FILTER (WHERE c.network = 'udp'))
        FROM open_connections c WHERE c.instance_id = l.id AND c.counted)::integer AS players
    FROM unnest(@ids::uuid[]) l (id)) n
WHERE i.id = n.id AND i.unticketed <> n.players RETURNING i.id, i.proxy_id;

-- name: TrafficAdd :exec
INSERT INTO traffic AS t SELECT n.proxy_id, n.connections, n.bytes_in, n.bytes_out
FROM jsonb_populate_recordset(NULL::traffic, @traffic::jsonb) n
WHERE EXISTS (SELECT FROM game_server_proxies p WHERE p.id = n.proxy_id) ORDER BY n.proxy_id
ON CONFLICT (proxy_id) DO UPDATE SET connections = t.connections + excluded.connections,
    bytes_in = t.bytes_in + excluded.bytes_in, bytes_out = t.bytes_out + excluded.bytes_out;

-- name: TrafficOf :many
SELECT p.id, p.code, p.name, coalesce(t.connections, 0)::bigint AS connections,
    coalesce(t.bytes_in, 0)::bigint AS bytes_in, coalesce(t.bytes_out, 0)::bigint AS bytes_out,
    (SELECT count(*) FROM open_connections c WHERE c.proxy_id = p.id)::integer AS open
FROM game_server_proxies p LEFT JOIN traffic t ON t.proxy_id = p.id
WHERE p.id = ANY (@ids::uuid[]) ORDER BY t.bytes_out DESC, p.id;

-- name: TrafficMost :many
SELECT proxy_id FROM traffic ORDER BY bytes_out DESC, proxy_id LIMIT @most::integer;
