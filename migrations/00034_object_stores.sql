-- +goose Up

-- A pack is an object with some of one world's chunks. Only the installation that wrote it may delete it.
-- released_at is set while it has yet to be seen whether chunks still need it.
CREATE TABLE packs (
    id uuid PRIMARY KEY,
    store text NOT NULL,
    installation uuid NOT NULL,
    size integer NOT NULL,
    released_at timestamptz
);
CREATE INDEX released_packs ON packs (released_at) WHERE released_at IS NOT NULL;

-- A chunk has either its data or a place in a pack.
ALTER TABLE chunks ALTER COLUMN data DROP NOT NULL, ADD COLUMN pack_id uuid, ADD COLUMN start integer,
    ADD COLUMN length integer, ADD COLUMN damaged boolean NOT NULL DEFAULT false;
CREATE INDEX chunks_by_pack ON chunks (pack_id) WHERE pack_id IS NOT NULL;
CREATE INDEX damaged_chunks ON chunks (proxy_id) WHERE damaged;

-- The new one's defaults take an earlier program's calls.
DROP FUNCTION keep_chunks;

-- +goose StatementBegin
-- Makes a blob refer to chunks, after storing those whose _data, or whose place in _pack, is given.
-- A chunk that has been found damaged counts as missing, so the next upload that has it mends it.
-- Returns the hashes of those that are not there, or null if the blob takes no more.
CREATE OR REPLACE FUNCTION keep_chunks(
    _blob uuid, _hashes bytea[], _sizes integer[], _data bytea[],
    _pack uuid DEFAULT NULL, _starts integer[] DEFAULT NULL, _lengths integer[] DEFAULT NULL)
RETURNS bytea[] LANGUAGE plpgsql AS $$
DECLARE
    proxy   uuid;
    kept    bigint[];
    missing bytea[];
BEGIN
    SELECT proxy_id INTO proxy FROM blobs WHERE id = _blob AND sha256 = '' AND NOT doomed FOR KEY SHARE;
    IF proxy IS NULL THEN RETURN NULL; END IF;
    PERFORM pg_advisory_xact_lock_shared(chunks_lock(proxy));

    -- In one order, so that two uploads of the same chunks cannot deadlock.
    INSERT INTO chunks AS c (proxy_id, hash, size, data, pack_id, start, length)
    SELECT DISTINCT ON (n.hash) proxy, n.hash, n.size, n.data, _pack, n.start, n.length
    FROM unnest(_hashes, _sizes, _data, _starts, _lengths) n (hash, size, data, start, length)
    WHERE n.data IS NOT NULL OR n.start IS NOT NULL ORDER BY n.hash
    ON CONFLICT (proxy_id, hash) DO UPDATE
    SET data = excluded.data, pack_id = _pack, start = excluded.start, length = excluded.length, damaged = false
    WHERE c.damaged;

    -- OFFSET keeps each a look-up in the index, whatever the statistics say of a new world.
    SELECT array_agg(c.id ORDER BY c.id) FILTER (WHERE c.id IS NOT NULL),
        array_agg(n.hash) FILTER (WHERE c.id IS NULL) INTO kept, missing
    FROM unnest(_hashes, _sizes) n (hash, size)
    LEFT JOIN LATERAL (SELECT id FROM chunks
        WHERE proxy_id = proxy AND hash = n.hash AND size = n.size AND NOT damaged OFFSET 0) c ON true;
    IF kept IS NOT NULL THEN
        INSERT INTO blob_refs VALUES (_blob, proxy, kept);
    END IF;
    RETURN coalesce(missing, '{}');
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- Notes when a chunk last left a pack, from which the pack's deletion is timed.
CREATE OR REPLACE FUNCTION release_pack() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE packs SET released_at = now() WHERE id = OLD.pack_id AND (released_at IS NULL OR released_at < now());
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- What some proxies' saves take with their history. Chunks count as they are compressed, and once however many of the
-- proxies share them.
CREATE OR REPLACE FUNCTION stored_bytes(_proxies uuid[]) RETURNS bigint LANGUAGE sql STABLE AS $$
    WITH kept AS (
        SELECT octet_length(data) AS size, blob_id FROM saves WHERE proxy_id = ANY (_proxies)
        UNION ALL SELECT octet_length(data), blob_id FROM past_saves WHERE proxy_id = ANY (_proxies)
    )
    SELECT (SELECT coalesce(sum(size), 0) FROM kept)
        + (SELECT coalesce(sum(size), 0) FROM blobs WHERE id IN (SELECT blob_id FROM kept) AND proxy_id IS NULL)
        + (SELECT coalesce(sum(coalesce(length, octet_length(data))), 0) FROM chunks
           WHERE proxy_id = ANY (ARRAY(SELECT chunk_owner(id) FROM unnest(_proxies) id)) AND hash IS NOT NULL)
$$;
-- +goose StatementEnd

CREATE TRIGGER chunk_leaves_pack AFTER DELETE OR UPDATE OF pack_id ON chunks
FOR EACH ROW WHEN (OLD.pack_id IS NOT NULL) EXECUTE FUNCTION release_pack();
