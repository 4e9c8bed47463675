-- Makes a character of each of the next few players' saves in a profile's worlds, and returns the last of them, or no
-- row if none is left. The saves stay. A character's id follows from its save, so none is made twice.
CREATE OR REPLACE FUNCTION import_characters(
    _profile text, _realm text, _now timestamptz, _after_proxy uuid, _after_player text, _after_persona text)
RETURNS TABLE (last_proxy uuid, last_player text, last_persona text) LANGUAGE plpgsql AS $$
DECLARE
    s record;
    suffix text;
BEGIN
    FOR s IN
        SELECT v.*, md5(jsonb_build_array(_realm, v.proxy_id, v.key, v.persona)::text) AS id,
            coalesce(nullif(btrim(v.persona), ''), nullif(player_name(v.key), ''), 'Player') AS name
        FROM saves v JOIN game_server_proxies p ON p.id = v.proxy_id AND p.profile = _profile
        WHERE v.scope = 'player' AND v.data IS NOT NULL
          AND (v.proxy_id, v.scope, v.key, v.persona) > (_after_proxy, 'player', _after_player, _after_persona)
        ORDER BY v.proxy_id, v.scope, v.key, v.persona LIMIT 200
    LOOP
        FOREACH suffix IN ARRAY ARRAY['', '-' || left(s.id, 4), '-' || left(s.id, 16)] LOOP
            INSERT INTO characters (id, realm, player, name, created_at, revision, data, saved_at, saved_in)
            VALUES (s.id::uuid, _realm, s.key, rtrim(left(s.name, 32 - length(suffix))) || suffix, _now, 1, s.data,
                _now, s.proxy_id)
            ON CONFLICT DO NOTHING;
            CONTINUE WHEN NOT FOUND;
            INSERT INTO character_places VALUES (s.id::uuid, s.proxy_id, s.area, NULL, s.positions);
            EXIT;
        END LOOP;
        SELECT s.proxy_id, s.key, s.persona INTO last_proxy, last_player, last_persona;
    END LOOP;
    IF last_proxy IS NOT NULL THEN RETURN NEXT; END IF;
END $$;
