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
    -- The chunks that its bytes are made of, in order.
    ADD COLUMN parts bigint[],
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

-- A transfer that makes progress puts off its instance's start and drain deadlines until then.
ALTER TABLE game_server_instances ADD COLUMN transfer_until timestamptz;

-- Older programs cannot read a save that is made of chunks.
UPDATE oldest_program SET version = 20;
