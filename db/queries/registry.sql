-- name: RegistryAdd :exec
WITH s AS (
    INSERT INTO registry_servers (address, provider, region, priority, attributes, ports, callback_url, callback_token,
        subject)
    VALUES (@address, @provider, @region, @priority, @attributes, @ports, @callback_url, @callback_token, @subject)
    RETURNING address, priority, serial
), lease AS (
    INSERT INTO registry_leases (address, timeout, expires_at)
    SELECT s.address, @timeout::integer, @expires_at::timestamptz FROM s
)
INSERT INTO registry_lines (line, priority, serial, address)
SELECT unnest(@lines::uuid[]), s.priority, s.serial, s.address FROM s;

-- name: RegistryRemove :exec
DELETE FROM registry_servers WHERE address = @address;

-- name: RegistryKeepAlive :execrows
-- A timeout of 0 repeats the last.
UPDATE registry_leases SET timeout = coalesce(nullif(@timeout::integer, 0), timeout),
    expires_at = sqlc.arg(now)::timestamptz
        + make_interval(secs => coalesce(nullif(sqlc.arg(timeout)::integer, 0), timeout))
WHERE address = @address AND expires_at > @now::timestamptz;

-- name: RegistryTake :one
SELECT registry_take(@lines::uuid[], @attributes::jsonb, @now::timestamptz)::jsonb;

-- name: RegistryClearExpired :execrows
DELETE FROM registry_servers WHERE address = ANY (ARRAY(
    SELECT s.address FROM registry_leases e JOIN registry_servers s ON s.address = e.address
    WHERE e.expires_at <= @now::timestamptz LIMIT @most::integer FOR UPDATE SKIP LOCKED));

-- name: RegistryList :many
SELECT s.address, s.provider, s.region, s.priority, s.attributes, s.ports,
    (s.callback_url <> '')::boolean AS has_callback, e.expires_at
FROM registry_servers s JOIN registry_leases e ON e.address = s.address
WHERE s.address > @after::text AND e.expires_at > @now::timestamptz ORDER BY s.address LIMIT @page::integer;

-- name: RegistryRegions :many
-- Hops through the index from one region to the next. Some may have only expired servers.
WITH RECURSIVE hop AS (
    SELECT ''::text AS name
    UNION ALL
    SELECT (SELECT min(s.region) FROM registry_servers s WHERE s.provider = @provider::text AND s.region > hop.name)
    FROM hop WHERE hop.name IS NOT NULL
)
SELECT hop.name::text FROM hop WHERE hop.name <> '';

-- name: RegistryHas :one
SELECT EXISTS (
    SELECT FROM registry_lines l JOIN registry_servers s ON s.address = l.address
    JOIN registry_leases e ON e.address = l.address
    WHERE l.line = @line AND e.expires_at > @now::timestamptz AND s.attributes @> @attributes::jsonb);

-- name: RegistryRoom :one
SELECT (SELECT count(*) FROM registry_servers s JOIN registry_leases e ON e.address = s.address
        WHERE s.provider = @provider::text AND e.expires_at > @now::timestamptz
          AND s.attributes @> ANY (@filters::jsonb[]))::integer AS spare,
       (SELECT count(*) FROM registry_claims c
           WHERE c.provider = @provider::text AND NOT c.replaced)::integer AS claimed;

-- name: RegistryClaim :one
INSERT INTO registry_claims (provider_id, provider, container_id, instance_id, address, ports, subject, link_within,
    assignment)
VALUES (@provider_id, @provider, @container_id, @instance_id, @address, @ports, @subject, @link_within, @assignment)
RETURNING *;

-- name: RegistryClaims :many
SELECT * FROM registry_claims WHERE provider = @provider;

-- name: RegistryRelease :exec
DELETE FROM registry_claims WHERE provider = @provider AND provider_id = @provider_id;

-- name: RegistryReplace :many
UPDATE registry_claims SET replaced = true, assignment = NULL
WHERE address = @address AND NOT replaced RETURNING provider;

-- name: RegistryAssignment :one
SELECT c.assignment FROM registry_claims c
WHERE c.address = @address AND c.subject = @subject AND c.assignment IS NOT NULL
  AND NOT EXISTS (SELECT FROM game_server_instances i
      WHERE i.id = c.instance_id AND (i.link > 0 OR i.ended_at IS NOT NULL));

-- name: RegistryHeldByAnother :one
SELECT (EXISTS (SELECT FROM registry_servers s WHERE s.address = @address AND s.subject <> @subject)
     OR EXISTS (SELECT FROM registry_claims c
         WHERE c.address = @address AND c.subject <> @subject AND NOT c.replaced))::boolean;
