package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { worldtest.Main(m) }

func TestAnIdleWorldIsArchivedAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	g, ada := w.Enter("ada", "home")
	w.Advance(time.Hour)
	require.Equal(t, wire.Running, w.Proxy("home").State, "a player keeps it awake")

	g.Leave(ada, "").Is("left")
	w.Advance(4 * time.Minute)
	require.Equal(t, wire.Running, w.Proxy("home").State)
	w.Advance(time.Minute)
	w.AwaitProxy("home", wire.Sleeping)
	require.Equal(t, "idle", w.History("home")[0].Reason)
	w.AwaitNoContainers()
	w.AwaitPlayers("home", 0)
	w.Eventually("an empty agenda", func() bool { return w.Count(`SELECT count(*) FROM agenda`) == 0 })

	keys := stores.Lifetimes(t, w.RedisURL, "*{"+w.Proxy("home").ID+"}")
	require.NotEmpty(t, keys, "the pattern finds the proxy's keys")
	for key, left := range keys {
		require.NotEqual(t, -time.Millisecond, left, "%s never expires", key)
	}
}

func TestAnAlwaysOnWorldRunsWithNobodyAndComesBack(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 4", "always_on: true"), worldtest.Auto())
	first := w.AwaitProxy("home", wire.Running)
	w.Advance(time.Hour)
	require.Equal(t, first.CollectionID, w.Proxy("home").CollectionID)

	w.NextGame().Kill()
	w.AwaitInstance(w.NextGame().Assignment.InstanceID, wire.Ready)
	require.Equal(t, first.CollectionID, w.Proxy("home").CollectionID)

	w.Archive("home")
	w.AwaitInstance(w.NextGame().Assignment.InstanceID, wire.Ready)
	require.Len(t, w.History("home"), 2)
}

func TestAProxyEndsAsItsFlagsSay(t *testing.T) {
	t.Parallel()
	for flag, end := range map[string]func(*testing.T, *worldtest.World){
		"ends_with_collection":   func(t *testing.T, w *worldtest.World) { w.Archive("home") },
		"ends_with_any_instance": func(_ *testing.T, w *worldtest.World) { w.NextGame().Kill() },
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, worldtest.Worlds("max_players: 4, min_shards: 2", flag+": true"), worldtest.Auto())
			w.Enter("ada", "home")
			w.Eventually("both shards", func() bool { return w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'ready'`) == 2 })
			end(t, w)
			w.AwaitProxy("home", wire.Ended)
			_, err := w.Player("bob").Join(t.Context(), "home", wire.Join{}, worldtest.Timeout)
			require.Equal(t, wire.ProxyEnded, client.CodeOf(err))
			w.AwaitNoContainers()
			w.Eventually("the archive", func() bool { return w.History("home")[0].State == wire.Archived })
			require.Len(t, w.Games(), 2)
		})
	}
}

func TestAClosedWorldKeepsItsPlayersAndTakesNoMore(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	g, ada := w.Enter("ada", "home")
	_, err := w.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Closed: new(true)})
	require.NoError(t, err)
	_, err = w.Player("bob").Join(t.Context(), "home", wire.Join{}, 0)
	require.Equal(t, wire.ProxyClosed, client.CodeOf(err))
	w.Advance(time.Hour)
	g.Leave(ada, "1").Is("left")

	_, err = w.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Closed: new(false)})
	require.NoError(t, err)
	require.Equal(t, g.Assignment.InstanceID, w.Seat("bob", "home").InstanceID)
}

func TestAFailedStartIsExplainedAndRetried(t *testing.T) {
	t.Parallel()
	for reason, fail := range map[string]func(*worldtest.World, *worldtest.Game){
		"exit status 3":     func(_ *worldtest.World, g *worldtest.Game) { g.Exit("exit status 3") },
		"done before it":    func(_ *worldtest.World, g *worldtest.Game) { g.Hello(); g.Done() },
		"did not link":      func(w *worldtest.World, _ *worldtest.Game) { w.Advance(3 * time.Minute) },
		"did not say ready": func(w *worldtest.World, g *worldtest.Game) { g.Hello(); w.Advance(3 * time.Minute) },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, strings.Replace(worldtest.Plain, "idle: 5m", "idle: 1h", 1))
			require.Equal(t, wire.ReasonStarting, w.Join("ada", "home").Reason)
			g := w.NextGame()
			fail(w, g)
			require.Contains(t, w.AwaitInstance(g.Assignment.InstanceID, wire.Failed).Reason, reason)
			g.AwaitStop()
			require.Equal(t, world.StartFailed, w.AwaitReason("ada", "home", wire.ReasonStartFailed).Detail)

			next := w.NextGame()
			next.Boot()
			next.Admit(w.Seat("ada", "home").Ticket)
		})
	}
}

func TestAJoinWaitsForCapacity(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	w.Memory.SetCapacity(0)
	require.Contains(t, w.AwaitNoCapacity("ada", "home"), "places are taken")
	w.Memory.SetCapacity(1)
	w.Enter("ada", "home")
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM game_server_containers`))
}
