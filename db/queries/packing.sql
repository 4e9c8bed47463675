-- name: ContainersTakeNoMore :exec
UPDATE game_server_containers SET spoiled = true WHERE id = ANY (@ids::uuid[]) AND state <> 'gone';

-- name: InstancesAssign :many
-- Takes the container's further instances that have not linked, unless a link that is still up has taken them.
UPDATE game_server_instances i SET carrier = @carrier::uuid, carrier_link = @link
FROM game_server_containers k
WHERE k.id = @container_id AND k.state = 'running' AND i.id IN (
    SELECT f.id FROM game_server_instances f
    WHERE f.container_id = @container_id AND f.further AND f.link = 0 AND f.state = 'starting' AND NOT EXISTS (
        SELECT FROM game_server_instances c WHERE c.id = f.carrier AND c.link = f.carrier_link AND c.linked)
    FOR NO KEY UPDATE SKIP LOCKED)
RETURNING i.id, i.map, i.slot, k.ports, k.mapped;
