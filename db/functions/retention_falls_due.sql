CREATE OR REPLACE FUNCTION retention_falls_due() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO retention (proxy_id) VALUES (NEW.proxy_id) ON CONFLICT (proxy_id) DO UPDATE SET due = true;
    RETURN NULL;
END $$;
