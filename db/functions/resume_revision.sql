CREATE OR REPLACE FUNCTION resume_revision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.revision := NEW.revision + coalesce((SELECT revision FROM retired_saves
        WHERE proxy_id = NEW.proxy_id AND scope = NEW.scope AND key = NEW.key AND persona = NEW.persona), 0);
    RETURN NEW;
END $$;
