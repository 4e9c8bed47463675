-- name: NamesPut :exec
INSERT INTO player_names AS n SELECT unnest(@players::text[]), unnest(@names::text[]) ORDER BY 1
ON CONFLICT (player) DO UPDATE SET name = excluded.name WHERE n.name <> excluded.name;

-- name: NamesOf :many
SELECT * FROM player_names WHERE player = ANY (@players::text[]);

-- name: PlayersWhere :many
SELECT v.player, i.proxy_id, p.name, i.collection_id, i.id AS instance_id, i.zone, i.shard, v.persona, v.number,
    v.opened_at
FROM (SELECT t.player, t.instance_id, t.persona, t.number, t.opened_at FROM visits t
      WHERE t.player = ANY (@players::text[]) AND t.closed_at IS NULL
      UNION ALL
      SELECT c.player, c.instance_id, '', c.number, c.opened_at
      FROM unticketed_joins j JOIN open_connections c ON c.proxy_id = j.proxy_id AND c.player = j.player AND c.visit
      WHERE j.player = ANY (@players::text[])) v
JOIN game_server_instances i ON i.id = v.instance_id
JOIN game_server_proxies p ON p.id = i.proxy_id
ORDER BY v.opened_at DESC, v.number DESC;

-- The rest erases a player, in this order, since a deleted save becomes a past and a retired one. Saves have no index
-- by player, so each world is looked in.

-- name: EraseSaves :exec
DELETE FROM saves
WHERE proxy_id = ANY (ARRAY(SELECT id FROM game_server_proxies)) AND scope = 'player' AND key = @player;

-- name: EraseEarlierSaves :exec
WITH worlds AS MATERIALIZED (SELECT ARRAY(SELECT id FROM game_server_proxies) AS ids),
past AS (
    DELETE FROM past_saves s
    WHERE s.proxy_id = ANY ((SELECT ids FROM worlds)::uuid[]) AND s.scope = 'player' AND s.key = @player
), refused AS (DELETE FROM refused_saves f WHERE f.scope = 'player' AND f.key = @player)
DELETE FROM retired_saves r
WHERE r.proxy_id = ANY ((SELECT ids FROM worlds)::uuid[]) AND r.scope = 'player' AND r.key = @player;

-- name: EraseRecords :exec
-- Bans stay, or erasure would lift them.
WITH names AS (DELETE FROM player_names n WHERE n.player = @player),
visited AS (DELETE FROM visits v WHERE v.player = @player AND v.closed_at IS NOT NULL),
joined AS (DELETE FROM unticketed_joins j WHERE j.player = @player),
granted AS (DELETE FROM grants g WHERE g.player = @player),
quota AS (DELETE FROM player_quotas q WHERE q.player = @player),
kicks AS (DELETE FROM party_kicks k WHERE k.player = @player),
asks AS (DELETE FROM party_asks a WHERE a.asker = @player),
allowed AS (DELETE FROM access_rules r WHERE r.rule = 'allow' AND r.player = @player RETURNING r.proxy_id)
UPDATE game_server_proxies p
SET owner = CASE WHEN p.owner = @player AND p.ended_at IS NOT NULL THEN '' ELSE p.owner END,
    co_owners = array_remove(p.co_owners, @player), revision = p.revision + 1
WHERE p.id = ANY (ARRAY(SELECT proxy_id FROM allowed)) OR p.owner = @player AND p.owner <> ''
   OR p.co_owners <> '{}' AND p.co_owners @> ARRAY[@player::text];

-- name: EraseFromAudit :exec
UPDATE audit_log SET actor = CASE WHEN actor = @player AND role = 'player' THEN '(erased)' ELSE actor END,
    detail = CASE WHEN detail ->> 'player' = @player THEN '{"player": "(erased)"}' ELSE detail END
WHERE actor = @player AND role = 'player' OR detail ->> 'player' = @player;
