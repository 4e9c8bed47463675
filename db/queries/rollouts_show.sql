-- name: BuildsProgress :many
SELECT b.name, b.revision, b.serving, newest.spec, newest.failures, newest.failure,
    (newest.proven_at IS NOT NULL)::boolean AS proven, served.spec AS serving_spec, served.created_at AS serving_since
FROM builds b
JOIN build_revisions newest ON newest.build = b.name AND newest.revision = b.revision
JOIN build_revisions served ON served.build = b.name AND served.revision = b.serving
ORDER BY b.name;

-- name: BuildsInUse :many
-- Live instances count for the build that their profile names now, which is the one that will replace them.
SELECT f.build AS target, r.build, r.revision, coalesce(r.spec ->> 'version', '')::text AS version,
    count(*)::integer AS instances, (count(*) FILTER (WHERE i.state = 'ready'))::integer AS ready,
    sum((SELECT n.players FROM instance_players n WHERE n.id = i.id))::integer AS players
FROM game_server_instances i
JOIN game_server_containers k ON k.id = i.container_id
JOIN build_revisions r ON r.build = k.build AND r.revision = k.build_revision
JOIN game_server_proxies p ON p.id = i.proxy_id
JOIN profiles f ON f.name = p.profile
WHERE i.ended_at IS NULL
GROUP BY f.build, r.build, r.revision ORDER BY r.build, r.revision DESC;

-- name: BuildLastFailure :one
-- Why a revision has not been ready: what a host says of its download, or how one of the newest containers failed.
SELECT f.reason::text AS reason, f.container_id::text AS container_id FROM (
    SELECT h.name || ': ' || (b ->> 'failure') AS reason, '' AS container_id, h.seen_at AS at
    FROM hosts h, jsonb_path_query(h.report, '$.builds[*]') b
    WHERE h.connected AND b ->> 'name' = @build::text AND (b ->> 'revision')::integer = @revision::integer
      AND b ->> 'failure' <> ''
    UNION ALL
    SELECT i.reason, k.id::text, i.ended_at
    FROM (SELECT * FROM game_server_containers n ORDER BY n.created_at DESC LIMIT 1000) k
    JOIN game_server_instances i ON i.container_id = k.id AND i.state = 'failed'
    WHERE k.build = @build AND k.build_revision = @revision) f
ORDER BY f.at DESC LIMIT 1;
