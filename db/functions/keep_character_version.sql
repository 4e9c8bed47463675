-- Keeps the save that is replaced. Of those before the last 20, only the last of each quarter of an hour stays.
CREATE OR REPLACE FUNCTION keep_character_version() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO character_versions
    VALUES (OLD.id, OLD.revision, OLD.data, OLD.summary, OLD.saved_at, OLD.saved_in, OLD.saved_by, NEW.saved_at);
    DELETE FROM character_versions WHERE character_id = OLD.id AND revision = OLD.revision - 20
        AND date_bin('15 minutes', saved_at, 'epoch') = date_bin('15 minutes', replaced_at, 'epoch');
    RETURN NULL;
END $$;
