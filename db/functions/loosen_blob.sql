CREATE OR REPLACE FUNCTION loosen_blob() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE blobs SET loose = true WHERE id = OLD.blob_id;
    RETURN NULL;
END $$;
