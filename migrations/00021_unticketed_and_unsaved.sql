-- +goose NO TRANSACTION
-- +goose Up

-- Each statement commits by itself and is safe to repeat. Holding two busy tables at once could deadlock with a replica.

ALTER TABLE game_server_instances
    -- How many players its game reports who came with no ticket, and the most that it has reported.
    ADD IF NOT EXISTS unticketed      integer NOT NULL DEFAULT 0,
    ADD IF NOT EXISTS peak_unticketed integer NOT NULL DEFAULT 0,
    -- The reason of a `done` that reported a crash. The next pass fails the instance with it.
    ADD IF NOT EXISTS crash           text NOT NULL DEFAULT '',
    -- Why its last save was not made. Empty if nothing is known to be lost.
    ADD IF NOT EXISTS unsaved         text NOT NULL DEFAULT '';

-- That of its first instance to end unsaved.
ALTER TABLE game_server_collections ADD IF NOT EXISTS unsaved text NOT NULL DEFAULT '';

-- Build.Unticketed, as the program that stored the revision decided it.
ALTER TABLE build_revisions ADD IF NOT EXISTS unticketed boolean NOT NULL DEFAULT false;

-- The names that a live instance's game reports. They are not player ids.
CREATE TABLE IF NOT EXISTS unticketed_names (
    instance_id uuid NOT NULL REFERENCES game_server_instances ON DELETE CASCADE,
    name        text NOT NULL,
    since       timestamptz NOT NULL,
    PRIMARY KEY (instance_id, name)
);

-- The saves that a live instance sent in vain, each with the revision that stood then.
CREATE TABLE IF NOT EXISTS refused_saves (
    instance_id uuid NOT NULL REFERENCES game_server_instances ON DELETE CASCADE,
    proxy_id    uuid NOT NULL,
    scope       text NOT NULL,
    key         text NOT NULL,
    persona     text NOT NULL,
    revision    bigint NOT NULL,
    reason      text NOT NULL,
    PRIMARY KEY (instance_id, scope, key, persona)
);

-- Those that have not been written since.
CREATE OR REPLACE VIEW lost_saves AS
SELECT r.* FROM refused_saves r WHERE NOT EXISTS (
    SELECT FROM saves s
    WHERE (s.proxy_id, s.scope, s.key, s.persona) = (r.proxy_id, r.scope, r.key, r.persona) AND s.revision > r.revision);

-- What `players` means, wherever it is counted. An instance's end closes its visits and clears unticketed.
CREATE OR REPLACE VIEW instance_players AS
SELECT i.id, i.proxy_id, i.container_id, i.ended_at,
       (i.unticketed + (SELECT count(*) FROM visits v WHERE v.instance_id = i.id AND v.closed_at IS NULL))::integer AS players
FROM game_server_instances i;

-- The profiles whose players bring no ticket: by their build's newest revision, or by the one that it falls back to.
-- It is a function, which keeps its plan: as a view it would be planned again for each read of a proxy.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION unticketed_profiles() RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT f.name FROM build_revisions r JOIN builds b ON b.name = r.build JOIN profiles f ON f.build = b.name
        WHERE r.unticketed AND r.revision IN (
            b.revision, (SELECT max(e.revision) FROM build_revisions e
                WHERE e.build = b.name AND e.proven_at IS NOT NULL)));
END $$;
-- +goose StatementEnd

CREATE OR REPLACE VIEW proxy_views AS
SELECT p.id, p.code, p.name, p.description, p.profile, p.mode,
       coalesce(nullif(p.map, ''), (SELECT f.map FROM profiles f WHERE f.name = p.profile))::text AS map,
       p.region, p.owner, p.public, (p.password_hash <> '')::boolean AS has_password, p.closed, p.always_on,
       p.ends_with_collection, p.ends_with_any_instance, p.data, p.max_players, p.created_at, p.ended_at,
       (CASE WHEN p.ended_at IS NOT NULL THEN 'ended' ELSE coalesce(c.state, 'sleeping') END)::text AS state,
       coalesce(o.players, 0)::integer AS players, c.id AS collection_id, p.allow_list,
       (p.profile = ANY ((SELECT unticketed_profiles())::text[]))::boolean AS unticketed
FROM game_server_proxies p
LEFT JOIN game_server_collections c ON c.proxy_id = p.id AND c.state <> 'archived'
LEFT JOIN occupancy o ON o.proxy_id = p.id;

CREATE OR REPLACE VIEW host_views AS
SELECT h.*,
       (SELECT count(*) FROM host_containers k WHERE k.host = h.name AND k.exit = '' AND NOT k.stopped)::integer AS containers,
       (SELECT coalesce(sum(i.players), 0) FROM host_containers k JOIN instance_players i ON i.container_id = k.id
        WHERE k.host = h.name AND NOT k.stopped AND i.ended_at IS NULL)::integer AS players
FROM hosts h;

-- +goose StatementBegin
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
BEGIN
    outcome := CASE WHEN world IS NULL THEN 'over' ELSE 'ok' END;
    IF outcome <> 'ok' THEN RETURN; END IF;
    DELETE FROM refused_saves WHERE instance_id = _instance AND ((scope, key, persona) = (_scope, _key, played_as)
        OR (scope, key, persona) NOT IN (SELECT scope, key, persona FROM lost_saves WHERE instance_id = _instance));
    IF (SELECT count(*) FROM refused_saves WHERE instance_id = _instance) >= _most THEN
        SELECT '', '', '', format('more than %s saves were refused; %s', _most, _reason)
        INTO _scope, _key, played_as, _reason;
    END IF;
    INSERT INTO refused_saves VALUES (_instance, world, _scope, _key, played_as, coalesce((
        SELECT revision FROM saves WHERE (proxy_id, scope, key, persona) = (world, _scope, _key, played_as)), 0),
            _reason)
    ON CONFLICT DO NOTHING;
END $$;

-- The rest replaces earlier functions: admissions count the players without tickets, and an end says `saved`.

-- _listed is the game's roster: a closed visit fills a seat while it is listed.
-- An open visit elsewhere is closed only if it is _evicted, whose game has had its time to save.
CREATE OR REPLACE FUNCTION admit(_instance uuid, _link integer, _era integer, _player text, _persona text, _ticket bytea,
                                 _revision bigint, _listed text[], _evicted bigint, _now timestamptz,
                                 OUT outcome text, OUT visit bigint, OUT elsewhere uuid, OUT saved bytea, OUT place text)
LANGUAGE plpgsql AS $$
DECLARE
    i record;
    p record;
    last record;
BEGIN
    SELECT proxy_id, zone, kind, state, link, ended_at, max_players - unticketed AS seats INTO i
    FROM game_server_instances WHERE id = _instance;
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
                                 UNION SELECT unnest(_listed)) seated WHERE player <> _player) >= i.seats THEN
        outcome := 'full';
    ELSIF last.open AND last.number <> _evicted THEN
        outcome := 'elsewhere';
        visit := last.number;
        elsewhere := last.instance_id;
    ELSIF p.max_players > 0 THEN
        IF (SELECT sum(players) FROM instance_players WHERE proxy_id = i.proxy_id AND ended_at IS NULL)
           - (last.open IS TRUE)::integer >= p.max_players THEN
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

-- An instance's roster is _listed[_firsts[n]:_lasts[n]].
CREATE OR REPLACE FUNCTION admit_all(_proxies uuid[], _instances uuid[], _links integer[], _eras integer[], _players text[], _personas text[], _tickets bytea[],
                                     _revisions bigint[], _firsts integer[], _lasts integer[], _listed text[], _times timestamptz[])
RETURNS TABLE (nth integer, outcome text, visit bigint, elsewhere uuid, saved bytea, place text) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    done integer[] := '{}';
BEGIN
    outcome := 'ok';
    FOR nth, visit, saved, place IN
        -- The areas with room for all who ask, whoever of them gets in.
        WITH roomy AS MATERIALIZED (
            SELECT g.asking, i.id, i.proxy_id, i.zone, p.access_revision
            FROM (SELECT r.id, r.link, r.first, r.last, array_agg(r.n::integer) AS asking
                  FROM unnest(_instances, _links, _firsts, _lasts) WITH ORDINALITY r(id, link, first, last, n) GROUP BY 1, 2, 3, 4) g,
            LATERAL (SELECT id, proxy_id, zone, kind, state, link, ended_at, max_players - unticketed AS seats
                     FROM game_server_instances WHERE id = g.id LIMIT 1) i,
            LATERAL (SELECT access_revision, max_players FROM game_server_proxies WHERE id = i.proxy_id LIMIT 1) p
            WHERE fence(i.ended_at, i.link, g.link) = 'ok' AND i.state = 'ready' AND i.kind = 'area'
              AND cardinality(g.asking) + (SELECT count(*) FROM (SELECT player FROM visits WHERE instance_id = g.id AND closed_at IS NULL
                                                                 UNION SELECT unnest(_listed[g.first:g.last])) seated) <= i.seats
              AND (p.max_players = 0 OR cardinality(array_positions(_proxies, i.proxy_id)) + (
                   SELECT sum(o.players) FROM instance_players o WHERE o.proxy_id = i.proxy_id AND o.ended_at IS NULL) <= p.max_players)
        ), plain AS MATERIALIZED (
            SELECT n, i.id, i.proxy_id, i.zone, _players[n] AS player, coalesce(last.number, 0) + 1 AS number
            FROM roomy i CROSS JOIN unnest(i.asking) n
            LEFT JOIN LATERAL (SELECT number, closed_at FROM visits WHERE player = _players[n] AND proxy_id = i.proxy_id ORDER BY number DESC LIMIT 1) last ON true
            WHERE (last.number IS NULL OR last.closed_at IS NOT NULL) AND _revisions[n] >= i.access_revision
              AND (SELECT true FROM visits WHERE ticket = _tickets[n] LIMIT 1) IS NULL
              AND (SELECT true FROM access_rules WHERE proxy_id = i.proxy_id AND rule = 'ban' AND player = _players[n]) IS NULL
        ), opened AS (
            INSERT INTO visits SELECT player, proxy_id, number, id, _personas[n], _tickets[n], _times[n] FROM plain
        ), forgotten AS (
            DELETE FROM visits v USING plain a WHERE a.number > 100 AND (v.player, v.proxy_id, v.number) = (a.player, a.proxy_id, a.number - 100)
        ), placed AS (
            INSERT INTO saves AS s (proxy_id, scope, key, persona, revision, era, area, instance_id)
            SELECT proxy_id, 'player', player, _personas[n], 0, _eras[n], zone, id FROM plain
            ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET era = excluded.era, area = excluded.area, instance_id = excluded.instance_id
            RETURNING s.proxy_id, s.key, s.data, s.positions ->> s.area AS position
        ), returning_players AS MATERIALIZED (
            SELECT * FROM placed WHERE data IS NOT NULL OR position IS NOT NULL
        )
        SELECT a.n, a.number, s.data, s.position FROM plain a LEFT JOIN returning_players s ON s.key = a.player AND s.proxy_id = a.proxy_id
    LOOP
        done := done || nth;
        RETURN NEXT;
    END LOOP;

    IF cardinality(done) = cardinality(_players) THEN RETURN; END IF;
    FOR n IN 1..cardinality(_players) LOOP
        CONTINUE WHEN n = ANY (done);
        RETURN QUERY SELECT n, a.* FROM admit(_instances[n], _links[n], _eras[n], _players[n], _personas[n], _tickets[n],
                                              _revisions[n], _listed[_firsts[n]:_lasts[n]], 0, _times[n]) a;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION record_webhook_event() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    event   text := TG_ARGV[0] || '.' || NEW.state;
    wanting text[] := ARRAY(SELECT w.name FROM webhooks w WHERE event = ANY (w.types));
    detail  jsonb;
BEGIN
    IF wanting = '{}' THEN
        RETURN NULL;
    ELSIF TG_ARGV[0] = 'collection' THEN
        detail := jsonb_build_object('collection_id', NEW.id);
    ELSE
        detail := jsonb_build_object('collection_id', NEW.collection_id, 'instance_id', NEW.id,
            'container_id', NEW.container_id,
            'zone', NEW.zone, 'shard', NEW.shard, 'kind', NEW.kind, 'map', NEW.map, 'connection', NEW.connection);
    END IF;
    detail := detail || jsonb_build_object('state', NEW.state, 'reason', NEW.reason, 'proxy_id', NEW.proxy_id,
        'proxy_code', (SELECT p.code FROM game_server_proxies p WHERE p.id = NEW.proxy_id));
    IF NEW.state IN ('archived', 'stopped', 'failed') THEN
        detail := detail || jsonb_build_object('saved', NEW.unsaved = '', 'unsaved_reason', NEW.unsaved);
    END IF;
    INSERT INTO webhook_events (webhook, type, data) SELECT unnest(wanting), event, detail;
    RETURN NULL;
END $$;
-- +goose StatementEnd
