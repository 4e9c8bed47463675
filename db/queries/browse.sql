-- name: Browse :many
-- A page of the browser, in one snapshot, so that a world whose count changes meanwhile is listed once.
-- The statement is planned for its values, which leaves only the filters that are given and the branches of one order.
WITH matching AS NOT MATERIALIZED (
    SELECT p.id, p.created_at, fold_name(p.name) COLLATE "C" AS folded_name
    FROM game_server_proxies p
    WHERE (@private::boolean OR p.public)
      AND (@ended::boolean OR p.ended_at IS NULL)
      AND (@owner::text = '' OR p.owner = @owner OR p.co_owners <> '{}' AND p.co_owners @> ARRAY[@owner])
      AND (@visitor::text = '' OR p.id = ANY (ARRAY(
          SELECT t.proxy_id FROM visits t WHERE t.player = @visitor
          UNION SELECT j.proxy_id FROM unticketed_joins j WHERE j.player = @visitor)))
      AND (sqlc.narg(settings)::jsonb IS NULL
          OR (sqlc.narg(settings) -> p.profile -> 'defaults' || p.settings)
            @> (sqlc.narg(settings) -> p.profile -> 'wanted'))
      -- This follows from the filter above, and has an index.
      AND (sqlc.narg(chosen)::jsonb IS NULL OR p.settings <> '{}' AND p.settings @> sqlc.narg(chosen))
      AND (@profile::text = '' OR p.profile = @profile)
      AND (@realm::text = '' OR p.profile = ANY (ARRAY(SELECT f.name FROM profiles f WHERE f.spec ->> 'realm' = @realm)))
      AND (@mode::text = '' OR p.mode = @mode)
      AND (@region::text = '' OR p.region = @region)
      AND CASE sqlc.narg(has_password)::boolean
          WHEN true THEN p.password_hash <> ''
          WHEN false THEN p.password_hash = ''
          ELSE true END
      AND (@search::text = ''
          OR name_parts(p.name) @@ name_search(@search, true)
             AND strpos(fold_name(p.name) COLLATE "C", fold_name(@search)) > 0)
      AND CASE @state::text
          WHEN '' THEN true
          WHEN 'ended' THEN @ended AND p.ended_at IS NOT NULL
          WHEN 'sleeping' THEN p.ended_at IS NULL AND NOT EXISTS (
              SELECT FROM game_server_collections c WHERE c.proxy_id = p.id AND c.state <> 'archived')
          ELSE p.ended_at IS NULL AND p.id = ANY (ARRAY(
              SELECT c.proxy_id FROM game_server_collections c WHERE c.state <> 'archived' AND c.state = @state))
          END
      AND (sqlc.narg(has_room)::boolean IS NULL OR sqlc.narg(has_room) <> (p.closed OR EXISTS (
          SELECT FROM occupancy o JOIN proxy_views v ON v.id = o.proxy_id
          WHERE o.proxy_id = p.id AND o.players >= v.capacity)))
), occupied AS (
    SELECT o.players, m.created_at, m.folded_name, m.id
    FROM occupancy o JOIN matching m ON m.id = o.proxy_id
    WHERE sqlc.narg(after_id)::uuid IS NULL OR (o.players, o.proxy_id) < (@after_players::integer, sqlc.narg(after_id))
    ORDER BY o.players DESC, o.proxy_id DESC LIMIT @most::integer
), by_age AS (
    SELECT 0 AS players, m.created_at, m.folded_name, m.id FROM matching m
    WHERE (@sort::text <> 'players' OR NOT EXISTS (SELECT FROM occupancy o WHERE o.proxy_id = m.id))
      AND (sqlc.narg(after_id) IS NULL OR @sort = 'players' AND @after_players > 0
           OR (m.created_at, m.id) < (@after_created_at::timestamptz, sqlc.narg(after_id)))
    ORDER BY m.created_at DESC, m.id DESC LIMIT @most
), by_name AS (
    SELECT 0 AS players, m.created_at, m.folded_name, m.id FROM matching m
    WHERE sqlc.narg(after_id) IS NULL OR (m.folded_name, m.id) > (fold_name(@after_name::text), sqlc.narg(after_id))
    ORDER BY m.folded_name, m.id LIMIT @most
), page AS (
    -- By players, the occupied come first, from their small table, and then the rest by age.
    SELECT * FROM occupied WHERE @sort = 'players'
    UNION ALL SELECT * FROM by_age WHERE @sort <> 'name'
    UNION ALL SELECT * FROM by_name WHERE @sort = 'name'
)
SELECT v.* FROM page JOIN proxy_views v USING (id)
ORDER BY page.players DESC,
    CASE WHEN @sort::text = 'name' THEN page.folded_name END, CASE WHEN @sort = 'name' THEN page.id END,
    CASE WHEN page.players = 0 THEN page.created_at END DESC, page.id DESC
LIMIT @most;
