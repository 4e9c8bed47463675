-- The revision of a save, or 0 if there is none.
CREATE OR REPLACE FUNCTION save_revision(_proxy uuid, _scope text, _key text, _persona text DEFAULT '')
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT revision FROM saves
        WHERE proxy_id = _proxy AND scope = _scope AND key = _key AND persona = _persona), 0);
END $$;
