package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers/agones/agonestest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAShardAndItsSparesLeaveACordonedNode(t *testing.T) {
	t.Parallel()
	cluster, p := fakeCluster(t, "eu")
	w := worldtest.New(t, `
builds:
  - {name: demo, image: "example/demo:1", sdk: agones, ports: {game: 7777/tcp}, warm: 2}
profiles:
  - {name: plain, build: demo, zones: [{name: main, max_players: 4, min_shards: 1, max_shards: 3}]}
proxies:
  - {code: one, name: One, profile: plain, always_on: true}
`, worldtest.Providers(p))
	serves := func(host string) func() bool {
		return func() bool {
			return w.Count(`SELECT count(*) FROM game_server_instances i JOIN game_server_containers k ON k.id = i.container_id
				WHERE i.state = 'ready' AND k.host = $1`, host) == 1
		}
	}
	w.Eventually("a shard on the first node", serves("127.0.0.1"))
	lists := cluster.Count("list gameservers")

	cluster.Cordon(agonestest.FirstNode, true)
	w.Eventually("a shard on the second", serves("127.0.0.2"))
	w.Eventually("the first node to be empty", func() bool {
		for _, server := range append(cluster.Servers("Ready"), cluster.Servers("Allocated")...) {
			if server.Text("status", "nodeName") == agonestest.FirstNode {
				return false
			}
		}
		return true
	})
	require.Zero(t, w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`))
	require.Equal(t, lists, cluster.Count("list gameservers"), "sweeps read the watch's copy")
}

func TestContentionNeverStallsASoundRevision(t *testing.T) {
	t.Parallel()
	cluster, p := fakeCluster(t, "eu")
	w := worldtest.New(t, fleetWorlds, worldtest.Providers(p))
	w.Seat("ada", "one")
	w.Apply(strings.Replace(fleetWorlds, "example/demo:1", "example/demo:2", 1))

	cluster.Set(agonestest.Faults{Conflicts: 15}) // three whole starts
	w.Seat("bob", "two")
	require.Equal(t, 3, w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`))
	build, err := w.Admin().Build(t.Context(), "demo")
	require.NoError(t, err)
	require.NotEqual(t, wire.BuildStalled, build.State)
	require.Equal(t, 2, build.ServingRevision)
}
