CREATE OR REPLACE FUNCTION fingerprint(_data bytea, _position text) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT substr(sha256(coalesce(_data, '') || '\x00'::bytea || convert_to(coalesce(_position, ''), 'UTF8')), 1, 8)
$$;
