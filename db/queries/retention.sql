-- name: OldInstancesClaim :many
-- created_at is there for its index, in which only those that were live at the cutoff are passed over.
SELECT id FROM game_server_instances WHERE created_at < @before AND ended_at < @before
ORDER BY created_at LIMIT @most::integer FOR UPDATE SKIP LOCKED;

-- name: OldVisitsForget :one
-- A player's newest visit stays as a marker with the nil instance, to number the next. It replaces their earlier
-- marker.
WITH picked AS MATERIALIZED (
    SELECT v.player, v.proxy_id, v.number,
           EXISTS (SELECT FROM visits n
               WHERE n.player = v.player AND n.proxy_id = v.proxy_id AND n.number > v.number) AS followed
    FROM visits v WHERE v.instance_id = ANY (@instances::uuid[]) LIMIT @most::integer FOR UPDATE OF v SKIP LOCKED
), markers AS MATERIALIZED (
    SELECT m.player, m.proxy_id, m.number FROM picked p, LATERAL (
        SELECT o.player, o.proxy_id, o.number, o.instance_id FROM visits o
        WHERE o.player = p.player AND o.proxy_id = p.proxy_id AND o.number < p.number ORDER BY o.number LIMIT 1) m
    WHERE m.instance_id = '00000000-0000-0000-0000-000000000000'
), doomed AS (
    SELECT player, proxy_id, number FROM picked WHERE followed
    UNION ALL
    SELECT l.player, l.proxy_id, l.number FROM markers m, LATERAL (
        SELECT o.player, o.proxy_id, o.number FROM visits o
        WHERE o.player = m.player AND o.proxy_id = m.proxy_id AND o.number = m.number FOR UPDATE SKIP LOCKED) l
), dropped AS (
    DELETE FROM visits v USING doomed d WHERE v.player = d.player AND v.proxy_id = d.proxy_id AND v.number = d.number
), marked AS (
    UPDATE visits v SET instance_id = '00000000-0000-0000-0000-000000000000', persona = '', opened_at = 'epoch',
        closed_at = 'epoch'
    FROM picked p WHERE v.player = p.player AND v.proxy_id = p.proxy_id AND v.number = p.number AND NOT p.followed
)
SELECT count(*) FROM picked;

-- name: OldInstancesForget :execrows
DELETE FROM game_server_instances i
WHERE i.id = ANY (@ids::uuid[]) AND NOT EXISTS (SELECT FROM visits v WHERE v.instance_id = i.id);

-- name: OldContainersForget :execrows
DELETE FROM game_server_containers WHERE id = ANY (ARRAY(
    SELECT k.id FROM game_server_containers k WHERE k.created_at < @before AND k.ended_at < @before
    AND NOT EXISTS (SELECT FROM game_server_instances i WHERE i.container_id = k.id)
    ORDER BY k.created_at LIMIT @most::integer FOR UPDATE SKIP LOCKED));

-- name: OldCollectionsForget :execrows
DELETE FROM game_server_collections WHERE id = ANY (ARRAY(
    SELECT s.id FROM spent_collections s WHERE s.archived_at < @before
    AND NOT EXISTS (SELECT FROM game_server_containers k WHERE k.collection_id = s.id)
    AND NOT EXISTS (SELECT FROM game_server_instances i WHERE i.collection_id = s.id)
    ORDER BY s.archived_at LIMIT @most::integer FOR UPDATE SKIP LOCKED));

-- name: OldAuditForget :execrows
-- Ids rise with time, so only the head of the log is read.
DELETE FROM audit_log WHERE id = ANY (ARRAY(
    SELECT a.id FROM audit_log a WHERE a.at < @before
    AND a.id = ANY (ARRAY(SELECT h.id FROM audit_log h ORDER BY h.id LIMIT @most::integer)) FOR UPDATE SKIP LOCKED));

-- name: EndedProxiesClaim :many
-- A proxy that still has a row in the agenda has games to stop.
SELECT p.id FROM game_server_proxies p WHERE p.ended_at < coalesce(sqlc.narg(before)::timestamptz, 'infinity')
AND (sqlc.narg(id)::uuid IS NULL OR p.id = sqlc.narg(id))
AND NOT EXISTS (SELECT FROM agenda a WHERE a.proxy_id = p.id)
AND NOT EXISTS (SELECT FROM game_server_collections c WHERE c.proxy_id = p.id AND c.state <> 'archived')
AND NOT EXISTS (SELECT FROM game_server_containers k WHERE k.proxy_id = p.id AND k.state <> 'gone')
ORDER BY p.ended_at LIMIT @most::integer FOR UPDATE OF p SKIP LOCKED;

-- name: EndedProxyForget :one
SELECT forget_proxy(@id::uuid, @most::integer)::integer;

-- name: QuickProxyAdd :exec
INSERT INTO quick_proxies (proxy_id) VALUES (@proxy_id);

-- name: QuickProxiesUnused :many
SELECT proxy_id FROM sleeping_quick_proxies WHERE since < @before::timestamptz LIMIT @most::integer;

-- name: QuickProxyTakeUnused :execrows
DELETE FROM quick_proxies q WHERE q.proxy_id = @proxy_id
AND EXISTS (SELECT FROM sleeping_quick_proxies s WHERE s.proxy_id = q.proxy_id AND s.since < @before::timestamptz);
