-- name: AccessRuleList :many
SELECT player, player_name(player)::text AS name, reason, created_at FROM access_rules
WHERE proxy_id = @proxy_id AND rule = @rule AND player > @after ORDER BY player LIMIT @most::integer;

-- name: AccessRuleCountOthers :one
SELECT count(*)::integer FROM access_rules WHERE proxy_id = @proxy_id AND NOT (rule = @rule AND player = @player);

-- name: AccessRulePut :execrows
-- Affects no row if the rule stands as it is given.
INSERT INTO access_rules AS r (proxy_id, rule, player, reason, created_at)
VALUES (@proxy_id, @rule, @player, @reason, @created_at)
ON CONFLICT (proxy_id, rule, player) DO UPDATE SET reason = excluded.reason WHERE r.reason <> excluded.reason;

-- name: AccessRuleDelete :execrows
DELETE FROM access_rules WHERE proxy_id = @proxy_id AND rule = @rule AND player = @player;

-- name: ProxyRaiseRevision :one
UPDATE game_server_proxies SET revision = revision + 1 WHERE id = @id RETURNING *;

-- name: PlayersOn :many
-- Those who came with a ticket, and those whom the gateway let in by a grant.
SELECT DISTINCT ON (v.player) v.player, player_name(v.player)::text AS name, v.persona, v.number, v.opened_at,
    i.id AS instance_id, i.zone, i.shard
FROM game_server_instances i, LATERAL (
    SELECT t.player, t.persona, t.number, t.opened_at FROM visits t WHERE t.instance_id = i.id AND t.closed_at IS NULL
    UNION ALL
    SELECT c.player, '', c.number, c.opened_at FROM open_connections c WHERE c.instance_id = i.id AND c.visit) v
WHERE i.proxy_id = @proxy_id AND i.ended_at IS NULL AND v.player > @after::text
ORDER BY v.player, v.opened_at LIMIT @most::integer;

-- name: KickFindVisit :one
SELECT v.number, v.instance_id FROM visits v JOIN game_server_instances i ON i.id = v.instance_id AND i.ended_at IS NULL
WHERE v.proxy_id = @proxy_id AND v.player = @player AND v.closed_at IS NULL;

-- name: KickCloseVisit :execrows
UPDATE visits SET closed_at = @now::timestamptz
WHERE proxy_id = @proxy_id AND player = @player AND number = @number AND closed_at IS NULL;

-- name: AnnouncedLately :one
SELECT EXISTS (
    SELECT FROM (SELECT a.actor, a.action, a.detail FROM audit_log a
        WHERE a.proxy_id = @proxy_id::uuid ORDER BY a.id DESC LIMIT 1000) recent
    WHERE recent.action = 'proxy.announce' AND recent.actor = @actor::text AND recent.detail ->> 'key' = @key::text
);

-- name: RecentPlayers :many
-- Visits have no index by proxy, so only the last of the newest instances are read.
SELECT r.player, player_name(r.player)::text AS name, r.at::timestamptz AS at FROM (
    SELECT a.player, max(a.at) AS at FROM (
        SELECT v.player, coalesce(v.closed_at, v.opened_at) AS at
        FROM (SELECT n.id FROM game_server_instances n WHERE n.proxy_id = @proxy_id
              ORDER BY n.created_at DESC LIMIT 100) i,
        LATERAL (SELECT t.player, t.opened_at, t.closed_at FROM visits t WHERE t.instance_id = i.id
                 ORDER BY t.closed_at DESC LIMIT 1000) v
        UNION ALL
        (SELECT j.player, j.at FROM unticketed_joins j WHERE j.proxy_id = @proxy_id ORDER BY j.at DESC LIMIT 1000)) a
    GROUP BY a.player) r
WHERE (r.at, r.player) < (@before_at::timestamptz, @before_player::text)
ORDER BY r.at DESC, r.player DESC LIMIT @most::integer;

-- name: UnticketedJoinsPut :exec
INSERT INTO unticketed_joins SELECT player, @proxy_id::uuid, @now::timestamptz FROM unnest(@players::text[]) player
ORDER BY player ON CONFLICT (player, proxy_id) DO UPDATE SET at = excluded.at;

-- name: CoOwnersPut :one
-- A banned player who is made a co-owner must be able to enter.
WITH unbanned AS (
    DELETE FROM access_rules r WHERE r.proxy_id = @id AND r.rule = 'ban' AND r.player = ANY (@co_owners::text[])
)
UPDATE game_server_proxies p SET co_owners = @co_owners, revision = p.revision + 1 WHERE p.id = @id RETURNING p.*;
