-- name: GaugesNow :one
SELECT * FROM gauges;

-- name: GaugesSample :exec
-- The first replica to get here counts, and the others do not.
INSERT INTO gauge_samples (at, players, proxies, instances, queued)
SELECT @at::timestamptz, g.players, g.proxies, g.starting + g.ready + g.draining, g.queued FROM gauges g
WHERE NOT EXISTS (SELECT FROM gauge_samples s WHERE s.at = @at::timestamptz) AND g.players + g.proxies + g.queued > 0
ON CONFLICT DO NOTHING;

-- name: GaugesSince :many
SELECT * FROM gauge_samples WHERE at >= @since;

-- name: JoinsAdd :exec
INSERT INTO join_samples AS s (at, counts) VALUES (@at, @counts::integer[])
ON CONFLICT (at) DO UPDATE SET counts = ARRAY(
    SELECT coalesce(s.counts[n], 0) + excluded.counts[n]
    FROM generate_series(1, cardinality(excluded.counts)) n ORDER BY n);

-- name: JoinsSince :many
SELECT * FROM join_samples WHERE at >= @since;

-- name: SamplesPrune :exec
WITH pruned AS (DELETE FROM gauge_samples g WHERE g.at < @before::timestamptz)
DELETE FROM join_samples j WHERE j.at < @before::timestamptz;

-- name: ContainersPlaced :many
SELECT provider, count(*)::integer AS containers FROM game_server_containers
WHERE state <> 'gone' AND provider <> '' GROUP BY provider;

-- name: ContainersUnplaced :many
-- Those that were offered to the providers, and found no room.
SELECT r.spec, p.region, count(*)::integer AS containers FROM game_server_containers k
JOIN game_server_proxies p ON p.id = k.proxy_id
JOIN build_revisions r ON r.build = k.build AND r.revision = k.build_revision
WHERE k.state <> 'gone' AND k.state = 'requested' AND k.provider = '' AND k.reason <> ''
GROUP BY r.build, r.revision, p.region;

-- name: ProxiesAwake :many
-- Those with a queue come first, since that is what an operator is looking for.
SELECT p.id, p.name FROM agenda a JOIN game_server_proxies p ON p.id = a.proxy_id
ORDER BY a.queued DESC, a.proxy_id LIMIT @most::integer;

-- name: VisitsOfPlayer :many
SELECT v.proxy_id, p.name, i.collection_id, v.instance_id, i.zone, i.shard, v.persona, v.number, v.opened_at,
    v.closed_at
FROM (SELECT * FROM visits w WHERE w.player = @player AND (w.closed_at IS NULL) = @open::boolean
      ORDER BY w.opened_at DESC, w.number DESC LIMIT @most::integer) v
JOIN game_server_instances i ON i.id = v.instance_id
JOIN game_server_proxies p ON p.id = v.proxy_id
ORDER BY v.opened_at DESC, v.number DESC;
