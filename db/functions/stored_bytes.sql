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
