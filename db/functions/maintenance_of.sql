-- The message of the narrowest maintenance that covers a proxy, or an empty one.
-- PL/pgSQL keeps the plan, which a function in SQL would make anew for each query.
CREATE OR REPLACE FUNCTION maintenance_of(_proxy text, _profile text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT message FROM maintenance
        WHERE (proxy, profile) IN ((_proxy, ''), ('', _profile), ('', ''))
        ORDER BY proxy DESC, profile DESC LIMIT 1), '');
END $$;
