-- name: QuickWorlds :many
-- The best few open worlds of each region that may have room for the players, fullest first.
-- "served" says that games which have been started have seats for them.
SELECT w.id, w.region,
    (w.players + cardinality(@players::text[]) <= (
        SELECT coalesce(sum(i.max_players), 0) FROM game_server_instances i
        JOIN game_server_containers k ON k.id = i.container_id
        WHERE i.proxy_id = w.id AND i.ended_at IS NULL AND i.zone = @first_area::text AND k.state = 'running'
          AND (i.state = 'starting' OR i.state = 'ready' AND i.linked)))::boolean AS served
FROM (
    SELECT p.id, p.region, p.created_at, coalesce(o.players, 0) AS players, s.sleepiness,
        row_number() OVER (PARTITION BY p.region
            ORDER BY s.sleepiness = 3, coalesce(o.players, 0) DESC, s.sleepiness, p.created_at, p.id) AS place
    FROM game_server_proxies p
    LEFT JOIN game_server_collections c ON c.proxy_id = p.id AND c.state <> 'archived'
    -- The count of a world that has just fallen asleep may not have been cleared yet.
    LEFT JOIN occupancy o ON o.proxy_id = c.proxy_id
    CROSS JOIN LATERAL (
        SELECT CASE c.state WHEN 'running' THEN 0 WHEN 'starting' THEN 1 WHEN 'stopping' THEN 3 ELSE 2 END AS sleepiness) s
    WHERE p.profile = @profile AND p.mode = @mode AND open_to_quick_play(p)
      AND p.id <> ALL (@tried::uuid[])
      AND coalesce(o.players, 0) + cardinality(@players::text[]) <= least(nullif(p.max_players, 0), @seats::integer)
      AND NOT EXISTS (SELECT FROM access_rules r
          WHERE r.proxy_id = p.id AND r.rule = 'ban' AND r.player = ANY (@players::text[]))
) w
WHERE w.place <= 32
ORDER BY w.sleepiness = 3, w.players DESC, w.sleepiness, w.created_at, w.id;

-- name: QuickTroubles :many
-- The worlds that wait for capacity ("starved"), or whose games do not start.
SELECT p.id, p.region, p.owner, (k.proxy_id IS NOT NULL)::boolean AS starved
FROM agenda a
JOIN game_server_proxies p ON p.id = a.proxy_id
LEFT JOIN (SELECT DISTINCT proxy_id FROM game_server_containers
    WHERE state = 'requested' AND retry_at IS NOT NULL) k ON k.proxy_id = p.id
WHERE p.profile = @profile AND p.ended_at IS NULL
  AND (k.proxy_id IS NOT NULL OR jsonb_path_exists(a.backoff, '$.*.start_failure ? (@ != "")'));
