-- name: RestoredEndGames :one
-- The loop archives the collections, by each proxy's rules, and the sweep stops whatever still runs.
WITH closed AS (
    UPDATE visits SET closed_at = now() WHERE closed_at IS NULL
), failed AS (
    UPDATE game_server_instances SET state = 'failed', reason = @reason::text, linked = false, ended_at = now(),
        unticketed = 0, unsaved = CASE WHEN ready_at IS NULL THEN unsaved ELSE @reason::text END
    WHERE ended_at IS NULL
), gone AS (
    UPDATE game_server_containers SET state = 'gone', reason = @reason::text, ended_at = now() WHERE state <> 'gone'
), emptied AS (
    DELETE FROM occupancy
), due AS (
    UPDATE agenda SET mark = mark + 1, due_at = 'epoch', leased_until = 'epoch', backoff = '{}', queued = 0
), stopped AS (
    UPDATE game_server_collections SET state = 'stopping', reason = @reason::text,
        unsaved = CASE WHEN state = 'running' AND unsaved = '' THEN @reason::text ELSE unsaved END
    WHERE state IN ('starting', 'running') RETURNING id
)
SELECT count(*) FROM stopped;

-- name: RestoredForgetServers :exec
-- A server that was spare may since have been taken. Those that still are register again.
-- The events that waited may since have been sent, and those of the games just ended would contradict later ones.
WITH servers AS (DELETE FROM registry_servers), claims AS (DELETE FROM registry_claims),
     orders AS (DELETE FROM host_containers), places AS (DELETE FROM provider_places),
     events AS (DELETE FROM webhook_events)
UPDATE hosts SET connected = false;

-- name: RestoredSetApart :exec
WITH forgotten AS (DELETE FROM hosts WHERE mode <> 'revoked'), runs AS (DELETE FROM gateways),
     originals AS (DELETE FROM webhooks RETURNING digest),
     muted AS (INSERT INTO muted_webhooks SELECT digest FROM originals ON CONFLICT DO NOTHING)
UPDATE installation SET id = gen_random_uuid(),
    link_key = uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid());

-- name: RestoredAudit :exec
INSERT INTO audit_log (at, actor, role, action, detail)
VALUES (now(), 'worldtree', 'admin', 'installation.restored', @detail);
