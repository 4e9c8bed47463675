-- Makes a blob refer to chunks, after storing those whose _data is given.
-- Returns the hashes of those that are not there, or null if the blob takes no more.
CREATE OR REPLACE FUNCTION keep_chunks(_blob uuid, _hashes bytea[], _sizes integer[], _data bytea[])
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
    INSERT INTO chunks (proxy_id, hash, size, data)
    SELECT proxy, n.hash, n.size, n.data FROM unnest(_hashes, _sizes, _data) n (hash, size, data)
    WHERE n.data IS NOT NULL ORDER BY n.hash ON CONFLICT DO NOTHING;

    -- OFFSET keeps each a look-up in the index, whatever the statistics say of a new world.
    SELECT array_agg(c.id ORDER BY c.id) FILTER (WHERE c.id IS NOT NULL),
        array_agg(n.hash) FILTER (WHERE c.id IS NULL) INTO kept, missing
    FROM unnest(_hashes, _sizes) n (hash, size)
    LEFT JOIN LATERAL (SELECT id FROM chunks
        WHERE proxy_id = proxy AND hash = n.hash AND size = n.size OFFSET 0) c ON true;
    IF kept IS NOT NULL THEN
        INSERT INTO blob_refs VALUES (_blob, proxy, kept);
    END IF;
    RETURN coalesce(missing, '{}');
END $$;
