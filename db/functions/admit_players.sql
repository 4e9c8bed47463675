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
