-- +goose Up

-- proxy_id and visit name a character's newest visit, so it cannot have two. saved_by is the service that saved it, if
-- no game did.
CREATE TABLE characters (
    id uuid PRIMARY KEY,
    realm text NOT NULL,
    player text NOT NULL,
    name text NOT NULL,
    created_at timestamptz NOT NULL,
    played_at timestamptz,
    proxy_id uuid,
    visit bigint NOT NULL DEFAULT 0,
    previous_proxy_id uuid,
    revision bigint NOT NULL DEFAULT 0,
    data bytea,
    summary bytea,
    saved_at timestamptz,
    saved_in uuid,
    saved_by text NOT NULL DEFAULT ''
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX one_character_per_name ON characters ((fold_name(name) COLLATE "C"), realm);
CREATE INDEX characters_by_player ON characters (player);

-- A character's last area, shard and positions in one world.
CREATE TABLE character_places (
    character_id uuid NOT NULL REFERENCES characters ON DELETE CASCADE,
    proxy_id uuid NOT NULL REFERENCES game_server_proxies ON DELETE CASCADE,
    area text NOT NULL,
    instance_id uuid,
    positions jsonb NOT NULL,
    PRIMARY KEY (character_id, proxy_id)
) WITH (fillfactor = 80);
CREATE INDEX character_places_by_proxy ON character_places (proxy_id);

CREATE TABLE character_versions (
    character_id uuid NOT NULL REFERENCES characters ON DELETE CASCADE,
    revision bigint NOT NULL,
    data bytea,
    summary bytea,
    saved_at timestamptz NOT NULL,
    saved_in uuid,
    saved_by text NOT NULL,
    replaced_at timestamptz NOT NULL,
    PRIMARY KEY (character_id, revision)
);
CREATE INDEX character_versions_by_age ON character_versions (replaced_at);

-- instance_id is where the character is online, if it is.
CREATE VIEW character_views AS
SELECT c.id, c.realm, c.player, c.name, c.created_at, c.played_at, c.proxy_id, c.visit, c.revision, c.summary,
       v.instance_id
FROM characters c
LEFT JOIN visits v ON v.player = c.player AND v.proxy_id = c.proxy_id AND v.number = c.visit AND v.closed_at IS NULL;

-- A character's save as it stands, and as it was.
CREATE VIEW character_saves AS
SELECT id AS character_id, revision, data, summary, saved_at, saved_in, saved_by FROM characters
UNION ALL SELECT character_id, revision, data, summary, saved_at, saved_in, saved_by FROM character_versions;

-- The latest commits of each live instance.
CREATE TABLE commits (
    instance_id uuid NOT NULL REFERENCES game_server_instances ON DELETE CASCADE,
    number bigint NOT NULL,
    digest bytea NOT NULL,
    revisions bigint[] NOT NULL,
    PRIMARY KEY (instance_id, number)
);
CREATE UNIQUE INDEX commits_by_digest ON commits (digest);

ALTER TABLE refused_saves ADD COLUMN character_id uuid;

CREATE OR REPLACE VIEW lost_saves AS
SELECT r.instance_id, r.proxy_id, r.scope, r.key, r.persona, r.revision, r.reason FROM refused_saves r
WHERE CASE WHEN r.character_id IS NULL
    THEN NOT EXISTS (SELECT FROM saves s WHERE s.proxy_id = r.proxy_id AND s.scope = r.scope AND s.key = r.key
                     AND s.persona = r.persona AND s.revision > r.revision)
    ELSE NOT EXISTS (SELECT FROM characters c WHERE c.id = r.character_id AND c.revision > r.revision) END;

CREATE OR REPLACE VIEW proxy_views AS
SELECT p.id, p.code, p.name, p.description, p.profile, p.mode,
       coalesce(nullif(p.map, ''), (SELECT f.map FROM profiles f WHERE f.name = p.profile))::text AS map,
       p.region, p.owner, p.public, (p.password_hash <> '')::boolean AS has_password, p.closed, p.always_on,
       p.ends_with_collection, p.ends_with_any_instance, p.data, p.max_players, p.created_at, p.ended_at,
       (CASE WHEN p.ended_at IS NOT NULL THEN 'ended' ELSE coalesce(c.state, 'sleeping') END)::text AS state,
       coalesce(o.players, 0)::integer AS players, c.id AS collection_id, p.allow_list,
       (p.profile = ANY ((SELECT unticketed_profiles())::text[]))::boolean AS unticketed,
       least(nullif(p.max_players, 0), (SELECT f.seats FROM profiles f WHERE f.name = p.profile))::integer AS capacity,
       coalesce(a.protocol, '')::text AS gateway_protocol, coalesce(a.port, 0)::integer AS gateway_port,
       player_name(p.owner)::text AS owner_name, p.co_owners, p.settings,
       (SELECT f.spec -> 'settings' FROM profiles f WHERE f.name = p.profile)::jsonb AS offered_settings,
       maintenance_of(p.id::text, p.profile)::text AS maintenance,
       coalesce((SELECT f.spec ->> 'realm' FROM profiles f WHERE f.name = p.profile), '')::text AS realm
FROM game_server_proxies p
LEFT JOIN game_server_collections c ON c.proxy_id = p.id AND c.state <> 'archived'
LEFT JOIN occupancy o ON o.proxy_id = p.id
LEFT JOIN addresses a ON a.proxy_id = p.id AND p.ended_at IS NULL;

-- The new parameters have defaults, so earlier programs call these functions as they did.
DROP FUNCTION admit_players(uuid[], integer[], integer[], text[], text[], bytea[], bigint[], bigint[], text[],
    integer[], integer[], text[], timestamptz[]);
DROP FUNCTION save_players(uuid[], integer[], integer[], text[], bigint[], bytea[], text[], timestamptz[]);
DROP FUNCTION replace_save(uuid, integer, text, text, bigint, bytea, uuid);
DROP FUNCTION save_revision(uuid, text, text);
DROP TYPE admission;
CREATE TYPE admission AS (n integer, proxy_id uuid, area text, number bigint, evicted_from uuid, character_id uuid);

-- +goose StatementBegin
-- A player's character with a name, or with none the one that they played last.
CREATE OR REPLACE FUNCTION character_of(_realm text, _player text, _name text)
RETURNS SETOF character_views LANGUAGE sql STABLE AS $$
    SELECT * FROM character_views c
    WHERE _realm <> '' AND c.player = _player AND c.realm = _realm
      AND (_name = '' OR c.name = _name OR fold_name(c.name) = fold_name(_name))
    ORDER BY c.played_at DESC NULLS LAST, c.created_at, c.id LIMIT 1
$$;
-- +goose StatementEnd

-- +goose StatementBegin
-- Keeps the save that is replaced. Of those before the last 20, only the last of each quarter of an hour stays.
CREATE OR REPLACE FUNCTION keep_character_version() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO character_versions
    VALUES (OLD.id, OLD.revision, OLD.data, OLD.summary, OLD.saved_at, OLD.saved_in, OLD.saved_by, NEW.saved_at);
    DELETE FROM character_versions WHERE character_id = OLD.id AND revision = OLD.revision - 20
        AND date_bin('15 minutes', saved_at, 'epoch') = date_bin('15 minutes', replaced_at, 'epoch');
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- The revision of a save, or 0 if there is none.
CREATE OR REPLACE FUNCTION save_revision(_proxy uuid, _scope text, _key text, _persona text DEFAULT '')
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT revision FROM saves
        WHERE proxy_id = _proxy AND scope = _scope AND key = _key AND persona = _persona), 0);
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- Replaces a save with JSON or with a blob, if it is still at _revision, and returns its new revision.
-- Otherwise it returns null. The caller holds the save's lock.
CREATE OR REPLACE FUNCTION replace_save(
    _proxy uuid, _era integer, _scope text, _key text, _revision bigint, _data bytea, _blob uuid,
    _persona text DEFAULT '')
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    latest bigint;
BEGIN
    IF save_revision(_proxy, _scope, _key, _persona) <> _revision THEN RETURN NULL; END IF;
    INSERT INTO saves AS s (proxy_id, scope, key, persona, revision, era, data, blob_id)
    VALUES (_proxy, _scope, _key, _persona, 1, _era, _data, _blob)
    ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE
    SET revision = s.revision + 1, era = _era, data = _data, blob_id = _blob
    RETURNING s.revision INTO latest;
    RETURN latest;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- Spends tickets and opens visits, under lock_batch's locks. Each array has one element for each request, and no
-- player is in two. A request's roster is _listed[first:last]: a closed visit fills a seat while its game lists it.
-- An open visit elsewhere is closed only if it is the _evicted one, whose game has had its time to save.
-- In a realm the same goes for the character's visit to another world, which is _away_visits in _away_instances.
CREATE OR REPLACE FUNCTION admit_players(
    _instances uuid[], _links integer[], _eras integer[], _players text[], _personas text[], _tickets bytea[],
    _revisions bigint[], _evicted bigint[], _arrivals text[], _firsts integer[], _lasts integer[], _listed text[],
    _times timestamptz[], _realms text[] DEFAULT NULL, _away_instances uuid[] DEFAULT NULL,
    _away_visits bigint[] DEFAULT NULL)
RETURNS TABLE (nth integer, outcome text, visit bigint, elsewhere uuid, saved bytea, place text,
    played_as uuid, played_name text, came_from uuid) LANGUAGE plpgsql
-- These keep to one plan, of lookups by index, however small the tables were when it was made.
SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    r record;
    -- The requests come sorted by world and instance. These count the seats that earlier ones have taken in each.
    this_world uuid;
    this_instance uuid;
    new_in_world integer;
    new_in_instance integer;
    admitted admission[] := '{}';
BEGIN
    FOR r IN
        WITH games AS MATERIALIZED (
            SELECT g.requests, g.id, i.proxy_id, i.state, i.claim, i.seats, i.area,
                fence(i.ended_at, i.link, g.link) AS fenced, p.access_revision, p.allow_list, p.owners, p.cap,
                ARRAY(SELECT player FROM visits WHERE instance_id = g.id AND closed_at IS NULL
                      UNION SELECT unnest(_listed[g.first:g.last])) AS seated,
                CASE WHEN p.cap > 0 THEN (
                    SELECT sum(o.players) FROM instance_players o WHERE o.proxy_id = i.proxy_id AND o.ended_at IS NULL
                ) END AS population
            FROM (SELECT id, link, first, last, array_agg(n::integer) AS requests
                  FROM unnest(_instances, _links, _firsts, _lasts) WITH ORDINALITY a(id, link, first, last, n)
                  GROUP BY 1, 2, 3, 4) g
            LEFT JOIN LATERAL (
                SELECT proxy_id, state, claim, link, ended_at, max_players - unticketed AS seats,
                    CASE WHEN kind = 'area' THEN zone END AS area
                FROM game_server_instances WHERE id = g.id LIMIT 1) i ON true
            LEFT JOIN LATERAL (
                SELECT access_revision, allow_list, co_owners || owner AS owners, max_players AS cap
                FROM game_server_proxies WHERE id = i.proxy_id LIMIT 1) p ON true
        )
        SELECT n, g.id, g.proxy_id, g.area, coalesce(last.number, 0) AS last_visit,
            CASE WHEN last.closed_at IS NULL THEN last.instance_id END AS playing_in,
            c.id AS character_id, c.name AS character_name, c.proxy_id AS away_world, c.visit AS away_visit,
            CASE WHEN c.proxy_id <> g.proxy_id THEN c.instance_id END AS away_in,
            (_players[n] = ANY (g.seated))::integer AS own_seat,
            g.seats - cardinality(g.seated) AS free_in_instance, g.cap - g.population AS free_in_world,
            CASE
                WHEN g.fenced <> 'ok' THEN g.fenced
                WHEN g.state <> 'ready' THEN 'stopping'
                WHEN (SELECT true FROM visits WHERE ticket = _tickets[n] LIMIT 1) THEN 'spent'
                WHEN _revisions[n] < g.access_revision OR (
                    SELECT true FROM access_rules WHERE proxy_id = g.proxy_id AND rule = 'ban' AND player = _players[n]
                ) THEN 'revoked'
                -- A travel has the highest revision: the allow list does not strand those who are inside.
                WHEN g.allow_list AND _players[n] <> ALL (g.owners) AND _revisions[n] < 9223372036854775807 AND (
                    SELECT true FROM access_rules
                    WHERE proxy_id = g.proxy_id AND rule = 'allow' AND player = _players[n]
                ) IS NULL THEN 'revoked'
                WHEN g.claim <> '' AND (
                    SELECT true FROM party_kicks WHERE player = _players[n] AND 'party:' || party_id = g.claim
                ) THEN 'kicked'
                WHEN _realms[n] <> '' AND c.id IS NULL THEN 'no_character'
            END AS refusal
        FROM games g CROSS JOIN unnest(g.requests) n
        LEFT JOIN LATERAL (
            SELECT number, instance_id, closed_at FROM visits WHERE player = _players[n] AND proxy_id = g.proxy_id
            ORDER BY number DESC LIMIT 1) last ON true
        LEFT JOIN LATERAL character_of(_realms[n], _players[n], _personas[n]) c ON true
        ORDER BY g.proxy_id, g.id, n
    LOOP
        IF r.id IS DISTINCT FROM this_instance THEN
            this_instance := r.id;
            new_in_instance := 0;
            IF r.proxy_id IS DISTINCT FROM this_world THEN
                this_world := r.proxy_id;
                new_in_world := 0;
            END IF;
        END IF;
        outcome := CASE
            WHEN r.refusal IS NOT NULL THEN r.refusal
            WHEN new_in_instance >= r.free_in_instance + r.own_seat THEN 'full'
            WHEN r.playing_in IS NOT NULL AND r.last_visit <> _evicted[r.n] THEN 'elsewhere'
            WHEN new_in_world >= r.free_in_world + (r.playing_in IS NOT NULL)::integer THEN 'full'
            WHEN r.away_in IS NOT NULL
                AND (r.away_in, r.away_visit) IS DISTINCT FROM (_away_instances[r.n], _away_visits[r.n]) THEN 'away'
            ELSE 'ok'
        END;
        IF outcome <> 'ok' THEN
            nth := r.n;
            visit := CASE outcome WHEN 'elsewhere' THEN r.last_visit WHEN 'away' THEN r.away_visit END;
            elsewhere := CASE outcome WHEN 'elsewhere' THEN r.playing_in WHEN 'away' THEN r.away_in END;
            RETURN NEXT;
            CONTINUE;
        END IF;

        new_in_instance := new_in_instance + 1 - r.own_seat;
        IF r.playing_in IS NULL THEN
            new_in_world := new_in_world + 1;
        ELSE
            UPDATE visits SET closed_at = _times[r.n]
            WHERE player = _players[r.n] AND proxy_id = r.proxy_id AND number = r.last_visit;
        END IF;
        IF r.away_in IS NOT NULL THEN
            UPDATE visits SET closed_at = _times[r.n]
            WHERE player = _players[r.n] AND proxy_id = r.away_world AND number = r.away_visit AND closed_at IS NULL;
        END IF;
        IF r.character_id IS NOT NULL THEN
            UPDATE characters SET proxy_id = r.proxy_id, visit = r.last_visit + 1, played_at = _times[r.n],
                previous_proxy_id = CASE WHEN proxy_id = r.proxy_id THEN previous_proxy_id ELSE proxy_id END
            WHERE id = r.character_id;
            _personas[r.n] := r.character_name;
        END IF;
        admitted := admitted
            || ROW(r.n, r.proxy_id, r.area, r.last_visit + 1, r.playing_in, r.character_id)::admission;
    END LOOP;

    RETURN QUERY
    WITH opened AS (
        INSERT INTO visits (player, proxy_id, number, instance_id, persona, ticket, opened_at)
        SELECT _players[n], proxy_id, number, _instances[n], _personas[n], _tickets[n], _times[n] FROM unnest(admitted)
    ), forgotten AS (
        DELETE FROM visits v USING unnest(admitted) a
        WHERE a.number > 100 AND (v.player, v.proxy_id, v.number) = (_players[a.n], a.proxy_id, a.number - 100)
    ), placed AS (
        -- An area becomes the player's last, and a travel's arrival point their position in it.
        INSERT INTO saves AS s (proxy_id, scope, key, persona, revision, era, area, instance_id, positions)
        SELECT proxy_id, 'player', _players[n], _personas[n], 0, _eras[n], area, _instances[n],
            CASE WHEN _arrivals[n] = '' THEN '{}' ELSE jsonb_build_object(area, _arrivals[n]) END
        FROM unnest(admitted) WHERE area IS NOT NULL AND character_id IS NULL
        ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE
        SET era = excluded.era, area = excluded.area, instance_id = excluded.instance_id,
            positions = s.positions || excluded.positions
    ), placed_characters AS (
        INSERT INTO character_places AS p
        SELECT character_id, proxy_id, area, _instances[n],
            CASE WHEN _arrivals[n] = '' THEN '{}' ELSE jsonb_build_object(area, _arrivals[n]) END
        FROM unnest(admitted) WHERE area IS NOT NULL AND character_id IS NOT NULL
        ON CONFLICT (character_id, proxy_id) DO UPDATE
        SET area = excluded.area, instance_id = excluded.instance_id, positions = p.positions || excluded.positions
    )
    -- This sees the saves as they were before the statement.
    SELECT a.n, 'ok', a.number, a.evicted_from, s.data, s.positions ->> a.area, a.character_id, s.name, s.previous
    FROM unnest(admitted) a LEFT JOIN LATERAL (
        SELECT data, positions, NULL AS name, NULL::uuid AS previous FROM saves
        WHERE a.character_id IS NULL
          AND proxy_id = a.proxy_id AND scope = 'player' AND key = _players[a.n] AND persona = _personas[a.n]
        UNION ALL
        SELECT c.data, (SELECT positions FROM character_places WHERE character_id = c.id AND proxy_id = a.proxy_id),
            c.name, c.previous_proxy_id
        FROM characters c WHERE c.id = a.character_id LIMIT 1
    ) s ON true;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- Saves the data and positions that are not null, and closes the visits that have a _closed_at, under lock_batch's
-- locks. Each array has one element for each request, and no player is in two. A leave that is sent again succeeds.
-- In a realm, what is saved is the character whose one visit this is.
CREATE OR REPLACE FUNCTION save_players(
    _instances uuid[], _links integer[], _eras integer[], _players text[], _visits bigint[],
    _data bytea[], _positions text[], _closed_at timestamptz[],
    _realms text[] DEFAULT NULL, _summaries bytea[] DEFAULT NULL, _now timestamptz DEFAULT NULL)
RETURNS TABLE (nth integer, outcome text, latest bigint) LANGUAGE plpgsql
-- These keep to one plan, of lookups by index, however small the tables were when it was made.
SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    WITH asked AS MATERIALIZED (
        SELECT r.n::integer, r.player, r.visit, i.proxy_id, v.persona, c.id AS character_id,
            _data[r.n] IS NOT NULL OR r.position IS NOT NULL OR c.id IS NOT NULL AND _summaries[r.n] IS NOT NULL
                AS writes,
            CASE WHEN r.position IS NOT NULL AND i.kind = 'area'
                THEN jsonb_build_object(i.zone, r.position) END AS moved,
            CASE
                WHEN fence(i.ended_at, i.link, r.link) <> 'ok' THEN fence(i.ended_at, i.link, r.link)
                WHEN v.instance_id = r.id AND v.closed_at IS NULL THEN 'open'
                WHEN v.instance_id = r.id AND _closed_at[r.n] IS NOT NULL
                    AND v.last_save = fingerprint(_data[r.n], r.position) THEN 'ok'
                ELSE 'stale'
            END AS verdict
        FROM unnest(_instances, _links, _players, _visits, _positions)
            WITH ORDINALITY r(id, link, player, visit, position, n)
        LEFT JOIN LATERAL (
            SELECT proxy_id, zone, kind, link, ended_at FROM game_server_instances WHERE id = r.id LIMIT 1) i ON true
        LEFT JOIN LATERAL (
            SELECT persona, instance_id, closed_at, last_save FROM visits
            WHERE player = r.player AND proxy_id = i.proxy_id AND number = r.visit LIMIT 1) v ON true
        LEFT JOIN LATERAL (
            SELECT id FROM characters
            WHERE _realms[r.n] <> '' AND player = r.player AND proxy_id = i.proxy_id AND visit = r.visit LIMIT 1
        ) c ON true
    ), updated AS (
        UPDATE saves s SET revision = s.revision + 1, era = _eras[a.n], data = coalesce(_data[a.n], s.data),
            positions = coalesce(s.positions || a.moved, s.positions)
        FROM asked a WHERE a.verdict = 'open' AND a.writes AND a.character_id IS NULL
            AND (s.proxy_id, s.scope, s.key, s.persona) = (a.proxy_id, 'player', a.player, a.persona)
        RETURNING a.n, s.revision
    ), played AS (
        UPDATE characters c SET revision = c.revision + 1, data = coalesce(_data[a.n], c.data),
            summary = coalesce(_summaries[a.n], c.summary), saved_at = _now, saved_in = a.proxy_id, saved_by = ''
        FROM asked a WHERE a.verdict = 'open' AND a.writes AND c.id = a.character_id
        RETURNING a.n, c.revision
    ), placed AS (
        UPDATE character_places p SET positions = p.positions || a.moved
        FROM asked a WHERE a.verdict = 'open' AND a.moved IS NOT NULL
            AND (p.character_id, p.proxy_id) = (a.character_id, a.proxy_id)
    ), unsaved AS (
        -- Only somebody who has been in no area has no row yet.
        SELECT * FROM asked a
        WHERE a.verdict = 'open' AND a.writes AND a.character_id IS NULL AND a.n NOT IN (SELECT n FROM updated)
    ), inserted AS (
        INSERT INTO saves (proxy_id, scope, key, persona, revision, era, data, positions)
        SELECT proxy_id, 'player', player, persona, 1, _eras[n], _data[n], coalesce(moved, '{}') FROM unsaved
        RETURNING proxy_id, key, revision
    ), closed AS (
        UPDATE visits v SET closed_at = _closed_at[a.n], last_save = fingerprint(_data[a.n], _positions[a.n])
        FROM asked a WHERE a.verdict = 'open' AND _closed_at[a.n] IS NOT NULL
            AND (v.player, v.proxy_id, v.number) = (a.player, a.proxy_id, a.visit)
    )
    SELECT n, 'ok', revision FROM updated
    UNION ALL SELECT n, 'ok', revision FROM played
    UNION ALL SELECT u.n, 'ok', i.revision FROM unsaved u
        JOIN inserted i ON (i.proxy_id, i.key) = (u.proxy_id, u.player)
    UNION ALL SELECT n, replace(a.verdict, 'open', 'ok'), 0 FROM asked a WHERE NOT (a.verdict = 'open' AND a.writes);
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
-- Writes all of some saves or none, under lock_batch's locks. Each array has one element for each save: a player's has
-- a visit, and any other a revision. After a refusal, part is the save at fault and revisions has the one that stands.
-- An instance's last 10,000 commits are remembered by their digests, so that one that is sent again changes nothing.
CREATE OR REPLACE FUNCTION commit_saves(
    _instance uuid, _link integer, _era integer, _realm text, _digest bytea, _scopes text[], _keys text[],
    _visits bigint[], _revisions bigint[], _data bytea[], _positions text[], _summaries bytea[], _now timestamptz,
    OUT outcome text, OUT part integer, OUT revisions bigint[])
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET jit = off SET enable_seqscan = off AS $$
DECLARE
    i record;
    parts integer[] := ARRAY[cardinality(_keys)];
BEGIN
    SELECT proxy_id, link, ended_at INTO i FROM game_server_instances WHERE id = _instance;
    outcome := fence(i.ended_at, i.link, _link);
    part := 0;
    IF outcome <> 'ok' THEN RETURN; END IF;
    SELECT c.revisions INTO revisions FROM commits c WHERE c.digest = _digest;
    IF FOUND THEN RETURN; END IF;

    FOR n IN 1..parts[1] LOOP
        IF _scopes[n] <> 'player' THEN
            revisions := ARRAY[save_revision(i.proxy_id, _scopes[n], _keys[n])];
            IF revisions[1] <> _revisions[n] THEN outcome := 'conflict'; END IF;
        ELSIF NOT EXISTS (SELECT FROM visits WHERE player = _keys[n] AND proxy_id = i.proxy_id AND number = _visits[n]
                          AND instance_id = _instance AND closed_at IS NULL) THEN
            outcome := 'stale';
        END IF;
        IF outcome <> 'ok' THEN
            part := n;
            RETURN;
        END IF;
    END LOOP;

    -- save_players passes over the parts that have no visit.
    revisions := ARRAY(
        SELECT CASE WHEN _scopes[nth] = 'player' THEN latest
            ELSE replace_save(i.proxy_id, _era, _scopes[nth], _keys[nth], _revisions[nth], _data[nth], NULL) END
        FROM save_players(array_fill(_instance, parts), array_fill(_link, parts), array_fill(_era, parts), _keys,
            _visits, _data, _positions, NULL, array_fill(_realm, parts), _summaries, _now)
        ORDER BY nth);
    WITH added AS (
        INSERT INTO commits
        SELECT _instance, coalesce(max(number), 0) + 1, _digest, commit_saves.revisions
        FROM commits WHERE instance_id = _instance RETURNING number
    )
    DELETE FROM commits WHERE instance_id = _instance AND number = (SELECT number FROM added) - 10000;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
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
-- +goose StatementEnd

-- +goose StatementBegin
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
-- +goose StatementEnd

-- +goose StatementBegin
-- Deletes about _most rows of an ended proxy, the proxy's own last, and says how many. Each 32 KiB of a save counts as
-- one more row. The saves' triggers fill past_saves and retired_saves, and hand the blobs to the collector.
-- With plain index scans only, a step reads no more than it deletes, whatever the statistics say.
CREATE OR REPLACE FUNCTION forget_proxy(_proxy uuid, _most integer) RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    part    record;
    deleted integer;
    total   integer := 0;
BEGIN
    FOR part IN SELECT * FROM (VALUES
        (1, 'visits', 'instance_id IN (SELECT id FROM game_server_instances WHERE proxy_id = $1)'),
        (2, 'game_server_instances', 'proxy_id = $1'),
        (3, 'game_server_containers', 'proxy_id = $1'),
        (4, 'game_server_collections', 'proxy_id = $1'),
        (5, 'saves', 'proxy_id = $1'),
        (6, 'past_saves', 'proxy_id = $1'),
        (7, 'retired_saves', 'proxy_id = $1'),
        (8, 'access_rules', 'proxy_id = $1'),
        (9, 'retention', 'proxy_id = $1'),
        (10, 'occupancy', 'proxy_id = $1'),
        (11, 'character_places', 'proxy_id = $1'),
        (12, 'game_server_proxies', 'id = $1')
    ) parts (turn, name, condition) ORDER BY turn LOOP
        IF part.name = 'retired_saves' THEN
            -- The visits that outlived their instances have no index by proxy.
            -- Their players are those of the retired saves.
            WITH retired AS (
                DELETE FROM retired_saves WHERE ctid = ANY (ARRAY(
                    SELECT ctid FROM retired_saves WHERE proxy_id = _proxy LIMIT _most - total))
                RETURNING scope, key
            ), markers AS (
                DELETE FROM visits WHERE proxy_id = _proxy
                  AND player = ANY (ARRAY(SELECT key FROM retired WHERE scope = 'player'))
            )
            SELECT count(*) INTO deleted FROM retired;
        ELSE
            EXECUTE format($delete$
                WITH picked AS MATERIALIZED (
                    SELECT ctid, weight FROM (
                        SELECT ctid, weight, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) - weight AS before
                        FROM (SELECT ctid, %3$s AS weight FROM %1$I WHERE %2$s LIMIT $2) found) weighed
                    WHERE before < $2
                ), dropped AS (DELETE FROM %1$I WHERE ctid = ANY (ARRAY(SELECT ctid FROM picked)))
                SELECT coalesce(sum(weight), 0) FROM picked $delete$,
                part.name, part.condition,
                CASE WHEN part.name IN ('saves', 'past_saves') THEN '1 + coalesce(length(data), 0) / 32768' ELSE '1' END)
            INTO deleted USING _proxy, _most - total;
        END IF;
        total := total + deleted;
        EXIT WHEN total >= _most;
    END LOOP;
    RETURN total;
END $$;
-- +goose StatementEnd

CREATE TRIGGER character_is_saved AFTER UPDATE ON characters FOR EACH ROW
WHEN (NEW.revision > OLD.revision AND OLD.revision > 0) EXECUTE FUNCTION keep_character_version();
