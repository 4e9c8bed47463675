-- Takes about _most references from a doomed blob, and marks the chunks that no other blob needs as unused.
-- Returns whether it has any left.
CREATE OR REPLACE FUNCTION release_chunks(_blob uuid, _most integer) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    proxy uuid := (SELECT proxy_id FROM blobs WHERE id = _blob);
BEGIN
    PERFORM pg_advisory_xact_lock(chunks_lock(proxy));
    WITH taken AS (
        DELETE FROM blob_refs WHERE ctid = ANY (ARRAY(
            SELECT r.ctid FROM (SELECT ctid,
                sum(cardinality(chunks)) OVER (ORDER BY ctid) - cardinality(chunks) AS before
                                FROM blob_refs WHERE blob_id = _blob) r WHERE r.before < _most))
        RETURNING chunks)
    UPDATE chunks SET hash = NULL WHERE id = ANY (ARRAY(
        SELECT unnest(t.chunks) FROM taken t
        EXCEPT SELECT unnest(r.chunks) FROM blob_refs r WHERE r.proxy_id = proxy AND r.blob_id <> _blob));
    RETURN EXISTS (SELECT FROM blob_refs WHERE blob_id = _blob);
END $$;
