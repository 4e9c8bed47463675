-- name: HostConnect :exec
INSERT INTO hosts AS h (name, provider, region, address, ping_port, version, platform, session, connected, seen_at)
VALUES (@name, @provider, @region, @address, @ping_port, @version, @platform, @session, true, @now)
ON CONFLICT (name) DO UPDATE SET provider = excluded.provider, region = excluded.region, address = excluded.address,
    ping_port = excluded.ping_port, version = excluded.version, platform = excluded.platform,
    session = excluded.session, connected = true, seen_at = excluded.seen_at
WHERE h.mode <> 'revoked';

-- name: HostDisconnect :exec
UPDATE hosts SET connected = false WHERE name = @name AND session = @session;

-- name: HostRecordReport :execrows
UPDATE hosts SET seen_at = @now, report = @report WHERE name = @name AND session = @session AND mode <> 'revoked';

-- name: HostGet :one
SELECT * FROM hosts WHERE name = @name;

-- name: HostLock :one
SELECT * FROM hosts WHERE name = @name FOR UPDATE;

-- name: HostShow :one
SELECT * FROM host_views WHERE name = @name;

-- name: HostList :many
SELECT * FROM host_views WHERE name > @after::text ORDER BY name LIMIT @page::integer;

-- name: HostsHeard :many
SELECT * FROM host_views WHERE provider = @provider AND connected AND seen_at > @since AND mode <> 'revoked'
ORDER BY name;

-- name: HostSetMode :exec
UPDATE hosts SET mode = @mode WHERE name = @name;

-- name: HostForget :exec
DELETE FROM hosts WHERE name = @name;

-- name: HostUsage :many
-- What takes up room on each host. `refusal` says why it has lately not taken the build, if it has not.
SELECT host, build, (count(*) FILTER (WHERE exit = ''))::integer AS containers,
       count(start)::integer AS starting,
       coalesce(sum(port_count) FILTER (WHERE start IS NOT NULL), 0)::integer AS starting_ports,
       coalesce(max(exit) FILTER (WHERE no_room), '')::text AS refusal
FROM host_containers GROUP BY host, build;

-- name: HostOrder :execrows
INSERT INTO host_containers (host, id, provider, build, address, port_count, start, ordered_at)
VALUES (@host, @id, @provider, @build, @address, @port_count, @start, @now) ON CONFLICT DO NOTHING;

-- name: HostOrders :many
SELECT id, start FROM host_containers WHERE host = @host AND exit = '' AND NOT stopped ORDER BY ordered_at, id;

-- name: HostContainersOf :many
SELECT id, (start IS NOT NULL)::boolean AS starting, exit, no_room, stopped, ordered_at
FROM host_containers WHERE host = @host;

-- name: HostContainerGet :one
SELECT sqlc.embed(k), sqlc.embed(h) FROM host_containers k
JOIN hosts h ON h.name = k.host WHERE k.host = @host AND k.id = @id;

-- name: HostContainerList :many
SELECT k.host, k.id, k.build, k.address, k.ports, k.exit, k.lost, h.region, h.mode,
    coalesce(h.report #> '{load,overloaded}' = 'true', false)::boolean AS overloaded
FROM host_containers k JOIN hosts h ON h.name = k.host
WHERE k.provider = @provider AND k.start IS NULL AND NOT k.no_room AND NOT k.stopped;

-- name: HostContainerRecord :exec
UPDATE host_containers SET ports = CASE WHEN start IS NULL THEN ports ELSE @ports::jsonb END, start = NULL,
    exit = @exit, no_room = @no_room, lost = @lost
WHERE host = @host AND id = @id AND exit = '';

-- name: HostContainerStop :execrows
UPDATE host_containers SET stopped = true, start = NULL
WHERE host = @host AND id = @id AND provider = @provider
  AND NOT (@unless_running::boolean AND start IS NULL AND exit = '');

-- name: HostContainerDrop :exec
DELETE FROM host_containers WHERE host = @host AND id = @id;

-- name: HostContainersEnd :exec
UPDATE host_containers SET exit = @exit, lost = true, start = NULL WHERE host = @host AND exit = '';

-- name: HostsSilent :many
-- The hosts with running containers of which neither the agent nor any game is on record since the cutoff.
SELECT h.name, coalesce(array_agg(i.id::text) FILTER (WHERE i.id IS NOT NULL), '{}')::text[] AS instance_ids
FROM hosts h JOIN host_containers k ON k.host = h.name
LEFT JOIN game_server_instances i ON i.container_id = k.id AND i.ended_at IS NULL
WHERE k.provider = @provider AND h.seen_at < @cutoff::timestamptz
GROUP BY h.name
HAVING bool_or(k.exit = '') AND NOT coalesce(max(i.seen_at) >= @cutoff::timestamptz, false);

-- name: HostContainersAbandon :execrows
UPDATE host_containers k SET exit = 'its host ' || k.host || ' went silent', lost = true, start = NULL
FROM hosts h
WHERE h.name = @host AND h.seen_at < @cutoff::timestamptz AND k.host = h.name AND k.provider = @provider
  AND k.exit = '';

-- name: HostAddresses :many
SELECT name, provider, address FROM hosts WHERE mode <> 'revoked' ORDER BY name;

-- name: LastContainerOfShard :one
SELECT k.provider_id FROM game_server_instances me
CROSS JOIN LATERAL (SELECT i.container_id FROM game_server_instances i
    WHERE i.proxy_id = me.proxy_id AND i.zone = me.zone AND i.shard = me.shard AND i.ready_at IS NOT NULL
    ORDER BY i.created_at DESC LIMIT 1) last
JOIN game_server_containers k ON k.id = last.container_id
WHERE me.id = @instance_id AND me.kind = 'area' AND k.provider = @provider;
