CREATE OR REPLACE FUNCTION keep_past_save() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    until integer := NEW.era;
BEGIN
    IF TG_OP = 'DELETE' THEN
        SELECT era INTO until FROM game_server_proxies WHERE id = OLD.proxy_id;
        INSERT INTO retired_saves VALUES (OLD.proxy_id, OLD.scope, OLD.key, OLD.persona, OLD.revision)
        ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET revision = excluded.revision;
    END IF;
    IF until > OLD.era THEN
        INSERT INTO past_saves VALUES (OLD.proxy_id, OLD.scope, OLD.key, OLD.persona, OLD.era, until, OLD.data, OLD.area, OLD.positions, OLD.blob_id);
    END IF;
    RETURN NULL;
END $$;
