-- +goose Up

-- A piece of a binary save or of a folder, compressed, and stored once for its world.
CREATE TABLE chunks (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    proxy_id uuid NOT NULL,
    -- The SHA-256 of its plain bytes. It is null once no blob needs the chunk, which is then deleted.
    hash     bytea,
    size     integer NOT NULL,
    data     bytea NOT NULL,
    UNIQUE (proxy_id, hash)
);
ALTER TABLE chunks ALTER data SET STORAGE EXTERNAL;
CREATE INDEX unused_chunks ON chunks (id) WHERE hash IS NULL;

-- A blob with no proxy_id is older than the chunks, and has its bytes in blob_chunks.
ALTER TABLE blobs ADD COLUMN proxy_id uuid,
    -- The chunks that its bytes are made of, in order: each a hash, and a size in four bytes.
    ADD COLUMN parts bytea,
    -- If its bytes are a folder's snapshot, the size of that folder's files.
    ADD COLUMN folder_size bigint;

-- The chunks that a blob needs. An upload adds rows as it goes, so nothing that it counts on is deleted.
CREATE TABLE blob_refs (
    blob_id  uuid NOT NULL REFERENCES blobs ON DELETE CASCADE,
    proxy_id uuid NOT NULL,
    chunks   bigint[] NOT NULL
);
CREATE INDEX refs_by_blob ON blob_refs (blob_id);
CREATE INDEX refs_by_proxy ON blob_refs (proxy_id);

-- +goose StatementBegin
-- Uploads share a world's lock, and release_chunks has it alone.
CREATE FUNCTION chunks_lock(_proxy uuid) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended('chunks ' || _proxy, 0)
$$;

-- Makes a blob refer to chunks, after storing those whose _data is given.
-- Returns the hashes of those that are not there, or null if the blob takes no more.
CREATE FUNCTION keep_chunks(_blob uuid, _hashes bytea[], _sizes integer[], _data bytea[]) RETURNS bytea[] LANGUAGE plpgsql AS $$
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

-- Takes about _most references from a doomed blob, and marks the chunks that no other blob needs as unused.
-- Returns whether it has any left.
CREATE FUNCTION release_chunks(_blob uuid, _most integer) RETURNS boolean LANGUAGE plpgsql AS $$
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
-- +goose StatementEnd

-- A transfer that makes progress puts off its instance's start and drain deadlines until then.
ALTER TABLE game_server_instances ADD COLUMN transfer_until timestamptz;

-- Older programs cannot read a save that is made of chunks.
UPDATE oldest_program SET version = 20;
