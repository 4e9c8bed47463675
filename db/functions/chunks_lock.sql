-- Uploads share a world's lock, and release_chunks has it alone.
CREATE OR REPLACE FUNCTION chunks_lock(_proxy uuid) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended('chunks ' || _proxy, 0)
$$;
