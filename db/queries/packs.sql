-- name: PackBegin :exec
-- It comes before the object, which is then collected even if no chunk ever names it.
INSERT INTO packs (id, store, installation, size, released_at) VALUES (@id, @store, @installation, @size, @now::timestamptz);

-- name: PackAnyDue :one
SELECT EXISTS (SELECT FROM packs WHERE released_at < @before::timestamptz);

-- name: PackClaim :one
-- "used" is of the same moment as released_at, so a pack that has only just become empty is never taken for one.
UPDATE packs p SET released_at = @retry::timestamptz
WHERE p.id = (SELECT d.id FROM packs d WHERE d.released_at < @before::timestamptz
              ORDER BY d.released_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING p.id, p.store, p.installation, p.size,
    (SELECT coalesce(sum(c.length + @overhead::integer), 0) FROM chunks c WHERE c.pack_id = p.id)::bigint AS used;

-- name: PackKeep :exec
UPDATE packs SET released_at = NULL WHERE id = @id AND released_at = @retry::timestamptz;

-- name: PackDrop :exec
DELETE FROM packs WHERE id = @id;

-- name: PackChunks :many
SELECT id, proxy_id, hash, size FROM chunks WHERE pack_id = @pack_id::uuid AND hash IS NOT NULL ORDER BY start;

-- name: ChunksToMove :many
SELECT c.id, c.proxy_id, c.hash, c.size, (c.hash IS NOT NULL AND (
    coalesce(p.store, '') <> @store::text OR coalesce(p.installation <> @installation::uuid, false)))::boolean AS elsewhere
FROM chunks c LEFT JOIN packs p ON p.id = c.pack_id WHERE c.id > @after ORDER BY c.id LIMIT @most::integer;

-- name: ChunksOfWorld :many
SELECT id, proxy_id, hash, size FROM chunks
WHERE proxy_id = (SELECT chunk_owner(@proxy_id::uuid)) AND hash IS NOT NULL AND id > @after ORDER BY id LIMIT @most::integer;

-- name: ChunksMove :exec
UPDATE chunks c SET data = n.data, pack_id = sqlc.narg(pack_id)::uuid, start = n.start, length = n.length, damaged = false
FROM (SELECT unnest(@hashes::bytea[]) AS hash, unnest(@data::bytea[]) AS data,
    unnest(@starts::integer[]) AS start, unnest(@lengths::integer[]) AS length) n
WHERE c.proxy_id = @proxy_id AND c.hash = n.hash;

-- name: ChunksMark :exec
UPDATE chunks SET damaged = NOT damaged
WHERE proxy_id = (SELECT chunk_owner(@proxy_id::uuid)) AND hash = ANY (@hashes::bytea[])
  AND damaged <> (hash = ANY (@damaged::bytea[]));

-- name: ChunksDamaged :many
SELECT hash FROM chunks WHERE proxy_id = (SELECT chunk_owner(@proxy_id::uuid)) AND damaged;

-- name: StoreUsage :many
SELECT coalesce(p.store, '')::text AS store, coalesce(p.installation <> @installation::uuid, false)::boolean AS borrowed,
    count(*) AS chunks, count(*) FILTER (WHERE c.damaged) AS damaged, count(DISTINCT c.pack_id) AS objects,
    sum(coalesce(c.length, octet_length(c.data)))::bigint AS size
FROM chunks c LEFT JOIN packs p ON p.id = c.pack_id WHERE c.hash IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2;
