-- name: AgendaEnqueue :exec
-- Marks are dated back so that they are due on any replica's clock, and still in order.
INSERT INTO agenda AS a (proxy_id, due_at)
SELECT DISTINCT id, now() - interval '1 minute' FROM unnest(@ids::uuid[]) id ORDER BY id
ON CONFLICT (proxy_id) DO UPDATE SET mark = a.mark + 1, due_at = least(a.due_at, excluded.due_at);

-- name: AgendaEnqueueAll :exec
UPDATE agenda SET mark = mark + 1, due_at = least(due_at, now() - interval '1 minute')
WHERE proxy_id IN (SELECT proxy_id FROM agenda ORDER BY proxy_id FOR UPDATE);

-- name: AgendaClaim :many
UPDATE agenda SET epoch = nextval('agenda_epoch'), leased_until = now() + make_interval(secs => @lease_seconds::float8)
WHERE proxy_id = ANY (ARRAY(
    SELECT a.proxy_id FROM agenda a WHERE a.due_at <= @now AND a.leased_until < now()
    ORDER BY a.due_at LIMIT @most::integer FOR UPDATE SKIP LOCKED))
RETURNING *;

-- name: AgendaProxies :many
-- ProxyWithProfile for the proxies of one claim.
SELECT sqlc.embed(p), f.spec AS profile, r.spec AS build, r.revision AS build_revision, r.created_at AS build_since,
    (r.proven_at IS NULL AND EXISTS (SELECT FROM build_revisions e
        WHERE e.build = b.name AND e.proven_at IS NOT NULL))::boolean AS build_on_trial
FROM game_server_proxies p
JOIN profiles f ON f.name = p.profile
JOIN builds b ON b.name = f.build
JOIN build_revisions r ON r.build = b.name AND r.revision = b.serving
WHERE p.id = ANY (@ids::uuid[]);

-- name: AgendaHold :execrows
-- Locks the row, unless another pass has taken the lease.
UPDATE agenda SET backoff = @backoff WHERE proxy_id = @proxy_id AND epoch = @epoch;

-- name: AgendaRelease :one
-- Clears only the mark that the pass saw, and reports whether there is a newer one.
UPDATE agenda SET leased_until = 'epoch', queued = @queued,
    due_at = CASE WHEN mark = @mark THEN @due_at::timestamptz ELSE now() - interval '1 minute' END
WHERE proxy_id = @proxy_id AND epoch = @epoch RETURNING (mark <> @mark)::boolean;

-- name: AgendaReleaseUnmarked :many
-- AgendaRelease for many. It leaves out those that have a newer mark, and those that it would have to wait for.
UPDATE agenda SET leased_until = 'epoch', due_at = (@due_ats::timestamptz[])[array_position(@ids::uuid[], proxy_id)],
    queued = (@queued::integer[])[array_position(@ids::uuid[], proxy_id)]
WHERE proxy_id = ANY (ARRAY(
    SELECT a.proxy_id FROM agenda a WHERE a.proxy_id = ANY (@ids::uuid[])
      AND a.epoch = (@epochs::bigint[])[array_position(@ids::uuid[], a.proxy_id)]
      AND a.mark = (@marks::bigint[])[array_position(@ids::uuid[], a.proxy_id)]
    FOR UPDATE SKIP LOCKED))
RETURNING epoch;

-- name: AgendaDrop :execrows
DELETE FROM agenda WHERE proxy_id = @proxy_id AND epoch = @epoch AND mark = @mark;

-- name: AgendaRevisit :exec
-- A Redis that has fallen back to older data has keys again for the proxies that fell asleep meanwhile.
-- A pass removes them. It comes after the marks, which are dated back.
INSERT INTO agenda (proxy_id, due_at)
SELECT DISTINCT proxy_id, @now::timestamptz FROM game_server_collections
WHERE archived_at > sqlc.arg(now)::timestamptz - interval '5 minutes'
ORDER BY proxy_id ON CONFLICT DO NOTHING;
