-- The id under which a proxy's chunks are stored: its own, or that of the world which it is a copy of.
CREATE OR REPLACE FUNCTION chunk_owner(_proxy uuid) RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT chunk_owner FROM copies WHERE proxy_id = _proxy), _proxy)
$$;
