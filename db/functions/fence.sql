CREATE OR REPLACE FUNCTION fence(_ended_at timestamptz, _newest integer, _link integer) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN _newest IS NULL OR _ended_at IS NOT NULL THEN 'over' WHEN _newest <> _link THEN 'replaced' ELSE 'ok' END
$$;
