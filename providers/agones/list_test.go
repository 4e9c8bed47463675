package agones_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	fake "github.com/worldtree/worldtree/providers/agones/agonestest"
)

func (b *bench) tracked(known ...providers.Container) []providers.Container {
	var names []string
	for _, c := range known {
		names = append(names, c.ProviderID)
	}
	listed, err := b.p.Tracked(b.Context(), names)
	require.NoError(b, err)
	return listed
}

func (b *bench) reads() int { return b.Count("list gameservers") + b.Count("get gameservers") }

func TestListIsPagedAndTrackedAsksNothing(t *testing.T) {
	b := newBench(t)
	for i := range 1001 {
		b.Put(fake.GameServers, fmt.Sprintf(`{"apiVersion": "agones.dev/v1", "kind": "GameServer", "metadata": {"name": "s-%04d",
			"labels": {"agones.dev/fleet": "studio", "worldtree/claimed-by": "ours"}}, "status": {"state": "Allocated"}}`, i))
	}
	all := b.list()
	require.Len(t, all, 1001)
	require.Equal(t, 3, b.reads())

	b.watch()
	require.ElementsMatch(t, all, b.tracked(all...))
	require.Equal(t, 3, b.reads())
}

func TestALateWatchHidesNoKnownContainer(t *testing.T) {
	b := newBench(t)
	b.watch()
	b.Set(fake.Faults{SlowWatch: true})
	running, crashed := b.mustStart(), b.mustStart()
	b.Crash(crashed.ProviderID)
	require.Empty(t, b.tracked())
	require.Equal(t, []providers.Container{running}, b.tracked(running, crashed))
	require.Equal(t, 2, b.Count("get gameservers"))

	var many []providers.Container
	for range 30 {
		many = append(many, b.mustStart())
	}
	require.Len(t, b.tracked(many...), 31)
	require.Equal(t, 3, b.reads(), "one list stands in for many lookups")
}

func TestTrackedListsWhileTheWatchDoesNotWork(t *testing.T) {
	b := newBench(t)
	c := b.mustStart()
	require.Equal(t, []providers.Container{c}, b.tracked(), "before Watch")
	b.watch()
	b.Disconnect()
	b.await("an error", func() bool { _, err := b.p.Tracked(t.Context(), nil); return err != nil })
}

func TestAnEndIsTrackedUntilStopAndSaysWhoseFaultItWas(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*bench)
		lost  bool
	}{
		"a crash":         {func(*bench) {}, false},
		"a node has gone": {func(b *bench) { b.Delete(fake.Nodes, fake.FirstNode) }, true},
		"an eviction":     {func(b *bench) { b.Cordon(fake.FirstNode, true) }, true},
		"a node is down": {func(b *bench) {
			b.Put(fake.Nodes, `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "`+fake.FirstNode+`"},
				"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			game := b.mustStart()
			c.spoil(b)
			b.watch()
			b.await("the nodes", b.p.HasListedNodes)
			b.Crash(game.ProviderID)
			b.await("the deletion", func() bool { return len(b.tracked(game)) == 1 && b.tracked(game)[0].Exit != "" })
			ended := b.tracked(game)[0]
			require.Contains(t, ended.Exit, "Unhealthy")
			require.Equal(t, c.lost, ended.Lost)
			require.NoError(t, b.p.Stop(t.Context(), game.ProviderID, 0))
			require.Empty(t, b.tracked(game))
		})
	}
}
