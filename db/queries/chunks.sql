-- name: BlobBegin :execrows
-- For a blob that is open already, it renews the hold.
INSERT INTO blobs AS b (id, proxy_id, held_until) VALUES (@id, chunk_owner(@proxy_id::uuid), @held_until)
ON CONFLICT (id) DO UPDATE SET held_until = excluded.held_until
WHERE b.proxy_id = excluded.proxy_id AND b.sha256 = '' AND NOT b.doomed;

-- name: BlobHold :execrows
UPDATE blobs SET held_until = greatest(held_until, @until::timestamptz) WHERE id = @id AND NOT doomed;

-- name: BlobGrow :one
UPDATE blobs SET size = size + @more WHERE id = @id AND sha256 = '' RETURNING size;

-- name: BlobSeal :execrows
UPDATE blobs SET size = @size, sha256 = @sha256, parts = @parts, folder_size = @folder_size, loose = false,
    held_until = 'epoch'
WHERE id = @id AND NOT doomed;

-- name: BlobAbandon :exec
UPDATE blobs SET held_until = 'epoch' WHERE id = @id AND proxy_id = chunk_owner(@proxy_id::uuid) AND sha256 = '';

-- name: BlobGet :one
SELECT proxy_id, size, parts FROM blobs WHERE id = @id;

-- name: ChunksKeep :one
SELECT keep_chunks(@blob_id::uuid, @hashes::bytea[], @sizes::integer[], @data::bytea[],
    sqlc.narg(pack_id)::uuid, @starts::integer[], @lengths::integer[])::bytea[];

-- name: ChunksGet :many
-- OFFSET keeps each a look-up in the index, whatever the statistics say of a new world.
SELECT r.n::integer, c.data, c.pack_id, c.start, c.length, p.store, p.installation FROM (SELECT unnest(@hashes::bytea[]) AS hash, unnest(@sizes::integer[]) AS size,
    generate_subscripts(@sizes::integer[], 1) AS n) r,
LATERAL (SELECT k.data, k.pack_id, k.start, k.length FROM chunks k
    WHERE k.proxy_id = (SELECT chunk_owner(@proxy_id::uuid)) AND k.hash = r.hash AND k.size = r.size OFFSET 0) c
LEFT JOIN packs p ON p.id = c.pack_id
ORDER BY r.n;

-- name: BlobsLoose :many
SELECT id FROM blobs WHERE loose AND held_until < @now ORDER BY held_until LIMIT 20;

-- name: BlobLock :one
SELECT id FROM blobs WHERE id = @id AND loose AND held_until < @now FOR UPDATE SKIP LOCKED;

-- name: BlobCheckUse :one
-- A statement apart from BlobLock, so that it sees all that committed before the lock.
UPDATE blobs SET loose = n.unused, doomed = n.unused
FROM (SELECT NOT EXISTS (SELECT FROM saves s WHERE s.blob_id = @id::uuid)
         AND NOT EXISTS (SELECT FROM past_saves p WHERE p.blob_id = @id::uuid) AS unused) n
WHERE blobs.id = @id::uuid RETURNING doomed;

-- name: ChunksRelease :one
SELECT release_chunks(@blob_id::uuid, @most::integer)::boolean;

-- name: BlobDrop :exec
DELETE FROM blobs WHERE id = @id;

-- name: ChunksDropUnused :execrows
DELETE FROM chunks WHERE id = ANY (ARRAY(
    SELECT u.id FROM chunks u WHERE u.hash IS NULL ORDER BY u.id LIMIT @most::integer FOR UPDATE SKIP LOCKED));

-- name: WholeBlobRead :one
-- A whole blob is one from before chunks were shared, with its bytes in rows of its own.
SELECT data FROM blob_chunks WHERE blob_id = @blob_id AND start = @start;

-- name: WholeBlobDrop :execrows
DELETE FROM blob_chunks c WHERE c.blob_id = @blob_id
AND c.start IN (SELECT d.start FROM blob_chunks d WHERE d.blob_id = @blob_id ORDER BY d.start LIMIT @most::integer);
