-- +goose Up

CREATE TABLE player_names (
    player text PRIMARY KEY,
    name text NOT NULL
);

-- The last join of each player to a world whose game takes no tickets, and so opens no visits.
CREATE TABLE unticketed_joins (
    player text NOT NULL,
    proxy_id uuid NOT NULL REFERENCES game_server_proxies ON DELETE CASCADE,
    at timestamptz NOT NULL,
    PRIMARY KEY (player, proxy_id)
);
CREATE INDEX unticketed_joins_of_proxy ON unticketed_joins (proxy_id, at);

-- settings has only what was chosen. The profile has the defaults.
ALTER TABLE game_server_proxies
    ADD COLUMN co_owners text[] NOT NULL DEFAULT '{}',
    ADD COLUMN settings jsonb NOT NULL DEFAULT '{}';

-- Of one proxy, by its id, or of one profile, or with both empty of the installation.
CREATE TABLE maintenance (
    proxy text NOT NULL,
    profile text NOT NULL,
    message text NOT NULL,
    since timestamptz NOT NULL,
    PRIMARY KEY (proxy, profile)
);

-- What a service has set for one player, in place of the configured limits. 0 leaves a limit as it is configured.
CREATE TABLE player_quotas (
    player text PRIMARY KEY,
    worlds integer NOT NULL,
    awake_worlds integer NOT NULL,
    stored_bytes bigint NOT NULL
);

-- When a world last passed its owner's quota to wake. It counts from then, before it has a collection.
CREATE TABLE wakes (
    proxy_id uuid PRIMARY KEY REFERENCES game_server_proxies ON DELETE CASCADE,
    at timestamptz NOT NULL
);

-- The last warning of a scheduled restart that a replica has sent.
CREATE TABLE restart_warnings (
    profile text PRIMARY KEY,
    at timestamptz NOT NULL
);

-- A copy shares the chunks of its original, which may since have been deleted.
CREATE TABLE copies (
    proxy_id uuid PRIMARY KEY REFERENCES game_server_proxies ON DELETE CASCADE,
    chunk_owner uuid NOT NULL
);

-- A kept snapshot is an archived collection with a name and an era below 0. Its saves are past saves of that era alone.
ALTER TABLE game_server_collections ADD COLUMN name text NOT NULL DEFAULT '';
-- The role of the caller who archived it, whose own words the reason then is.
ALTER TABLE game_server_collections ADD COLUMN stopped_by text NOT NULL DEFAULT '';

-- Each version of each save, with the eras in which it holds.
CREATE VIEW all_saves AS
SELECT proxy_id, scope, key, persona, era, 2147483647 AS until_era, data, area, positions, blob_id FROM saves
UNION ALL SELECT proxy_id, scope, key, persona, era, until_era, data, area, positions, blob_id FROM past_saves;

-- +goose StatementBegin
-- Empty for a player who has none.
CREATE OR REPLACE FUNCTION player_name(_player text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT name FROM player_names WHERE player = _player), '')
$$;
-- +goose StatementEnd

-- +goose StatementBegin
-- The message of the narrowest maintenance that covers a proxy, or an empty one.
CREATE OR REPLACE FUNCTION maintenance_of(_proxy text, _profile text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT message FROM maintenance
        WHERE (proxy, profile) IN ((_proxy, ''), ('', _profile), ('', ''))
        ORDER BY proxy DESC, profile DESC LIMIT 1), '')
$$;
-- +goose StatementEnd

-- +goose StatementBegin
-- The id under which a proxy's chunks are stored: its own, or that of the world which it is a copy of.
CREATE OR REPLACE FUNCTION chunk_owner(_proxy uuid) RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT chunk_owner FROM copies WHERE proxy_id = _proxy), _proxy)
$$;
-- +goose StatementEnd

-- +goose StatementBegin
-- What some proxies' saves take with their history. Chunks count as they are compressed, and once however many of the
-- proxies share them.
CREATE OR REPLACE FUNCTION stored_bytes(_proxies uuid[]) RETURNS bigint LANGUAGE sql STABLE AS $$
    WITH kept AS (
        SELECT octet_length(data) AS size, blob_id FROM saves WHERE proxy_id = ANY (_proxies)
        UNION ALL SELECT octet_length(data), blob_id FROM past_saves WHERE proxy_id = ANY (_proxies)
    )
    SELECT (SELECT coalesce(sum(size), 0) FROM kept)
        + (SELECT coalesce(sum(size), 0) FROM blobs WHERE id IN (SELECT blob_id FROM kept) AND proxy_id IS NULL)
        + (SELECT coalesce(sum(octet_length(data)), 0) FROM chunks
           WHERE proxy_id = ANY (ARRAY(SELECT chunk_owner(id) FROM unnest(_proxies) id)) AND hash IS NOT NULL)
$$;
-- +goose StatementEnd

-- +goose StatementBegin
-- Spends tickets and opens visits, under lock_batch's locks. Each array has one element for each request, and no
-- player is in two. A request's roster is _listed[first:last]: a closed visit fills a seat while its game lists it.
-- An open visit elsewhere is closed only if it is the _evicted one, whose game has had its time to save.
CREATE OR REPLACE FUNCTION admit_players(
    _instances uuid[], _links integer[], _eras integer[], _players text[], _personas text[], _tickets bytea[],
    _revisions bigint[], _evicted bigint[], _arrivals text[], _firsts integer[], _lasts integer[], _listed text[],
    _times timestamptz[])
RETURNS TABLE (nth integer, outcome text, visit bigint, elsewhere uuid, saved bytea, place text) LANGUAGE plpgsql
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
            END AS refusal
        FROM games g CROSS JOIN unnest(g.requests) n
        LEFT JOIN LATERAL (
            SELECT number, instance_id, closed_at FROM visits WHERE player = _players[n] AND proxy_id = g.proxy_id
            ORDER BY number DESC LIMIT 1) last ON true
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
            ELSE 'ok'
        END;
        IF outcome <> 'ok' THEN
            nth := r.n;
            visit := CASE WHEN outcome = 'elsewhere' THEN r.last_visit END;
            elsewhere := CASE WHEN outcome = 'elsewhere' THEN r.playing_in END;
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
        admitted := admitted || ROW(r.n, r.proxy_id, r.area, r.last_visit + 1, r.playing_in)::admission;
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
        FROM unnest(admitted) WHERE area IS NOT NULL
        ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE
        SET era = excluded.era, area = excluded.area, instance_id = excluded.instance_id,
            positions = s.positions || excluded.positions
    )
    -- This sees the saves as they were before the statement.
    SELECT a.n, 'ok', a.number, a.evicted_from, s.data, s.positions ->> a.area
    FROM unnest(admitted) a LEFT JOIN LATERAL (
        SELECT data, positions FROM saves
        WHERE proxy_id = a.proxy_id AND scope = 'player' AND key = _players[a.n] AND persona = _personas[a.n] LIMIT 1
    ) s ON true;
END $$;
-- +goose StatementEnd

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
       maintenance_of(p.id::text, p.profile)::text AS maintenance
FROM game_server_proxies p
LEFT JOIN game_server_collections c ON c.proxy_id = p.id AND c.state <> 'archived'
LEFT JOIN occupancy o ON o.proxy_id = p.id
LEFT JOIN addresses a ON a.proxy_id = p.id AND p.ended_at IS NULL;
