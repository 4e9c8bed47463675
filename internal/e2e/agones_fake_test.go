package e2e_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers/agones"
	"github.com/worldtree/worldtree/providers/agones/agonestest"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const fleetWorlds = `
builds:
  - {name: demo, image: "example/demo:1", sdk: agones, ports: {game: 7777/tcp}}
profiles:
  - {name: plain, build: demo, zones: [{name: main, max_players: 4}]}
proxies:
  - {code: one, name: One, profile: plain}
  - {code: two, name: Two, profile: plain}
  - {code: three, name: Three, profile: plain}
  - {code: four, name: Four, profile: plain}
`

// fakeCluster links a game from each server that is claimed.
func fakeCluster(t *testing.T, name string) (*agonestest.Cluster, reconcile.Provider) {
	cluster := agonestest.New(t, func(ctx context.Context, values map[string]string) {
		a := wire.Assignment{URL: values[wire.KeyURL], Token: values[wire.KeyToken], InstanceID: values[wire.KeyInstance], Map: values[wire.KeyMap]}
		finish := func(s *game.Server, _ wire.Drain) { _ = s.Done(ctx, "") }
		if server, err := game.Connect(ctx, a, game.Options{OnDrain: finish}); err == nil {
			defer server.Close()
			server.Ready()
			<-ctx.Done()
		}
	})
	p, err := agones.New(agones.Options{Installation: "test", Kubeconfig: cluster.Kubeconfig})
	require.NoError(t, err)
	return cluster, reconcile.Provider{Name: name, Provider: p}
}

func TestAnEmptyFleetQueuesPlayersAndALostReplyIsAdopted(t *testing.T) {
	t.Parallel()
	cluster, p := fakeCluster(t, "eu")
	cluster.Set(agonestest.Faults{Booting: true})
	w := worldtest.New(t, fleetWorlds, worldtest.Providers(p))
	require.Contains(t, w.AwaitNoCapacity("ada", "one"), "has no ready server")
	cluster.Set(agonestest.Faults{})
	w.Seat("ada", "one")

	cluster.Set(agonestest.Faults{LostReplies: 1})
	w.Seat("bob", "two")
	claimed := cluster.Servers("Allocated")
	require.Len(t, claimed, 2)
	require.Equal(t, 2, w.Count(`SELECT count(*) FROM game_server_containers`))
	for _, server := range claimed {
		w.Eventually("the server to be on record", func() bool {
			return w.Count(`SELECT count(*) FROM game_server_containers WHERE state = 'running' AND provider_id = $1`, server.Name()) == 1
		})
	}
}

func TestAFullDeniedOrUnreachableClusterSpillsToTheNext(t *testing.T) {
	t.Parallel()
	first, eu := fakeCluster(t, "eu")
	second, us := fakeCluster(t, "us")
	w := worldtest.New(t, fleetWorlds, worldtest.Providers(eu, us))
	w.Eventually("a spare", func() bool { return len(first.Servers("Ready")) == 1 })
	first.Set(agonestest.Faults{Booting: true})
	w.Seat("ada", "one")
	w.Seat("bob", "two")
	require.Len(t, first.Servers("Allocated"), 1)
	require.Len(t, second.Servers("Allocated"), 1)

	first.Set(agonestest.Faults{Denied: []string{"create gameserverallocations"}})
	w.Seat("cy", "three")
	require.Len(t, second.Servers("Allocated"), 2)

	// Otherwise the end of the test would try to stop the games of a cluster that is away.
	defer w.Stop()
	first.Disconnect()
	w.Seat("dee", "four")
	require.Len(t, second.Servers("Allocated"), 3)
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM game_server_containers WHERE state = 'running' AND provider = 'eu'`))
}

func TestARejectedTemplateIsExplainedToStaffAlone(t *testing.T) {
	t.Parallel()
	cluster, p := fakeCluster(t, "eu")
	cluster.Set(agonestest.Faults{Reject: "spec.ports: Duplicate value"})
	w := worldtest.New(t, fleetWorlds, worldtest.Providers(p))
	require.NotContains(t, w.AwaitReason("ada", "one", wire.ReasonStartFailed).Detail, "Duplicate value")
	require.NotZero(t, w.Count(`SELECT count(*) FROM game_server_instances WHERE reason LIKE '%Duplicate value; correct the build%'`))
	w.Eventually("the API server's reason in the log", func() bool { return strings.Contains(w.Log(), "Duplicate value") })
}
