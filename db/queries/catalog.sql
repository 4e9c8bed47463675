-- name: BuildList :many
SELECT r.* FROM builds b JOIN build_revisions r ON r.build = b.name AND r.revision = b.revision ORDER BY b.name;

-- name: BuildGet :one
SELECT * FROM build_revisions WHERE build = @build AND revision = @revision;

-- name: BuildRevise :exec
WITH b AS (
    INSERT INTO builds (name, revision) VALUES (@name, 1)
    ON CONFLICT (name) DO UPDATE SET revision = builds.revision + 1, serving = builds.revision + 1
    RETURNING name, revision
)
INSERT INTO build_revisions (build, revision, spec, unticketed, created_at)
SELECT b.name, b.revision, @spec, @unticketed, @now FROM b;

-- name: ProfileList :many
SELECT * FROM profiles ORDER BY name;

-- name: ProfileGet :one
SELECT spec FROM profiles WHERE name = @name;

-- name: ProfilePut :exec
INSERT INTO profiles (name, build, map, seats, spec) VALUES (@name, @build, @map, @seats, @spec)
ON CONFLICT (name) DO UPDATE SET build = @build, map = @map, seats = @seats, spec = @spec;

-- name: ProfilesShown :many
SELECT f.spec, (f.name = ANY ((SELECT unticketed_profiles())::text[]))::boolean AS unticketed,
    (r.spec -> 'wrap' -> 'folder' IS NOT NULL)::boolean AS folder
FROM profiles f JOIN builds b ON b.name = f.build JOIN build_revisions r ON r.build = b.name AND r.revision = b.serving
ORDER BY f.name;
