-- Notes when a chunk last left a pack, from which the pack's deletion is timed.
CREATE OR REPLACE FUNCTION release_pack() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE packs SET released_at = now() WHERE id = OLD.pack_id AND (released_at IS NULL OR released_at < now());
    RETURN NULL;
END $$;
