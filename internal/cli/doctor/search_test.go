package doctor_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestSearchWithoutItsIndexIsAWarning(t *testing.T) {
	o := options(t, "process")
	o.DatabaseURL = stores.Migrated(t)
	conn := connect(t, o.DatabaseURL)
	_, err := conn.Exec(t.Context(), "DROP EXTENSION IF EXISTS pg_trgm") // which fails if anything uses it
	require.NoError(t, err)
	require.Contains(t, examine(t, o), "search: has its index")
	_, err = conn.Exec(t.Context(), "DROP INDEX proxies_by_folded_part")
	require.NoError(t, err)
	require.Contains(t, examine(t, o), "warning search: reads every proxy")
}
