package hosts_test

import (
	"context"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

func TestABurstWaitsForTheLockOnOneConnection(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	s.puppet("a", protocol.Hello{})
	const burst = 40 // more than the pool has connections
	var starts, begun sync.WaitGroup
	tx, err := s.sql.Begin(t.Context())
	require.NoError(t, err)
	require.NoError(t, postgres.Lock(t.Context(), db.New(tx), "hosts", "placement"))
	begun.Add(burst)
	for range burst {
		starts.Go(func() {
			begun.Done()
			_, err := s.try("")
			assert.NoError(t, err)
		})
	}
	begun.Wait()
	waiting := func() (n int) {
		require.NoError(t, tx.QueryRow(t.Context(), `SELECT count(*) FROM pg_locks
			WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&n))
		return n
	}
	s.eventually(func(t *assert.CollectT) { require.Positive(t, waiting()) })
	_, err = s.pool.Backend.Store.HostGet(t.Context(), "a")
	require.NoError(t, err, "the pool serves others")
	require.Equal(t, 1, waiting())

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = s.Start(gone, uuid.NewString(), game, providers.Assignment{})
	require.ErrorIs(t, err, context.Canceled)

	require.NoError(t, tx.Rollback(t.Context()))
	starts.Wait()
	list, err := s.List(t.Context())
	require.NoError(t, err)
	require.Len(t, list, burst)
}

func TestAStartGivesTheDatabasesError(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	_, err := s.sql.Exec(t.Context(), "ALTER TABLE host_containers RENAME TO elsewhere")
	require.NoError(t, err)
	s.refused("", providers.ErrNoCapacity, `"host_containers" does not exist`)
}
