-- Replaces what an instance's game reports of its players without tickets. It runs under lock_batch's locks.
CREATE OR REPLACE FUNCTION record_unticketed(
    _instance uuid, _link integer, _count integer, _names text[],
    _now timestamptz, OUT outcome text) LANGUAGE plpgsql AS $$
BEGIN
    outcome := coalesce((SELECT fence(ended_at, link, _link) FROM game_server_instances WHERE id = _instance), 'over');
    IF outcome <> 'ok' THEN RETURN; END IF;
    UPDATE game_server_instances SET unticketed = _count, peak_unticketed = greatest(peak_unticketed, _count)
    WHERE id = _instance AND unticketed <> _count;
    DELETE FROM unticketed_names WHERE instance_id = _instance AND name NOT IN (SELECT unnest(_names));
    INSERT INTO unticketed_names SELECT _instance, unnest(_names), _now ON CONFLICT DO NOTHING;
END $$;
