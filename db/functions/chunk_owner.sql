-- The id under which a proxy's chunks are stored: its own, or that of the world which it is a copy of.
CREATE OR REPLACE FUNCTION chunk_owner(_proxy uuid) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT c.chunk_owner FROM copies c WHERE c.proxy_id = _proxy), _proxy);
END $$;
