-- +goose Up

CREATE TABLE visits (
    player      text NOT NULL,
    proxy_id    uuid NOT NULL,
    number      bigint NOT NULL,
    instance_id uuid NOT NULL REFERENCES game_server_instances,
    persona     text NOT NULL, -- the API's `character`, which is a keyword here
    ticket      bytea NOT NULL CONSTRAINT a_ticket_admits_once UNIQUE,
    opened_at   timestamptz NOT NULL,
    closed_at   timestamptz,
    PRIMARY KEY (player, proxy_id, number)
);
CREATE UNIQUE INDEX one_open_visit_per_player ON visits (player, proxy_id) WHERE closed_at IS NULL;
CREATE INDEX visits_by_instance ON visits (instance_id, closed_at);

CREATE TABLE saves (
    proxy_id    uuid NOT NULL REFERENCES game_server_proxies,
    scope       text NOT NULL CONSTRAINT save_scope CHECK (scope IN ('world', 'zone', 'player')),
    key         text NOT NULL,
    persona     text NOT NULL DEFAULT '',
    revision    bigint NOT NULL,
    era         integer NOT NULL,
    -- JSON, byte for byte as the game sent it.
    data        bytea,
    -- A player's last area and shard, and their position in each area as JSON text.
    area        text NOT NULL DEFAULT '',
    instance_id uuid,
    positions   jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (proxy_id, scope, key, persona)
) WITH (fillfactor = 80);

-- Who is banned from a proxy, and who is on its allow list.
CREATE TABLE access_rules (
    proxy_id   uuid NOT NULL REFERENCES game_server_proxies,
    rule       text NOT NULL CONSTRAINT access_rule CHECK (rule IN ('ban', 'allow')),
    player     text NOT NULL,
    reason     text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (proxy_id, rule, player)
);

-- The functions below are what links do. Many calls share one transaction and one round trip,
-- so each reports an outcome and raises nothing. They run under the locks that lock_batch took.

-- +goose StatementBegin
CREATE FUNCTION lock_batch(_instances uuid[], _keys bigint[], _deadline timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM game_server_instances WHERE id = ANY (_instances) ORDER BY id FOR NO KEY UPDATE;
    PERFORM pg_advisory_xact_lock(k) FROM unnest(_keys) k;
    -- A batch that its sender has given up on must not land on top of later ones.
    IF clock_timestamp() > _deadline THEN
        RAISE query_canceled USING MESSAGE = 'the batch is past its deadline';
    END IF;
END $$;

CREATE FUNCTION fence(_ended_at timestamptz, _newest integer, _link integer) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN _newest IS NULL OR _ended_at IS NOT NULL THEN 'over' WHEN _newest <> _link THEN 'replaced' ELSE 'ok' END
$$;

-- _listed is the game's roster: a closed visit fills a seat while it is listed.
-- An open visit elsewhere is closed only if it is _evicted, whose game has had its time to save.
CREATE FUNCTION admit(_instance uuid, _link integer, _era integer, _player text, _persona text, _ticket bytea,
                      _revision bigint, _listed text[], _evicted bigint, _now timestamptz,
                      OUT outcome text, OUT visit bigint, OUT elsewhere uuid, OUT saved bytea, OUT place text)
LANGUAGE plpgsql AS $$
DECLARE
    i record;
    p record;
    last record;
BEGIN
    SELECT proxy_id, zone, kind, state, link, ended_at, max_players INTO i FROM game_server_instances WHERE id = _instance;
    outcome := fence(i.ended_at, i.link, _link);
    IF outcome <> 'ok' THEN RETURN; END IF;

    SELECT access_revision, max_players INTO p FROM game_server_proxies WHERE id = i.proxy_id;
    SELECT number, instance_id, closed_at IS NULL AS open INTO last FROM visits
    WHERE player = _player AND proxy_id = i.proxy_id ORDER BY number DESC LIMIT 1;

    IF i.state <> 'ready' THEN
        outcome := 'stopping';
    ELSIF EXISTS (SELECT FROM visits WHERE ticket = _ticket) THEN
        outcome := 'spent';
    ELSIF _revision < p.access_revision
       OR EXISTS (SELECT FROM access_rules WHERE proxy_id = i.proxy_id AND rule = 'ban' AND player = _player) THEN
        outcome := 'revoked';
    ELSIF (SELECT count(*) FROM (SELECT player FROM visits WHERE instance_id = _instance AND closed_at IS NULL
                                 UNION SELECT unnest(_listed)) seated WHERE player <> _player) >= i.max_players THEN
        outcome := 'full';
    ELSIF last.open AND last.number <> _evicted THEN
        outcome := 'elsewhere';
        visit := last.number;
        elsewhere := last.instance_id;
    ELSIF p.max_players > 0 THEN
        IF (SELECT count(*) FROM game_server_instances n JOIN visits v ON v.instance_id = n.id AND v.closed_at IS NULL
            WHERE n.proxy_id = i.proxy_id AND n.ended_at IS NULL AND v.player <> _player) >= p.max_players THEN
            outcome := 'full';
        END IF;
    END IF;
    IF outcome <> 'ok' THEN RETURN; END IF;

    IF last.open THEN
        UPDATE visits SET closed_at = _now WHERE player = _player AND proxy_id = i.proxy_id AND closed_at IS NULL;
        elsewhere := last.instance_id;
    END IF;
    visit := coalesce(last.number, 0) + 1;
    INSERT INTO visits VALUES (_player, i.proxy_id, visit, _instance, _persona, _ticket, _now, NULL);
    IF visit > 100 THEN
        DELETE FROM visits WHERE player = _player AND proxy_id = i.proxy_id AND number = visit - 100;
    END IF;

    IF i.kind = 'area' THEN
        INSERT INTO saves AS s (proxy_id, scope, key, persona, revision, era, area, instance_id)
        VALUES (i.proxy_id, 'player', _player, _persona, 0, _era, i.zone, _instance)
        ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET era = _era, area = i.zone, instance_id = _instance
        RETURNING s.data, s.positions ->> i.zone INTO saved, place;
    ELSE
        SELECT data INTO saved FROM saves WHERE proxy_id = i.proxy_id AND scope = 'player' AND key = _player AND persona = _persona;
    END IF;
END $$;

-- Saves what is not null, and closes the visit if _closed_at is given.
CREATE FUNCTION save_player(_instance uuid, _link integer, _era integer, _player text, _visit bigint,
                            _data bytea, _position text, _closed_at timestamptz, OUT outcome text, OUT latest bigint)
LANGUAGE plpgsql AS $$
DECLARE
    i record;
    moved jsonb := '{}';
BEGIN
    SELECT n.proxy_id, n.zone, n.kind, n.link, n.ended_at, v.persona INTO i FROM game_server_instances n
    LEFT JOIN visits v ON v.player = _player AND v.proxy_id = n.proxy_id AND v.number = _visit
                      AND v.instance_id = n.id AND v.closed_at IS NULL
    WHERE n.id = _instance;
    outcome := fence(i.ended_at, i.link, _link);
    latest := 0;
    IF outcome <> 'ok' THEN RETURN; END IF;
    IF i.persona IS NULL THEN
        outcome := 'stale';
        RETURN;
    END IF;

    IF _position IS NOT NULL AND i.kind = 'area' THEN
        moved := jsonb_build_object(i.zone, _position);
    END IF;
    IF _data IS NOT NULL OR _position IS NOT NULL THEN
        INSERT INTO saves AS s (proxy_id, scope, key, persona, revision, era, data, positions)
        VALUES (i.proxy_id, 'player', _player, i.persona, 1, _era, _data, moved)
        ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE
        SET revision = s.revision + 1, era = _era, data = coalesce(_data, s.data), positions = s.positions || moved
        RETURNING s.revision INTO latest;
    END IF;
    IF _closed_at IS NOT NULL THEN
        UPDATE visits SET closed_at = _closed_at WHERE player = _player AND proxy_id = i.proxy_id AND number = _visit;
    END IF;
END $$;

-- Replaces a world or zone save if it is still at _revision.
CREATE FUNCTION save_shared(_instance uuid, _link integer, _era integer, _scope text, _key text, _revision bigint,
                            _data bytea, OUT outcome text, OUT latest bigint)
LANGUAGE plpgsql AS $$
DECLARE
    i record;
BEGIN
    SELECT proxy_id, link, ended_at INTO i FROM game_server_instances WHERE id = _instance;
    outcome := fence(i.ended_at, i.link, _link);
    latest := coalesce((SELECT revision FROM saves WHERE proxy_id = i.proxy_id AND scope = _scope AND key = _key AND persona = ''), 0);
    IF outcome <> 'ok' THEN RETURN; END IF;
    IF latest <> _revision THEN
        outcome := 'conflict';
        RETURN;
    END IF;
    latest := latest + 1;
    INSERT INTO saves (proxy_id, scope, key, revision, era, data) VALUES (i.proxy_id, _scope, _key, latest, _era, _data)
    ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET revision = latest, era = _era, data = _data;
END $$;
-- +goose StatementEnd
