package e2e_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/bots"
	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func gatedWorld(url string) string {
	return fmt.Sprintf(`
builds: [{name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}, url: %q}]
profiles:
  - name: gated
    build: demo
    zones:
      - {name: town, max_players: 20, min_shards: 1, max_shards: 3}
      - {name: hills, max_players: 20, max_shards: 3}
      - {name: cave, kind: dungeon, max_players: 5}
proxies: [{code: gated, name: Gated, profile: gated}, {code: locked, name: Locked, profile: gated, password: swordfish}]`, url)
}

const demoURL = "ws://{host}:{port.game}"

// playUntil runs bots until each operation has succeeded so many times.
func playUntil(t *testing.T, o bots.Options, wanted map[bots.Op]int) bots.Report {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var mu sync.Mutex
	o.Proxy, o.Duration, o.Pace = "gated", 2*worldtest.Timeout, 20*time.Millisecond
	o.OnSample = func(s bots.Sample) {
		mu.Lock()
		defer mu.Unlock()
		if wanted[s.Op]--; wanted[s.Op] <= 0 {
			delete(wanted, s.Op)
		}
		if len(wanted) == 0 {
			stop()
		}
	}
	report, err := bots.Run(ctx, o)
	require.NoError(t, err)
	require.Empty(t, wanted, "%+v", report)
	return report
}

func TestBotsKeepTheirCounters(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, gatedWorld(demoURL), worldtest.Demo())
	report := playUntil(t, bots.Options{Client: w.Client(""), Bots: 30}, map[bots.Op]int{bots.Travel: 100, bots.Resume: 20, bots.Leave: 5})
	require.False(t, report.JoinsOnly)
	require.Empty(t, report.Faults)
	require.Zero(t, report.Errors(), "%+v", report)
	require.Zero(t, report.Playing)

	_, err := bots.Run(t.Context(), bots.Options{Client: w.Client(""), Proxy: "locked", Bots: 30, Duration: time.Minute})
	require.Equal(t, wire.PasswordRequired, client.CodeOf(err))
}

func TestBotsOnlyJoinAnotherGame(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, gatedWorld("{host}:{port.game}"), worldtest.Auto())
	var why string
	report := playUntil(t, bots.Options{Client: w.Client(""), Bots: 5, OnStranger: func(s string) { why = s }}, map[bots.Op]int{bots.GiveUp: 10})
	require.Contains(t, why, "no WebSocket URL")
	require.True(t, report.JoinsOnly)
	require.Zero(t, report.Errors()+report.Of(bots.Enter).Count, "%+v", report)
}

func TestDemoGatesLeadThereAndBack(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, gatedWorld(demoURL), worldtest.Demo())
	ctx, cancel := context.WithTimeout(t.Context(), 2*worldtest.Timeout)
	defer cancel()
	signIn := func() *player.Player {
		seat := w.Seat("ann", "gated")
		p, err := player.Dial(ctx, seat.Connection.URL, seat.Ticket)
		require.NoError(t, err)
		return p
	}
	p := signIn()
	_, err := p.Travel(ctx, "moon")
	require.Equal(t, protocol.Invalid, player.CodeOf(err))

	for n, zone := range []string{"hills", "cave", "hills", "town"} {
		here := p.Welcome
		_, err := p.Count(ctx)
		require.NoError(t, err)
		gate, _ := here.Gates.To(zone)
		steps, ok := player.Route(here.Map, here.Gates, here.You.Tile, gate.Tile)
		require.True(t, ok)
		at := here.You.Tile
		for _, to := range steps {
			at, err = p.Walk(ctx, to.X-at.X, to.Y-at.Y)
			require.NoError(t, err)
		}
		p, err = p.Pass(ctx, nil)
		require.NoError(t, err)

		there := p.Welcome
		require.Equal(t, []any{zone, int64(n + 1)}, []any{there.Zone, *there.Counter})
		back, _ := there.Gates.To(here.Zone)
		steps, _ = player.Route(there.Map, there.Gates, there.You.Tile, back.Tile)
		require.Len(t, steps, 1, "beside the gate back")
		require.Len(t, there.Gates, map[string]int{protocol.Area: 2, protocol.Dungeon: 1}[there.Kind])
	}

	_, err = p.Count(ctx)
	require.NoError(t, err)
	second := signIn()
	require.EqualValues(t, 5, *second.Welcome.Counter)
	require.Less(t, w.Do("POST", "/v1/proxies/gated/announce", w.Token("admin", "admin"), wire.Announcement{Message: "<b>soon</b>"}).Status, 300)
	notice, err := second.Await(ctx, protocol.Notice)
	require.NoError(t, err)
	require.Equal(t, "<b>soon</b>", notice.Text)
	require.NoError(t, second.Bye(ctx))
}
