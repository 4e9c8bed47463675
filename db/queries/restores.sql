-- name: RestoreBegin :exec
INSERT INTO restores (proxy_id, id, collection_id) VALUES (@proxy_id, @id, @collection_id)
ON CONFLICT (proxy_id) DO UPDATE SET id = excluded.id, collection_id = excluded.collection_id,
    saves_done = 0, saves_total = 0, undo_collection_id = NULL, failure = '';

-- name: RestoreUpdate :exec
UPDATE restores SET saves_done = @saves_done, saves_total = @saves_total, undo_collection_id = @undo_collection_id,
    failure = @failure
WHERE proxy_id = @proxy_id AND id = @id AND undo_collection_id IS NULL;

-- name: RestoreGet :one
SELECT * FROM restores WHERE proxy_id = @proxy_id;

-- The statements below run after PreferIndexes. None has a join for the planner to choose, since the statistics
-- may not know the world: each reads one index in order, looks a save up by its key, or finds rows by their address.

-- name: SavesToRestoreCount :one
SELECT ((SELECT count(*) FROM saves s WHERE s.proxy_id = @proxy_id AND s.era > @target)
      + (SELECT count(*) FROM past_saves p WHERE p.proxy_id = @proxy_id AND p.era <= @target AND p.until_era > @target
         AND (SELECT s.era FROM saves s
             WHERE s.proxy_id = p.proxy_id AND s.scope = p.scope AND s.key = p.key AND s.persona = p.persona) IS NULL)
       )::bigint;

-- name: PastSavesPage :many
-- The size includes that of the save which it replaces, since both are copied.
SELECT p.ctid::text AS address, p.scope, p.key, p.persona, (coalesce(octet_length(p.data), 0) + coalesce((
    SELECT octet_length(s.data) FROM saves s
    WHERE s.proxy_id = p.proxy_id AND s.scope = p.scope AND s.key = p.key AND s.persona = p.persona
    ), 0))::bigint AS size
FROM past_saves p
WHERE p.proxy_id = @proxy_id
  AND (p.scope, p.key, p.persona) > (@after_scope::text, @after_key::text, @after_persona::text)
  AND p.era <= @target AND p.until_era > @target
ORDER BY p.scope, p.key, p.persona LIMIT @most::integer;

-- name: SavesBringBack :exec
INSERT INTO saves AS s (proxy_id, scope, key, persona, revision, era, data, area, positions, blob_id)
SELECT p.proxy_id, p.scope, p.key, p.persona, 1, @era::integer, p.data, p.area, p.positions, p.blob_id
FROM past_saves p WHERE p.ctid = ANY ((@addresses::text[])::tid[])
ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET revision = s.revision + 1, era = excluded.era,
    data = excluded.data, area = excluded.area, instance_id = NULL, positions = excluded.positions, blob_id = excluded.blob_id;

-- name: NewerSavesPage :many
SELECT s.ctid::text AS address, s.scope, s.key, s.persona, coalesce(octet_length(s.data), 0)::bigint AS size
FROM saves s
WHERE s.proxy_id = @proxy_id
  AND (s.scope, s.key, s.persona) > (@after_scope::text, @after_key::text, @after_persona::text)
  AND s.era > @target AND s.era < @era
ORDER BY s.scope, s.key, s.persona LIMIT @most::integer;

-- name: SavesMoveToEra :many
UPDATE saves SET era = @era WHERE ctid = ANY ((@addresses::text[])::tid[]) RETURNING ctid::text AS address;

-- name: SavesDelete :exec
DELETE FROM saves WHERE ctid = ANY ((@addresses::text[])::tid[]);
