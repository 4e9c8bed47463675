-- Whether quick play may send anybody to a proxy. PostgreSQL inlines it, so the partial index open_proxies serves it.
CREATE OR REPLACE FUNCTION open_to_quick_play(p game_server_proxies) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT p.public AND p.password_hash = '' AND NOT p.allow_list AND NOT p.closed AND p.ended_at IS NULL
$$;
