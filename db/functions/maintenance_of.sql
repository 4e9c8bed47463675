-- The message of the narrowest maintenance that covers a proxy, or an empty one.
CREATE OR REPLACE FUNCTION maintenance_of(_proxy text, _profile text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT message FROM maintenance
        WHERE (proxy, profile) IN ((_proxy, ''), ('', _profile), ('', ''))
        ORDER BY proxy DESC, profile DESC LIMIT 1), '')
$$;
