-- name: RealmList :many
SELECT DISTINCT (spec ->> 'realm')::text AS realm FROM profiles WHERE spec ? 'realm' ORDER BY 1;

-- name: OldestProgramRaise :exec
UPDATE oldest_program SET version = @version WHERE version < @version;

-- name: ProfileLockWorlds :exec
-- Until the transaction ends, the profile gets no new world, and its worlds get no new instance.
WITH profile AS (SELECT f.name FROM profiles f WHERE f.name = @profile FOR UPDATE)
SELECT FROM game_server_proxies p WHERE p.profile = (SELECT name FROM profile) AND p.ended_at IS NULL FOR UPDATE;

-- name: ProfileRelink :many
-- Fences out the links of a profile's games, which then dial again. It waits for their admissions.
UPDATE game_server_instances i SET link = link + 1, linked = false FROM game_server_proxies p
WHERE p.id = i.proxy_id AND p.profile = @profile AND i.ended_at IS NULL RETURNING i.id;

-- name: ProfileHasPlayerSaves :one
SELECT EXISTS (SELECT FROM game_server_proxies p JOIN saves s ON s.proxy_id = p.id AND s.scope = 'player'
               WHERE p.profile = @profile AND s.data IS NOT NULL);

-- name: CharactersImport :one
SELECT i.last_proxy::uuid AS last_proxy, i.last_player::text AS last_player, i.last_persona::text AS last_persona
FROM import_characters(@profile::text, @realm::text, @now::timestamptz, @after_proxy::uuid, @after_player::text,
    @after_persona::text) i;
