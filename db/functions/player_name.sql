-- Empty for a player who has none.
CREATE OR REPLACE FUNCTION player_name(_player text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT name FROM player_names WHERE player = _player), '')
$$;
