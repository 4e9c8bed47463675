package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/examples"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

// Here `worldtree` is the test's own binary, which is the demo when its argument is "game".
const hostWorlds = `
builds:
  - {name: arena, command: [worldtree, game], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}", client: demo}
  - {name: damaged, command: [./server], ports: {game: 7777/tcp}, archive: {url: %q, sha256: %q}}
profiles: [{name: duel, build: arena, mode: versus, zones: [{name: ring, map: Dunes, max_players: 2}]}]
proxies: [{code: fjord, name: The Fjord, profile: sandbox, region: eu}, {code: ring, name: The Ring, profile: duel}]
blueprint: [{build: arena}]`

// withHost starts an installation that also has a registry, and the host eu-1.
func withHost(t *testing.T) *worldtest.World {
	w := worldtest.New(t, string(examples.Worlds), worldtest.Demo(), worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{
			{Name: "metal", Kind: config.KindHosts}, {Name: "pool", Kind: config.KindRegistry, Region: "us"},
		}
	}))
	archives := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "not what the checksum says")
	}))
	t.Cleanup(archives.Close)
	w.Apply(fmt.Sprintf(hostWorlds, archives.URL+"/damaged.tar.gz", strings.Repeat("ab", 32)))

	ctx, stop := context.WithCancel(context.Background())
	options := agent.Options{
		URL: w.URL, Token: w.Token(auth.Host, "eu-1"), Dir: t.TempDir(), Address: "127.0.0.1", Region: "eu",
		PingListen: "127.0.0.1:0", PortLow: 21000, PortHigh: 21099, MaxCPU: 1, MaxMemory: 1,
		Version: "test", Log: slog.New(slog.DiscardHandler),
	}
	exited := make(chan error, 1)
	go func() { exited <- agent.Run(ctx, options) }()
	t.Cleanup(func() {
		stop()
		if err := <-exited; !errors.Is(err, agent.ErrRevoked) {
			require.NoError(t, err)
		}
	})
	w.Eventually("the host's region to have room", func() bool {
		return strings.Contains(string(w.Do(http.MethodGet, "/v1/regions", "", nil).Body), `"eu"`)
	})
	return w
}
