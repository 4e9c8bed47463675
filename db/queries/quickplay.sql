-- name: QuickWorlds :many
-- The best few open worlds of each region that may have room for the players, fullest first.
-- "served" says that games which have been started have seats for them.
-- Sleeping worlds differ only in age, so just the oldest of each region are read.
WITH RECURSIVE suitable AS NOT MATERIALIZED (
    SELECT p.id, p.region, p.created_at,
        least(nullif(p.max_players, 0), @seats::integer) - cardinality(@players::text[]) AS room
    FROM game_server_proxies p
    WHERE p.profile = @profile AND p.mode = @mode AND open_to_quick_play(p) AND p.id <> ALL (@tried::uuid[])
      AND NOT EXISTS (SELECT FROM access_rules r
          WHERE r.proxy_id = p.id AND r.rule = 'ban' AND r.player = ANY (@players::text[]))
), regions AS (
    SELECT (SELECT s.region FROM suitable s ORDER BY s.region LIMIT 1) AS name
    UNION ALL
    SELECT (SELECT s.region FROM suitable s WHERE s.region > g.name ORDER BY s.region LIMIT 1)
    FROM regions g WHERE g.name IS NOT NULL
), candidates AS (
    SELECT s.id, s.region, s.created_at, coalesce(o.players, 0) AS players,
        CASE l.state WHEN 'running' THEN 0 WHEN 'starting' THEN 1 ELSE 3 END AS sleepiness
    FROM game_server_collections l JOIN suitable s ON s.id = l.proxy_id LEFT JOIN occupancy o ON o.proxy_id = l.proxy_id
    WHERE l.state <> 'archived' AND coalesce(o.players, 0) <= s.room
    UNION ALL
    SELECT a.id, a.region, a.created_at, 0, 2 FROM regions g CROSS JOIN LATERAL (
        SELECT s.id, s.region, s.created_at FROM suitable s
        -- As a range, since with = the planner would take an index of all proxies by age.
        WHERE s.region BETWEEN g.name AND g.name AND s.room >= 0
          AND NOT EXISTS (SELECT FROM game_server_collections l WHERE l.proxy_id = s.id AND l.state <> 'archived')
        ORDER BY s.region, s.created_at, s.id LIMIT 32) a
    WHERE g.name IS NOT NULL
)
SELECT w.id, w.region,
    (w.players + cardinality(@players::text[]) <= (
        SELECT coalesce(sum(i.max_players), 0) FROM game_server_instances i
        JOIN game_server_containers k ON k.id = i.container_id
        WHERE i.proxy_id = w.id AND i.ended_at IS NULL AND i.zone = @first_area::text AND k.state = 'running'
          AND (i.state = 'starting' OR i.state = 'ready' AND i.linked)))::boolean AS served
FROM (
    SELECT c.id, c.region, c.created_at, c.players, c.sleepiness, row_number() OVER (PARTITION BY c.region
        ORDER BY c.sleepiness = 3, c.players DESC, c.sleepiness, c.created_at, c.id) AS place
    FROM candidates c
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
