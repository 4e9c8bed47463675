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
