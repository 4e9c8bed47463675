-- Records that a save of a live instance was refused. It runs under lock_batch's locks.
-- Past _most lost saves, one row with no key stands for the rest, and no later save makes up for it.
CREATE OR REPLACE FUNCTION record_refused_save(_instance uuid, _scope text, _key text, _reason text, _most integer,
                                               OUT outcome text) LANGUAGE plpgsql AS $$
DECLARE
    world      uuid := (SELECT proxy_id FROM game_server_instances
        WHERE id = _instance AND state NOT IN ('stopped', 'failed'));
    played_as  text := coalesce((SELECT persona FROM visits
        WHERE _scope = 'player' AND player = _key AND proxy_id = world
                                 AND instance_id = _instance ORDER BY number DESC LIMIT 1), '');
    played     record;
BEGIN
    outcome := CASE WHEN world IS NULL THEN 'over' ELSE 'ok' END;
    IF outcome <> 'ok' THEN RETURN; END IF;
    DELETE FROM refused_saves WHERE instance_id = _instance AND ((scope, key, persona) = (_scope, _key, played_as)
        OR (scope, key, persona) NOT IN (SELECT scope, key, persona FROM lost_saves WHERE instance_id = _instance));
    IF (SELECT count(*) FROM refused_saves WHERE instance_id = _instance) >= _most THEN
        SELECT '', '', '', format('more than %s saves were refused; %s', _most, _reason)
        INTO _scope, _key, played_as, _reason;
    END IF;
    SELECT c.id, c.revision INTO played
    FROM game_server_proxies p JOIN profiles f ON f.name = p.profile, character_of(f.spec ->> 'realm', _key, played_as) c
    WHERE p.id = world AND played_as <> '';
    INSERT INTO refused_saves VALUES (_instance, world, _scope, _key, played_as,
        coalesce(played.revision, save_revision(world, _scope, _key, played_as)), _reason, played.id)
    ON CONFLICT DO NOTHING;
END $$;
