-- name: BuildsServing :many
SELECT r.* FROM builds b JOIN build_revisions r ON r.build = b.name AND r.revision = b.serving ORDER BY b.name;

-- name: BuildAmend :exec
UPDATE build_revisions r SET spec = @spec FROM builds b
WHERE b.name = @name AND r.build = b.name AND r.revision = b.revision;

-- name: BuildRetry :execrows
WITH b AS (UPDATE builds SET serving = builds.revision
    WHERE name = @name AND serving <> builds.revision RETURNING name, serving)
UPDATE build_revisions r SET failures = 0, failure = '', created_at = @now
FROM b WHERE r.build = b.name AND r.revision = b.serving;

-- name: BuildRecordFailure :one
UPDATE build_revisions SET failures = failures + @failures, failure = @failure
WHERE build = @build AND revision = @revision AND proven_at IS NULL RETURNING failures;

-- name: BuildStall :execrows
UPDATE builds b SET serving = (SELECT max(r.revision) FROM build_revisions r
    WHERE r.build = b.name AND r.proven_at IS NOT NULL)
WHERE b.name = @name AND b.serving = @revision;

-- name: InstancesRetire :exec
UPDATE game_server_instances SET retired = true WHERE id = ANY (@ids::uuid[]) AND ended_at IS NULL;
