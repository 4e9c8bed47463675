-- name: CharacterAdd :exec
INSERT INTO characters (id, realm, player, name, created_at) VALUES (@id, @realm, @player, @name, @now);

-- name: CharacterCount :one
SELECT count(*)::integer FROM characters WHERE player = @player AND realm = @realm;

-- name: CharacterGet :one
SELECT * FROM character_views WHERE id = @id;

-- name: CharacterList :many
SELECT * FROM character_views
WHERE (@player::text = '' OR player = @player) AND (@realm::text = '' OR realm = @realm)
  AND (@prefix::text = '' OR fold_name(name) COLLATE "C" >= fold_name(@prefix)
       AND fold_name(name) COLLATE "C" < fold_name(@prefix) || chr(1114111))
  AND (fold_name(name) COLLATE "C", realm) > (fold_name(@after_name::text), @after_realm::text)
ORDER BY fold_name(name) COLLATE "C", realm LIMIT @most::integer;

-- name: CharacterRename :exec
UPDATE characters SET name = @name WHERE id = @id;

-- name: CharacterDelete :exec
DELETE FROM characters WHERE id = @id;

-- name: CharacterNameTaken :one
SELECT EXISTS (SELECT FROM characters WHERE fold_name(name) COLLATE "C" = fold_name(@name::text) AND realm = @realm);

-- name: CharactersFor :many
-- For each player in turn, the character that they would play in a world, and where it was last in that world.
SELECT coalesce(c.name, '')::text AS name, coalesce(p.area, '')::text AS area, p.instance_id
FROM generate_series(1, cardinality(@players::text[])) n
LEFT JOIN LATERAL (
    SELECT o.id, o.name FROM character_of(@realm::text, (@players::text[])[n], (@names::text[])[n]) o) c ON true
LEFT JOIN character_places p ON p.character_id = c.id AND p.proxy_id = @proxy_id
ORDER BY n;

-- name: CharacterLoad :one
SELECT revision, data FROM characters
WHERE id = (SELECT o.id FROM character_of(@realm::text, @player::text, @name::text) o);

-- name: CharacterSave :one
-- Revision 0 is the one that stands.
SELECT * FROM character_saves WHERE character_id = @character_id
  AND revision = coalesce(nullif(@revision::bigint, 0), (SELECT c.revision FROM characters c WHERE c.id = @character_id));

-- name: CharacterSaveList :many
SELECT revision, summary, saved_at, saved_in, saved_by, coalesce(octet_length(data), 0)::bigint AS size
FROM character_saves WHERE character_id = @character_id AND revision > 0 AND revision < @before::bigint
ORDER BY revision DESC LIMIT @most::integer;

-- name: CharacterWrite :exec
UPDATE characters SET revision = revision + 1, data = @data, summary = coalesce(sqlc.narg(summary)::bytea, summary),
    saved_at = @now::timestamptz, saved_in = NULL, saved_by = @saved_by
WHERE id = @id;

-- name: OldCharacterVersionsForget :execrows
DELETE FROM character_versions WHERE ctid = ANY (ARRAY(
    SELECT v.ctid FROM character_versions v WHERE v.replaced_at < @before::timestamptz
    ORDER BY v.replaced_at LIMIT @most::integer FOR UPDATE SKIP LOCKED));

-- name: EraseCharacters :exec
DELETE FROM characters WHERE player = @player;
