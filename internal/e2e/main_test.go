package e2e_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// TestMain also lets the test binary be the demo game, for the process provider.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "game" {
		stores.Main(m)
	} else if err := demo.Run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// worlds has the proxy "home", with more keys for its one zone and for itself.
func worlds(zone, proxy string) string {
	return fmt.Sprintf(`
builds:
  - {name: game, command: [game], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}
profiles:
  - name: plain
    build: game
    idle: 5m
    seat_hold: 2m
    start_timeout: 3m
    drain: 10m
    zones: [{name: main, map: Meadow, %s}]
proxies:
  - {code: home, name: Home, profile: plain, %s}
  - {code: other, name: Other, profile: plain}
`, zone, proxy)
}

var plain = worlds("max_players: 4", "")

// archive asks for a proxy's live collection to be archived, and does not wait.
func archive(t *testing.T, w *worldtest.World, proxy string) {
	t.Helper()
	_, err := w.Admin().Archive(t.Context(), *w.Proxy(proxy).CollectionID, wire.Stop{Reason: "test"}, 0)
	require.NoError(t, err)
}

// awaitReason joins again and again until the player is told to wait for a reason.
func awaitReason(w *worldtest.World, player, proxy, reason string) (joined wire.Joined) {
	w.Eventually("the reason "+reason, func() bool { joined = w.Join(player, proxy); return joined.Reason == reason })
	return joined
}

// awaitNoCapacity checks that a player gets the plain cause, and returns what the provider said, which is for staff.
func awaitNoCapacity(t *testing.T, w *worldtest.World, player, proxy string) string {
	t.Helper()
	require.Equal(t, world.NoCapacity, awaitReason(w, player, proxy, wire.ReasonNoCapacity).Detail)
	return string(w.Do("GET", "/v1/containers?state=requested&proxy="+proxy, w.Token(auth.Admin, "admin"), nil).Body)
}

func awaitNoContainers(t *testing.T, w *worldtest.World) {
	t.Helper()
	w.Eventually("every container to go", func() bool {
		listed, err := w.Memory.List(t.Context())
		require.NoError(t, err)
		return len(listed)+w.Count(`SELECT count(*) FROM game_server_containers WHERE state <> 'gone'`) == 0
	})
}
