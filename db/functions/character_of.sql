-- A player's character with a name, or with none the one that they played last.
CREATE OR REPLACE FUNCTION character_of(_realm text, _player text, _name text)
RETURNS SETOF character_views LANGUAGE sql STABLE AS $$
    SELECT * FROM character_views c
    WHERE _realm <> '' AND c.player = _player AND c.realm = _realm
      AND (_name = '' OR c.name = _name OR fold_name(c.name) = fold_name(_name))
    ORDER BY c.played_at DESC NULLS LAST, c.created_at, c.id LIMIT 1
$$;
