-- +goose Up

-- +goose StatementBegin
-- The message of the narrowest maintenance that covers a proxy, or an empty one.
-- PL/pgSQL keeps the plan, which a function in SQL would make anew for each query.
CREATE OR REPLACE FUNCTION maintenance_of(_proxy text, _profile text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT message FROM maintenance
        WHERE (proxy, profile) IN ((_proxy, ''), ('', _profile), ('', ''))
        ORDER BY proxy DESC, profile DESC LIMIT 1), '');
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- The id under which a proxy's chunks are stored: its own, or that of the world which it is a copy of.
CREATE OR REPLACE FUNCTION chunk_owner(_proxy uuid) RETURNS uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT c.chunk_owner FROM copies c WHERE c.proxy_id = _proxy), _proxy);
END $$;
-- +goose StatementEnd
