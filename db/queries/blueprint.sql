-- name: BlueprintGet :one
SELECT revision, rules FROM blueprint;

-- name: BlueprintPut :one
UPDATE blueprint SET revision = revision + 1, rules = @rules RETURNING revision;

-- name: BlueprintHosts :many
-- Each host, with the players of each build that it runs.
SELECT h.name, h.region, (
    SELECT coalesce(jsonb_object_agg(n.build, n.players), '{}') FROM (
        SELECT k.build, sum(i.players) AS players
          FROM host_containers k JOIN instance_players i ON i.container_id = k.id
        WHERE k.host = h.name AND i.ended_at IS NULL GROUP BY k.build) n)::jsonb AS players
FROM hosts h WHERE h.mode <> 'revoked' ORDER BY h.name;
