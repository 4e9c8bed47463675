-- name: SaveGet :one
SELECT s.revision, s.data, s.blob_id, coalesce(b.size, 0)::bigint AS size, coalesce(b.sha256, '')::text AS sha256
FROM saves s LEFT JOIN blobs b ON b.id = s.blob_id
WHERE s.proxy_id = @proxy_id AND s.scope = @scope AND s.key = @key AND s.persona = @persona;

-- name: LastArea :one
SELECT area, instance_id FROM saves
WHERE proxy_id = @proxy_id AND scope = 'player' AND key = @player AND persona = @persona;

-- name: SaveHead :one
SELECT s.revision, s.blob_id, (b.folder_size IS NOT NULL)::boolean AS folder,
    coalesce(b.size, octet_length(s.data), 0)::bigint AS size,
       coalesce(b.sha256, encode(sha256(s.data), 'hex'), '')::text AS sha256
FROM saves s LEFT JOIN blobs b ON b.id = s.blob_id
WHERE s.proxy_id = @proxy_id AND s.scope = @scope AND s.key = @key AND s.persona = @persona;

-- name: SaveRevision :one
SELECT save_revision(@proxy_id::uuid, @scope::text, @key::text)::bigint;

-- name: SaveWriterLock :one
SELECT (ended_at IS NULL)::boolean AS live FROM game_server_instances WHERE id = @id FOR NO KEY UPDATE;

-- name: SaveReplaceWithBlob :one
-- The new revision, or 0 if the save is no longer at the one given.
SELECT coalesce(replace_save(@proxy_id::uuid, @era::integer, @scope::text, @key::text, @revision::bigint, NULL,
    @blob_id::uuid), 0)::bigint;

-- name: SaveReplace :one
-- The new revision, or 0 if the save is no longer at the one given.
SELECT coalesce(replace_save(@proxy_id::uuid, @era::integer, @scope::text, @key::text, @revision::bigint, @data::bytea,
    NULL, @persona::text), 0)::bigint;

-- name: SaveList :many
SELECT s.scope, s.key, s.persona, s.revision, (s.blob_id IS NOT NULL)::boolean AS is_binary,
    coalesce((SELECT b.size FROM blobs b WHERE b.id = s.blob_id), octet_length(s.data), 0)::bigint AS size
FROM saves s
WHERE s.proxy_id = @proxy_id AND (@scope::text = '' OR s.scope = @scope) AND (@key::text = '' OR s.key = @key)
  AND s.revision > 0 AND (s.scope, s.key, s.persona) > (@after_scope::text, @after_key::text, @after_persona::text)
ORDER BY s.scope, s.key, s.persona LIMIT @most::integer;

-- name: PlayingAs :one
SELECT EXISTS (SELECT FROM visits
               WHERE player = @player AND proxy_id = @proxy_id AND closed_at IS NULL AND persona = @persona);

-- name: TryLock :one
SELECT pg_try_advisory_xact_lock(@key::bigint);

-- name: PreferIndexes :exec
-- Until the transaction ends, rows are read from an index in its order. To statistics that do not know a world yet it
-- is nearly empty, and a plan made for that reads all of it for each page or row. JIT would be set off by the
-- penalties' cost.
SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
       set_config('enable_sort', 'off', true), set_config('jit', 'off', true);

-- name: RetentionOf :many
SELECT proxy_id, kept_from FROM retention WHERE proxy_id = ANY (@ids::uuid[]);

-- name: RetentionLock :one
SELECT kept_from FROM retention WHERE proxy_id = @proxy_id FOR UPDATE;

-- name: RetentionAnyDue :one
SELECT EXISTS (SELECT FROM retention WHERE due);

-- name: RetentionClaim :one
SELECT proxy_id FROM retention WHERE due LIMIT 1 FOR UPDATE SKIP LOCKED;

-- name: RetentionAdvance :one
-- The collections that restores leave as undo points took no time. They push no real one out until there are `spare` of
-- them.
UPDATE retention r SET kept_from = greatest(r.kept_from,
    (SELECT c.era FROM game_server_collections c WHERE c.proxy_id = @proxy_id AND c.archived_at <> c.started_at
     ORDER BY c.era DESC OFFSET sqlc.arg(keep)::integer - 1 LIMIT 1),
    (SELECT c.era FROM game_server_collections c WHERE c.proxy_id = @proxy_id AND c.state = 'archived'
     ORDER BY c.era DESC OFFSET sqlc.arg(keep)::integer + sqlc.arg(spare)::integer - 1 LIMIT 1))
WHERE r.proxy_id = @proxy_id RETURNING r.kept_from;

-- name: RetentionClearDue :exec
UPDATE retention SET due = false WHERE proxy_id = @proxy_id;

-- name: PastSavesPrune :execrows
-- Those of kept snapshots end at an era of 0 or below.
DELETE FROM past_saves WHERE ctid = ANY (ARRAY(
    SELECT b.ctid FROM (
        SELECT p.ctid, coalesce(sum(octet_length(p.data)) OVER (
            ORDER BY p.until_era ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS before
        FROM past_saves p WHERE p.proxy_id = @proxy_id AND p.until_era > 0 AND p.until_era <= @kept_from
        ORDER BY p.until_era LIMIT @most::integer) b
    WHERE b.before < @most_bytes::bigint));

-- name: NewestCollection :one
SELECT * FROM game_server_collections WHERE proxy_id = @proxy_id AND era >= 0 ORDER BY era DESC LIMIT 1;

-- name: UndoPointAdd :exec
INSERT INTO game_server_collections (id, proxy_id, era, state, reason, started_at, archived_at)
VALUES (@id, @proxy_id, @era, 'archived', @reason, @now, @now);

-- name: EraBegin :one
UPDATE game_server_proxies SET era = era + 1 WHERE id = @id RETURNING era;

-- name: FoldersRevise :exec
-- To a machine with work that it never uploaded, a restore is a save even if it changed nothing.
UPDATE saves s SET revision = s.revision + 1
WHERE s.proxy_id = @proxy_id AND s.scope = 'zone'
  AND (SELECT b.folder_size FROM blobs b WHERE b.id = s.blob_id) IS NOT NULL;

-- name: FoldersExist :one
SELECT EXISTS (SELECT FROM saves s
               WHERE s.proxy_id = @proxy_id AND s.scope = 'zone'
                 AND (SELECT b.folder_size FROM blobs b WHERE b.id = s.blob_id) IS NOT NULL);

-- name: TransferNote :exec
UPDATE game_server_instances SET transfer_until = @until::timestamptz
WHERE id = @id AND state NOT IN ('stopped', 'failed');

-- name: ExportRules :many
SELECT rule, player, reason, created_at FROM access_rules
WHERE proxy_id = @proxy_id AND (rule, player) > (@after_rule::text, @after_player::text)
ORDER BY rule, player LIMIT 200;

-- name: ExportSaves :many
-- Only the head of each JSON save comes along, which bounds a page. OFFSET keeps each blob a look-up in the index.
SELECT s.scope, s.key, s.persona, s.revision, s.area, s.positions, s.blob_id,
    substring(s.data FROM 1 FOR 16384)::bytea AS head,
       (b.folder_size IS NOT NULL)::boolean AS folder,
       coalesce(b.size, octet_length(s.data), 0)::bigint AS size,
       coalesce(b.sha256, encode(sha256(s.data), 'hex'), '')::text AS sha256
FROM saves s LEFT JOIN LATERAL (SELECT o.size, o.sha256, o.folder_size
    FROM blobs o WHERE o.id = s.blob_id OFFSET 0) b ON true
WHERE s.proxy_id = @proxy_id
  AND (s.scope, s.key, s.persona) > (@after_scope::text, @after_key::text, @after_persona::text)
ORDER BY s.scope, s.key, s.persona LIMIT 100;

-- name: SaveSlice :one
SELECT substring(data FROM sqlc.arg(start)::integer + 1 FOR sqlc.arg(size)::integer)::bytea FROM saves
WHERE proxy_id = @proxy_id AND scope = @scope AND key = @key AND persona = @persona AND revision = @revision;

-- name: ImportRule :exec
INSERT INTO access_rules (proxy_id, rule, player, reason, created_at)
VALUES (@proxy_id, @rule, @player, @reason, @created_at);

-- name: ImportSave :exec
INSERT INTO saves (proxy_id, scope, key, persona, revision, era, data, area, positions, blob_id)
VALUES (@proxy_id, @scope, @key, @persona, @revision, 0, @data, @area, @positions, @blob_id);

-- name: ImportAccess :exec
UPDATE game_server_proxies SET closed = @closed WHERE id = @id;
