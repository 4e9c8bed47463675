package backend_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestADelayIsKnownToEveryReplica(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "")
	here, there := w.Server.Backend.Delays, w.AddReplica().Server.Backend.Delays
	require.Zero(t, there.Last("game"))
	began := w.Clock.Now()
	w.Eventually("the other replica to hear", func() bool {
		here.Note("game")
		return !there.Last("game").IsZero()
	})
	require.WithinRange(t, there.Last("game"), began.Add(-time.Second), w.Clock.Now().Add(time.Second))
	require.Zero(t, there.Last("another game"))
}

func TestHealthFollowsEachStoreAndLogsAnOutageOnce(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "", worldtest.Relayed())
	health := w.Server.Backend.Health
	for store, relay := range map[string]*stores.Wire{"PostgreSQL": w.DatabaseWire, "Redis": w.RedisWire} {
		before, err := health.UpSince()
		require.NoError(t, err)
		relay.Cut()
		w.Eventually(store+" to be missed", func() bool { _, err = health.UpSince(); return err != nil })
		require.Equal(t, wire.Unavailable, world.CodeOf(err))
		require.ErrorContains(t, err, store)
		require.Positive(t, health.Outage())

		relay.Restore()
		var since time.Time
		w.Eventually(store+" to be back", func() bool { since, err = health.UpSince(); return err == nil })
		require.True(t, since.After(before), "the time without a store is not counted as up")
		require.Zero(t, health.Outage())
	}
	w.Eventually("both returns to be logged", func() bool { return strings.Count(w.Log(), "the stores are back") == 2 })
}

func TestAChangeThatFailsLeavesNoAuditEntryAndNoWork(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	b, id, failure := w.Server.Backend, w.Proxy("home").ID, errors.New("no")
	change := func(action string, result error) error {
		return b.Agenda.Change(t.Context(), id, func(q *db.Queries) error {
			return errors.Join(b.Audit.Record(t.Context(), q, auth.Caller{ID: "ada", Role: auth.Player}, action, id, nil), result)
		})
	}
	require.ErrorIs(t, change("test.failed", failure), failure)
	require.Zero(t, w.Count("SELECT count(*) FROM agenda"))
	require.NoError(t, change("test.made", nil))
	require.Equal(t, 1, w.Count("SELECT count(*) FROM audit_log WHERE action LIKE 'test.%'"))
	require.Equal(t, 1, w.Count("SELECT count(*) FROM audit_log WHERE action = 'test.made' AND actor = 'ada' AND proxy_id = $1", id))
}
