//go:build unix

package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// TestMain lets the test binary be this command: the manager, the games' supervisor, the wrapper and the demo game.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		main()
	}
	stores.Main(m)
}

const worlds = `
builds:
  - {name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}}
  - {name: stock, command: [sh, -c, 'echo Ready; exec sleep 120'], ports: {game: 7777}, wrap: {ready: {log: ^Ready}}}
profiles:
  - {name: demo, build: demo, zones: [{name: main, max_players: 4}]}
  - {name: stock, build: stock, zones: [{name: main, max_players: 4}]}
proxies:
  - {code: linked, name: Linked, profile: demo}
  - {code: wrapped, name: Wrapped, profile: stock}
`

func TestAPlayerIsSeatedOnTheCustomProvider(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	admin := serve(t)
	_, err := admin.Apply(ctx, "worlds.yaml", []byte(worlds), false)
	require.NoError(t, err)

	for _, proxy := range []string{"linked", "wrapped"} {
		guest, err := admin.Guest(ctx)
		require.NoError(t, err)
		seat, err := admin.As(guest.Token).Seat(ctx, proxy, wire.Join{}, nil)
		require.NoError(t, err, proxy)
		assert.GreaterOrEqual(t, seat.Connection.Ports["game"], 8100)

		containers, err := client.Collect(admin.Containers(ctx, client.Filter{Proxy: proxy}), 0)
		require.NoError(t, err)
		require.NotEmpty(t, containers)
		assert.Equal(t, "reserved", containers[0].Provider)

		// Games outlive a manager, so the test has to stop them.
		_, err = admin.Archive(ctx, seat.CollectionID, wire.Stop{}, time.Minute)
		require.NoError(t, err)
	}
	require.Eventually(t, func() bool {
		stopping, err := client.Collect(admin.Containers(ctx, client.Filter{State: wire.Stopping}), 0)
		return err == nil && len(stopping) == 0
	}, time.Minute, 50*time.Millisecond)
}

func TestAMistypedOptionIsRefused(t *testing.T) {
	_, err := open(providers.Entry{Options: []byte(`{"biulds": ["demo"]}`)})
	require.ErrorContains(t, err, `options: unknown field "biulds"`)
}

// serve runs a manager on the example's worldtree.yaml until the test ends, and returns an admin's client.
func serve(t *testing.T) *client.Client {
	self, err := os.Executable()
	require.NoError(t, err)
	config, err := filepath.Abs("worldtree.yaml")
	require.NoError(t, err)
	t.Setenv("WORLDTREE_DATABASE_URL", stores.Database(t))
	t.Setenv("WORLDTREE_REDIS_URL", stores.Redis(t))
	t.Setenv("WORLDTREE_SECRET", "a secret for tests, of at least 32 bytes")
	t.Setenv("WORLDTREE_URL", "")
	token, err := exec.Command(self, "token", "--role", "admin", "--sub", "test").Output()
	require.NoError(t, err)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	manager := exec.Command(self, "serve", "--config", config, "--listen", free.Addr().String())
	manager.Dir, manager.Stderr = t.TempDir(), t.Output()
	require.NoError(t, manager.Start())
	t.Cleanup(func() {
		assert.NoError(t, manager.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, manager.Wait())
	})

	admin := client.New("http://"+free.Addr().String(), strings.TrimSpace(string(token)))
	require.Eventually(t, func() bool { return admin.Ready(t.Context()) == nil }, time.Minute, 50*time.Millisecond)
	return admin
}
