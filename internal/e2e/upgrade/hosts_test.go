//go:build unix

package upgrade_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const hostWorlds = `
builds:
  - {name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}
blueprint:
  - {build: demo}
profiles:
  - {name: sandbox, build: demo, idle: 1h, zones: [{name: commons, map: Meadow, max_players: 4}]}
proxies:
  - {code: meadow, name: Meadow, profile: sandbox}
  - {code: forest, name: Forest, profile: sandbox}
`

const wrappedWorlds = `
builds:
  - {name: stock, command: [sh, -c, "echo up; exec sleep 600"], ports: {game: 7777/udp}, wrap: {ready: {log: up}}}
blueprint:
  - {build: demo}
  - {build: stock}
profiles:
  - {name: stock, build: stock, zones: [{name: world, map: Flat, max_players: 4}]}
proxies:
  - {code: quarry, name: Quarry, profile: stock}
`

func TestManagerThenHostKeepTheirGames(t *testing.T) { fromEachRelease(t, upgradeManagerThenHost) }

func upgradeManagerThenHost(t *testing.T, old, present string) {
	front := newBalancer(t)
	i := newInstallation(t)
	i.env = append(i.env, "WORLDTREE_URL="+front.url)
	oldReplica := i.serve(t, old)
	front.sendTo(t, oldReplica)

	dir := stores.Folder(t)
	runner := runnerFolder(dir)
	runner.killGamesAtEnd(t)
	env := []string{"WORLDTREE_URL=" + front.url, "WORLDTREE_TOKEN=" + i.token(t, old, "host", "one")}
	args := []string{
		"host", "--dir", dir, "--address", "127.0.0.1", "--ports", hostPorts, "--max-cpu", "1", "--max-memory", "1",
	}
	s := newSite(t, front.url, i.token(t, old, "admin", "me"), runner)
	s.apply(hostWorlds)
	agent := start(t, env, old, args...)
	meadow := s.enter("meadow")
	s.play(meadow, 1)

	t.Log("the old replica stands down")
	front.sendTo(t, i.serve(t, present))
	until(t, "the old replica to notice", func() bool {
		return strings.Contains(oldReplica.log(), "this replica is too old for the database")
	})
	direct := client.New(oldReplica.url, s.token)
	require.Equal(t, wire.Unavailable, client.CodeOf(direct.Ready(s.ctx())))
	_, err := direct.Save(s.ctx(), "meadow", "zone", "commons")
	require.Equal(t, wire.Unavailable, client.CodeOf(err))
	restarted := start(t, i.env, old, append(i.args, "--listen", freeAddress(t))...)
	require.Contains(t, restarted.exit(t), "run a newer worldtree")

	t.Log("the old agent serves the new replica, while the old replica still runs")
	s.play(meadow, 2)
	s.requireKept(meadow)
	forest := s.enter("forest")
	s.play(forest, 1)
	s.stop(forest)
	require.False(t, oldReplica.Ended())
	require.NoError(t, oldReplica.Stop())
	s.apply(wrappedWorlds)
	faults := func() string {
		host, err := s.admin.Host(s.ctx(), "one")
		require.NoError(t, err)
		return strings.Join(host.Faults, "\n")
	}
	until(t, "a fault for the wrapped build", func() bool { return strings.Contains(faults(), "too old") })

	t.Log("the new agent takes over the old game")
	require.NoError(t, agent.Stop())
	start(t, env, present, args...)
	until(t, "the new agent to connect", func() bool { return !strings.Contains(faults(), "too old") })
	_, err = s.guest.Seat(s.ctx(), "quarry", wire.Join{}, nil)
	require.NoError(t, err)
	s.requirePlayed(s.enter("forest"), 1)
	s.play(meadow, 3)
	s.requireKept(meadow)
	s.stop(meadow)
	s.requirePlayed(s.enter("meadow"), 3)
}

// balancer sends new connections to one replica, and leaves open sockets where they are.
type balancer struct {
	url     string
	replica atomic.Pointer[url.URL]
}

func newBalancer(t *testing.T) *balancer {
	b := new(balancer)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(b.replica.Load()) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.WriteHeader(http.StatusBadGateway)
		},
	})
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *balancer) sendTo(t *testing.T, m manager) {
	replica, err := url.Parse(m.url)
	require.NoError(t, err)
	b.replica.Store(replica)
}
