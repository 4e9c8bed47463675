-- name: ProxiesByCode :many
SELECT * FROM game_server_proxies WHERE lower(code) = ANY (ARRAY(SELECT lower(c) FROM unnest(@codes::text[]) c));

-- name: ProxiesByID :many
SELECT * FROM game_server_proxies WHERE id = ANY (@ids::uuid[]) ORDER BY id;

-- name: ProxiesCreate :exec
INSERT INTO game_server_proxies (
    id, code, name, description, profile, mode, map, region, owner, public, password_hash, always_on,
    ends_with_collection, ends_with_any_instance, data, max_players, created_at, allow_list, request_key,
      request_digest,
    settings
) SELECT
    unnest(@ids::uuid[]), unnest(@codes::text[]), unnest(@names::text[]), unnest(@descriptions::text[]),
    unnest(@profiles::text[]), unnest(@modes::text[]), unnest(@maps::text[]), unnest(@regions::text[]),
    unnest(@owners::text[]), unnest(@public::boolean[]), unnest(@password_hashes::text[]),
    unnest(@always_on::boolean[]), unnest(@ends_with_collection::boolean[]), unnest(@ends_with_any_instance::boolean[]),
    unnest(@data::bytea[]), unnest(@max_players::integer[]), unnest(@created_at::timestamptz[]),
    unnest(@allow_list::boolean[]), unnest(@request_keys::bytea[]), unnest(@request_digests::bytea[]),
    unnest(@settings::jsonb[]);

-- name: ProxiesUpdate :many
-- A new password, a closing or turning the allow list on also voids the tickets that are out.
-- A banned player who is handed the world must be able to enter it.
WITH n AS (
    SELECT unnest(@ids::uuid[]) AS id, unnest(@names::text[]) AS name, unnest(@descriptions::text[]) AS description,
        unnest(@profiles::text[]) AS profile, unnest(@modes::text[]) AS mode, unnest(@maps::text[]) AS map,
        unnest(@regions::text[]) AS region, unnest(@owners::text[]) AS owner, unnest(@public::boolean[]) AS public,
        unnest(@password_hashes::text[]) AS password_hash, unnest(@closed::boolean[]) AS closed,
        unnest(@always_on::boolean[]) AS always_on,
        unnest(@ends_with_collection::boolean[]) AS ends_with_collection,
        unnest(@ends_with_any_instance::boolean[]) AS ends_with_any_instance,
        unnest(@data::bytea[]) AS data, unnest(@max_players::integer[]) AS max_players,
        unnest(@allow_list::boolean[]) AS allow_list, unnest(@settings::jsonb[]) AS settings
), unbanned AS (
    DELETE FROM access_rules r USING n
    WHERE r.proxy_id = ANY (@ids::uuid[]) AND r.proxy_id = n.id AND r.rule = 'ban' AND r.player = n.owner
)
UPDATE game_server_proxies p SET
    name = n.name, description = n.description, profile = n.profile, mode = n.mode, map = n.map, region = n.region,
    owner = n.owner, public = n.public, password_hash = n.password_hash, closed = n.closed, always_on = n.always_on,
    ends_with_collection = n.ends_with_collection, ends_with_any_instance = n.ends_with_any_instance,
    data = n.data, max_players = n.max_players, allow_list = n.allow_list, revision = p.revision + 1,
    settings = n.settings, co_owners = array_remove(p.co_owners, n.owner),
    access_revision = CASE
        WHEN n.password_hash NOT IN ('', p.password_hash) OR (n.closed AND NOT p.closed)
            OR (n.allow_list AND NOT p.allow_list)
        THEN p.revision + 1 ELSE p.access_revision END
FROM n WHERE p.id = n.id RETURNING p.*;

-- name: AuditCreations :exec
INSERT INTO audit_log (at, actor, role, action, proxy_id, detail)
SELECT @at::timestamptz, @actor::text, @role::text, 'proxy.create', unnest(@ids::uuid[]),
    jsonb_build_object('name', unnest(@names::text[]), 'profile', unnest(@profiles::text[]));

-- name: AgendaDequeueAsleep :many
-- Follows AgendaEnqueue in its transaction, and removes the rows that it added, so that the loop is not handed
-- proxies with nothing to do. Their locks hold: whoever adds the same row still waits for this transaction.
DELETE FROM agenda WHERE proxy_id = ANY (@ids::uuid[]) AND mark = 0 RETURNING proxy_id;

-- name: AgendaAddLast :exec
-- These are not dated back, so the worlds that players wait for go first.
INSERT INTO agenda (proxy_id, due_at) SELECT unnest(@ids::uuid[]), now() ON CONFLICT DO NOTHING;

-- name: PlansDiscard :exec
-- A plan that was cached while a table was small reads all of it, also to check a foreign key.
DO $$ BEGIN DISCARD PLANS; END $$;

-- name: LockTimeoutSet :exec
SELECT set_config('lock_timeout', @timeout::text, true);
