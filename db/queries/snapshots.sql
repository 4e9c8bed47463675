-- name: SnapshotsKept :one
SELECT count(*)::integer AS kept, coalesce(min(era), 0)::integer AS lowest_era
FROM game_server_collections WHERE proxy_id = @proxy_id AND era < 0;

-- name: SnapshotNamed :one
SELECT * FROM game_server_collections WHERE proxy_id = @proxy_id AND era < 0 AND name = @name;

-- name: SnapshotAdd :exec
INSERT INTO game_server_collections (id, proxy_id, era, state, name, unsaved, started_at, archived_at)
VALUES (@id, @proxy_id, @era, 'archived', @name, @unsaved, @at, @at);

-- name: SnapshotFill :exec
-- One statement sees one moment of a world that runs.
INSERT INTO past_saves (proxy_id, scope, key, persona, era, until_era, data, area, positions, blob_id)
SELECT a.proxy_id, a.scope, a.key, a.persona, @era::integer, sqlc.arg(era)::integer + 1,
    a.data, a.area, a.positions, a.blob_id
FROM all_saves a WHERE a.proxy_id = @proxy_id AND a.era <= @source::integer AND a.until_era > @source::integer;

-- name: SnapshotLostABlob :one
-- A running game may have replaced a blob, which was collected before the snapshot's reference locked it.
SELECT EXISTS (SELECT FROM past_saves p
    WHERE p.proxy_id = @proxy_id AND p.until_era = sqlc.arg(era)::integer + 1
      AND (SELECT b.doomed FROM blobs b WHERE b.id = p.blob_id));

-- name: SnapshotDelete :exec
WITH emptied AS (DELETE FROM past_saves p WHERE p.proxy_id = @proxy_id AND p.until_era = sqlc.arg(era)::integer + 1)
DELETE FROM game_server_collections c WHERE c.proxy_id = @proxy_id AND c.era = @era::integer;

-- name: CopyFill :exec
WITH shared AS (INSERT INTO copies (proxy_id, chunk_owner) VALUES (@copy_id, chunk_owner(@proxy_id)))
INSERT INTO saves (proxy_id, scope, key, persona, revision, era, data, area, positions, blob_id)
SELECT @copy_id, a.scope, a.key, a.persona, (a.data IS NOT NULL OR a.blob_id IS NOT NULL)::integer, 0,
    a.data, a.area, a.positions, a.blob_id
FROM all_saves a WHERE a.proxy_id = @proxy_id AND a.era <= @source::integer AND a.until_era > @source::integer;

-- name: ProxyHold :one
-- Keeps a proxy from being deleted until the transaction ends.
SELECT * FROM game_server_proxies WHERE id = @id FOR KEY SHARE;

-- name: RetentionEnsure :exec
INSERT INTO retention (proxy_id) VALUES (@proxy_id) ON CONFLICT DO NOTHING;

-- name: StorageOf :one
SELECT stored_bytes(ARRAY[@proxy_id::uuid])::bigint AS stored,
    (SELECT coalesce(sum(coalesce(b.folder_size, b.size, octet_length(s.data))), 0)
     FROM saves s LEFT JOIN blobs b ON b.id = s.blob_id WHERE s.proxy_id = @proxy_id)::bigint AS size;

-- name: FoldersOf :many
SELECT s.key, b.folder_size::bigint AS size FROM saves s JOIN blobs b ON b.id = s.blob_id
WHERE s.proxy_id = @proxy_id AND s.scope = 'zone' AND b.folder_size IS NOT NULL ORDER BY s.key LIMIT 1000;

-- name: InstancesWithFolder :many
SELECT i.id FROM game_server_instances i JOIN game_server_containers k ON k.id = i.container_id
JOIN build_revisions r ON r.build = k.build AND r.revision = k.build_revision
WHERE i.proxy_id = @proxy_id AND i.ended_at IS NULL AND i.state = 'ready' AND i.kind = 'area'
  AND r.spec -> 'wrap' -> 'folder' IS NOT NULL;
