-- name: InstallationGet :one
SELECT * FROM installation;

-- name: PlaceClaim :execrows
-- Another place may take a provider over once its replicas are silent and it runs nothing.
INSERT INTO provider_places AS p (provider, place, seen_at) VALUES (@provider, @place, now())
ON CONFLICT (provider) DO UPDATE SET place = @place, seen_at = now()
WHERE p.place = @place OR (p.seen_at < now() - interval '12 seconds' AND NOT EXISTS (
    SELECT FROM game_server_containers c WHERE c.provider = @provider AND c.state <> 'gone'));

-- name: PlaceLeave :exec
UPDATE provider_places SET seen_at = 'epoch' WHERE provider = @provider AND place = @place;

-- name: AdvisoryLock :exec
SELECT pg_advisory_xact_lock(k) FROM unnest(@keys::bigint[]) k;

-- name: AuditAdd :exec
INSERT INTO audit_log (at, actor, role, action, proxy_id, detail)
VALUES (@at, @actor, @role, @action, @proxy_id, @detail);

-- name: AuditList :many
SELECT * FROM audit_log
WHERE id < @before AND (sqlc.narg(proxy_id)::uuid IS NULL OR proxy_id = sqlc.narg(proxy_id))
ORDER BY id DESC LIMIT @page::integer;
