CREATE OR REPLACE FUNCTION spend_collections() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO spent_collections SELECT id, archived_at FROM game_server_collections
    WHERE proxy_id = NEW.proxy_id AND era >= OLD.kept_from AND era < NEW.kept_from AND state = 'archived';
    RETURN NULL;
END $$;
