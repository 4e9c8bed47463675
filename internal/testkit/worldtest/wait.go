package worldtest

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Timeout is how long anything is waited for. It is generous, for loaded machines.
const Timeout = 30 * time.Second

// Eventually polls until the condition holds. It calls that on the test's goroutine, so require works in it.
func (w *World) Eventually(what string, condition func() bool) {
	w.t.Helper()
	w.Within(Timeout, what, condition)
}

// Within is Eventually for what may take longer than Timeout.
func (w *World) Within(timeout time.Duration, what string, condition func() bool) {
	w.t.Helper()
	deadline := time.Now().Add(timeout)
	for pause := 2 * time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Count runs a query whose answer is one number.
func (w *World) Count(query string, args ...any) (n int) {
	w.t.Helper()
	require.NoError(w.t, w.DB.QueryRow(w.t.Context(), query, args...).Scan(&n))
	return n
}

// Settle has the loop look at every proxy that is awake, and returns when it has nothing left to do for now.
func (w *World) Settle() {
	w.t.Helper()
	b := w.running()[0].Server.Backend
	require.NoError(w.t, b.Store.AgendaEnqueueAll(w.t.Context()))
	w.Eventually("the loop to settle", func() bool {
		b.Bus.Local(bus.Hint{Kind: bus.Due})
		return w.Count(`SELECT (SELECT count(*) FROM agenda WHERE due_at <= $1 OR leased_until > now()) +
			(SELECT count(*) FROM game_server_containers
				WHERE state = 'requested' AND retry_at IS NULL)`, w.Clock.Now()) == 0
	})
}

// Advance moves the clock, and lets the loop settle before and after. The clock also flows by itself.
func (w *World) Advance(d time.Duration) {
	w.t.Helper()
	w.Settle()
	w.Clock.Advance(d)
	for _, g := range w.Games() { // as the heartbeats of that time would have renewed its offer
		w.running()[0].Server.Backend.Bus.Notify(bus.Instance, g.Assignment.InstanceID)
	}
	w.Settle()
}

// Proxy reads a proxy, by id or code, as an admin.
func (w *World) Proxy(proxy string) wire.Proxy {
	w.t.Helper()
	p, err := w.Admin().Proxy(w.t.Context(), proxy)
	require.NoError(w.t, err)
	return p
}

// AwaitProxy waits for a proxy to be in a state.
func (w *World) AwaitProxy(proxy string, state wire.State) (p wire.Proxy) {
	w.t.Helper()
	w.Eventually(proxy+" to be "+string(state), func() bool { p = w.Proxy(proxy); return p.State == state })
	return p
}

// AwaitPlayers waits for the browser to count so many players in a proxy.
func (w *World) AwaitPlayers(proxy string, players int) {
	w.t.Helper()
	w.Eventually("the player count of "+proxy, func() bool { return w.Proxy(proxy).Players == players })
}

// AwaitInstance waits for an instance to be in a state.
func (w *World) AwaitInstance(id string, state wire.State) (i wire.Instance) {
	w.t.Helper()
	w.Eventually("an instance to be "+string(state), func() bool {
		var err error
		i, err = w.Admin().Instance(w.t.Context(), id)
		require.NoError(w.t, err)
		return i.State == state
	})
	return i
}

// History lists a proxy's collections, newest first.
func (w *World) History(proxy string) []wire.Collection {
	w.t.Helper()
	all, err := client.Collect(w.Admin().History(w.t.Context(), proxy), 0)
	require.NoError(w.t, err)
	return all
}

// AwaitNoContainers waits until every container is gone, for the provider and for the database.
func (w *World) AwaitNoContainers() {
	w.t.Helper()
	w.Eventually("every container to go", func() bool {
		listed, err := w.Memory.List(w.t.Context())
		require.NoError(w.t, err)
		return len(listed)+w.Count(`SELECT count(*) FROM game_server_containers WHERE state <> 'gone'`) == 0
	})
}

// Archive asks for a proxy's live collection to be archived, and does not wait.
func (w *World) Archive(proxy string) {
	w.t.Helper()
	_, err := w.Admin().Archive(w.t.Context(), *w.Proxy(proxy).CollectionID, wire.Stop{Reason: "test"}, 0)
	require.NoError(w.t, err)
}
