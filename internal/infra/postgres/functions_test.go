package postgres_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

// Each file is run over the migrated schema, which must leave its function as it was.
func TestTheFunctionFilesMatchTheMigratedSchema(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), stores.Migrated(t))
	require.NoError(t, err)
	defer conn.Close(t.Context())

	definitions := func() map[string]string {
		var byFile map[string]string
		require.NoError(t, conn.QueryRow(t.Context(), `
			SELECT json_object_agg(proname || '.sql', text) FROM (
				SELECT proname, string_agg(pg_get_functiondef(p.oid), '' ORDER BY p.oid) AS text FROM pg_proc p
				WHERE pronamespace = current_schema()::regnamespace
				  AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = p.oid AND deptype = 'e')
				GROUP BY proname) f`).Scan(&byFile))
		return byFile
	}
	migrated := definitions()

	folder := os.DirFS("../../../db/functions")
	files, err := fs.Glob(folder, "*.sql")
	require.NoError(t, err)
	for _, file := range files {
		text, err := fs.ReadFile(folder, file)
		require.NoError(t, err)
		_, err = conn.Exec(t.Context(), string(text))
		require.NoError(t, err, file)
	}

	for file, definition := range definitions() {
		assert.Contains(t, files, file, "db/functions needs a file for each function")
		assert.Equal(t, definition, migrated[file], "db/functions/%s differs from what the migrations make", file)
	}
}

func TestNoQueryIsCompiled(t *testing.T) {
	ctx, url := t.Context(), stores.Migrated(t)
	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `ALTER DATABASE `+pgx.Identifier{conn.Config().Database}.Sanitize()+` SET jit = on;
		CREATE OR REPLACE FUNCTION maintenance_of(_proxy text, _profile text) RETURNS text LANGUAGE sql
		RETURN current_setting('jit')`)
	require.NoError(t, err)
	s, err := postgres.Open(ctx, url, &clock.Clock{})
	require.NoError(t, err)
	defer s.Close()
	check := func(q *db.Queries) error {
		jit, err := q.MaintenanceOf(ctx, "")
		assert.Equal(t, "off", jit)
		return err
	}
	require.NoError(t, errors.Join(s.Tx(ctx, check), s.LongChange(ctx, check)))
	pooled, err := postgres.Pooled(ctx, conn.PgConn())
	require.NoError(t, err)
	if !pooled {
		require.NoError(t, errors.Join(check(s.Queries), check(s.Reader)))
	}
}
