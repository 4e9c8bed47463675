//go:build cluster

package e2e_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/testkit/cluster"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// clusterPatience allows for pulling an image.
const clusterPatience = 3 * time.Minute

// onCluster is an installation whose only provider is the cluster.
type onCluster struct {
	*worldtest.World
	t            *testing.T
	cluster      *cluster.Cluster
	installation string
}

func newOnCluster(t *testing.T) *onCluster {
	k8s, err := cluster.Open()
	require.NoError(t, err)
	address, managerURL, err := cluster.Manager()
	require.NoError(t, err)
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)

	w := &onCluster{t: t, cluster: k8s}
	// This runs after the manager has stopped, which would otherwise make its Fleet again.
	t.Cleanup(func() {
		if w.installation != "" {
			require.NoError(t, k8s.Clean(context.Background(), w.installation))
		}
	})
	w.World = worldtest.New(t, "", worldtest.Providers(), worldtest.ManagerURL(managerURL), worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{{
			Name: "cluster", Kind: config.KindAgones, Agones: config.Agones{Namespace: k8s.Namespace, Kubeconfig: k8s.Kubeconfig},
		}}
	}))
	w.installation = w.Server.Backend.Installation.ID

	replica, err := url.Parse(w.URL)
	require.NoError(t, err)
	ingress := httputil.NewSingleHostReverseProxy(replica)
	ingress.ErrorLog = log.New(io.Discard, "", 0)
	front := &http.Server{Handler: ingress, ReadHeaderTimeout: time.Minute}
	go func() { _ = front.Serve(listener) }()
	t.Cleanup(func() { _ = front.Close() })
	return w
}

func (w *onCluster) await(what string, check func(require.TestingT)) {
	w.t.Helper()
	began := time.Now()
	require.EventuallyWithT(w.t, func(t *assert.CollectT) { check(t) }, clusterPatience, 100*time.Millisecond, what)
	w.t.Log(what, "after", time.Since(began).Round(time.Millisecond))
}

// ready finds a ready instance of each zone that has one.
func (w *onCluster) ready(t require.TestingT) map[string]wire.Instance {
	instances, err := client.Collect(w.Admin().Instances(w.t.Context(), client.Filter{Proxy: "main", State: wire.Ready}), 0)
	require.NoError(t, err)
	byZone := map[string]wire.Instance{}
	for _, i := range instances {
		byZone[i.Zone] = i
	}
	return byZone
}

func (w *onCluster) allocated(t require.TestingT) map[string]cluster.Server {
	servers, err := w.cluster.Servers(w.t.Context(), w.installation, "Allocated")
	require.NoError(t, err)
	byName := map[string]cluster.Server{}
	for _, s := range servers {
		byName[s.Name] = s
	}
	return byName
}

func TestClusterPlaysTheMMO(t *testing.T) {
	w := newOnCluster(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*clusterPatience)
	defer cancel()
	example, err := os.ReadFile("../../examples/mmo.yaml")
	require.NoError(t, err)
	w.Apply(strings.ReplaceAll(string(example), "example/demo:1", w.cluster.Image))

	w.await("six areas are up", func(t require.TestingT) { require.Len(t, w.ready(t), 6) })
	areas, servers := w.ready(t), w.allocated(t)
	require.Len(t, servers, 6)
	for _, area := range areas {
		require.Equal(t, area.ID, servers[area.ProviderID].Annotations[wire.KeyInstance])
		require.Equal(t, area.Map, servers[area.ProviderID].Annotations[wire.KeyMap])
		require.Len(t, area.Connection.Ports, 2)
	}

	_, err = w.Player("ann").CreateCharacter(ctx, wire.NewCharacter{Realm: "skylands", Name: "Ann"})
	require.NoError(t, err)
	seat := w.Seat("ann", "main")
	ann, err := player.Dial(ctx, seat.Connection.URL, seat.Ticket)
	require.NoError(t, err)
	defer func() { ann.Close() }()
	var counted int64
	countAndGo := func(zone string) {
		counted, err = ann.Count(ctx)
		require.NoError(t, err)
		there, err := ann.Travel(ctx, zone)
		require.NoError(t, err)
		ann = there
		require.Equal(t, []any{zone, counted}, []any{ann.Welcome.Zone, *ann.Welcome.Counter})
	}
	countAndGo("plateau")
	countAndGo("crypt")
	require.Len(t, w.allocated(t), 7)

	before := w.ready(t)
	w.Restart()
	// This is answered only once it is saved, so the dungeon has linked again.
	spot := ann.Welcome.You.Tile
	w.await("the dungeon saves after a restart", func(t require.TestingT) { require.NoError(t, ann.Place(ctx, spot, "torch")) })
	for zone, i := range w.ready(t) {
		require.Equal(t, before[zone].ID, i.ID, zone)
	}
	require.Len(t, w.ready(t), 7)
	countAndGo("plateau")
	require.EqualValues(t, 3, counted)

	lost := areas["village"]
	require.NoError(t, w.cluster.Delete(ctx, lost.ProviderID))
	w.await("a deleted GameServer has ended its instance", func(t require.TestingT) {
		lost, err = w.Admin().Instance(ctx, lost.ID)
		require.NoError(t, err)
		require.NotNil(t, lost.EndedAt)
	})
	// The demo saves on SIGTERM and says so, which makes a stop of it if the manager hears that first.
	require.Contains(t, []wire.State{wire.Stopped, wire.Failed}, lost.State)
	w.await("it is replaced", func(t require.TestingT) { require.Contains(t, w.ready(t), "village") })
	countAndGo("village")

	require.NoError(t, w.Admin().EndProxy(ctx, "main"))
	w.await("the archive has left no Allocated server", func(t require.TestingT) {
		c, err := w.Admin().Collection(ctx, seat.CollectionID)
		require.NoError(t, err)
		require.Equal(t, wire.Archived, c.State)
		require.Empty(t, w.allocated(t))
	})
}
