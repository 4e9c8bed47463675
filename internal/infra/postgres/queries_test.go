package postgres_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

// sqlc accepts some that PostgreSQL does not.
func TestEveryQueryCanBePrepared(t *testing.T) {
	t.Parallel()
	conn, err := pgx.Connect(t.Context(), stores.Direct(t, stores.Migrated(t)))
	require.NoError(t, err)
	defer conn.Close(t.Context())
	files, err := filepath.Glob("../../../db/*.sql.go")
	require.NoError(t, err)
	var code []byte
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		code = append(code, text...)
	}
	queries := regexp.MustCompile("`(-- name: (\\w+)[^`]*)`").FindAllStringSubmatch(string(code), -1)
	require.Greater(t, len(queries), 100)
	for _, query := range queries {
		_, err := conn.Prepare(t.Context(), "", query[1])
		assert.NoError(t, err, query[2])
	}
}
