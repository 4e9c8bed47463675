-- Notes that the game is alive, closes the visits opened before _settled that its roster
-- leaves out, and returns the instance's state and open visits.
CREATE OR REPLACE FUNCTION beat(_instance uuid, _link integer, _players text[], _visits bigint[], _settled timestamptz, _seen_at timestamptz,
                     OUT outcome text, OUT status text, OUT why text, OUT deadline timestamptz, OUT closed integer, OUT aside boolean, OUT busy boolean,
                     OUT players text[], OUT numbers bigint[], OUT personas text[])
LANGUAGE plpgsql AS $$
BEGIN
    SELECT fence(ended_at, link, _link), state, reason, drain_until, retired,
           (SELECT k.strained FROM game_server_containers k WHERE k.id = i.container_id)
    INTO outcome, status, why, deadline, aside, busy FROM game_server_instances i WHERE i.id = _instance;
    outcome := coalesce(outcome, 'over');
    status := coalesce(status, '');
    why := coalesce(why, '');
    aside := coalesce(aside, false);
    busy := coalesce(busy, false);
    closed := 0;
    IF outcome <> 'ok' THEN RETURN; END IF;

    UPDATE game_server_instances SET seen_at = _seen_at WHERE id = _instance AND seen_at < _seen_at;
    IF _settled IS NOT NULL THEN
        UPDATE visits SET closed_at = _seen_at WHERE instance_id = _instance AND closed_at IS NULL AND opened_at < _settled
        AND (player, number) NOT IN (SELECT * FROM unnest(_players, _visits));
        GET DIAGNOSTICS closed = ROW_COUNT;
    END IF;
    SELECT array_agg(player), array_agg(number), array_agg(persona) INTO players, numbers, personas
    FROM visits WHERE instance_id = _instance AND closed_at IS NULL;
END $$;
