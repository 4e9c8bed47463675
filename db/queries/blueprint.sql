-- name: BlueprintGet :one
SELECT revision, rules FROM blueprint;

-- name: BlueprintPut :one
UPDATE blueprint SET revision = revision + 1, rules = @rules RETURNING revision;
