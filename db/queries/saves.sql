-- name: SaveGet :one
SELECT revision, data FROM saves WHERE proxy_id = @proxy_id AND scope = @scope AND key = @key AND persona = @persona;

-- name: LastArea :one
SELECT area, instance_id FROM saves WHERE proxy_id = @proxy_id AND scope = 'player' AND key = @player AND persona = @persona;
