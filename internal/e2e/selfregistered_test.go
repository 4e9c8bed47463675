package e2e_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const selfRegisteredWorlds = `
builds: [{name: demo, registry: {attributes: {game: demo}}, ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}]
profiles: [{name: plain, build: demo, zones: [{name: main, map: Meadow, max_players: 4}]}]
proxies: [{code: home, name: Home, profile: plain}]`

var selfRegisteredWays = map[string]string{"with a callback": "127.0.0.1:0", "with none": ""}

// selfRegistered is an installation with a registry, and an offer to it.
type selfRegistered struct {
	*worldtest.World
	offer game.Offer
	// registered hears of each registration that the manager accepts.
	registered chan struct{}
}

func newSelfRegistered(t *testing.T, callback string) *selfRegistered {
	s := &selfRegistered{registered: make(chan struct{}, 100)}
	s.World = worldtest.New(t, selfRegisteredWorlds, worldtest.Providers(), worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{{Name: "pool", Kind: config.KindRegistry, Registry: config.Registry{CallbackNetworks: []string{"127.0.0.1/32"}}}}
	}))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	s.offer = game.Offer{
		URL: s.URL, Token: s.Token(auth.Registry, "rack"), Address: free.Addr().String(), Callback: callback,
		Attributes: map[string]string{"game": "demo"}, KeepAlive: 200 * time.Millisecond, Logger: slog.New(slog.NewTextHandler(s, nil)),
	}
	return s
}

// Write reads the game's log.
func (s *selfRegistered) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "msg=registered") {
		s.registered <- struct{}{}
	}
	return len(line), nil
}

func TestASelfRegisteredDemoServesOneInstanceAfterAnother(t *testing.T) {
	t.Parallel()
	for name, callback := range selfRegisteredWays {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSelfRegistered(t, callback)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			exited := make(chan error, 1)
			go func() { exited <- demo.RunRegistered(ctx, s.offer) }()
			gametest.Await(t, s.registered)

			for visits := 1; visits <= 2; visits++ {
				seat := s.Seat("ann", "home")
				require.Equal(t, "ws://"+s.offer.Address, seat.Connection.URL)
				ann, err := player.DialAs(ctx, seat.Connection.URL, seat.Ticket, "Ann")
				require.NoError(t, err)
				counter, err := ann.Count(ctx)
				require.NoError(t, err)
				require.EqualValues(t, visits, counter)
				require.NoError(t, ann.Bye(ctx))
				s.Archive("home")
				gametest.Await(t, s.registered)
				s.AwaitProxy("home", wire.Sleeping)
			}

			stop()
			require.NoError(t, gametest.Await(t, exited))
			require.Equal(t, 404, s.Do("POST", "/registry/servers/"+s.offer.Address+"/keepalive", s.offer.Token, "{}").Status)
		})
	}
}

func TestASelfRegisteredServerIsAllocatedAfterAnOutage(t *testing.T) {
	t.Parallel()
	s := newSelfRegistered(t, "127.0.0.1:0")
	payloads := make(chan string, 1)
	go func() { payload, _ := game.Register(t.Context(), s.offer); payloads <- string(payload) }()
	gametest.Await(t, s.registered)
	s.Restart()
	require.Equal(t, 204, s.Do("DELETE", "/registry/servers/"+s.offer.Address, s.offer.Token, nil).Status)
	gametest.Await(t, s.registered)

	want := wire.Allocate{Attributes: s.offer.Attributes, Payload: json.RawMessage(`{"match":7}`)}
	var allocated wire.Allocated
	var err error
	s.Eventually("an answer", func() bool {
		allocated, err = s.Service().Allocate(t.Context(), want)
		return err == nil || client.CodeOf(err) != ""
	})
	require.NoError(t, err)
	require.Equal(t, s.offer.Address, allocated.Address)
	require.JSONEq(t, `{"match":7}`, gametest.Await(t, payloads))
	_, err = s.Service().Allocate(t.Context(), want)
	require.Equal(t, wire.NoCapacity, client.CodeOf(err))
}

func TestASelfRegisteredServerGivesUpOnTheWrongToken(t *testing.T) {
	t.Parallel()
	s := newSelfRegistered(t, "")
	s.offer.Token = s.Token(auth.Player, "ann")
	require.Equal(t, wire.Forbidden, client.CodeOf(demo.RunRegistered(t.Context(), s.offer)))
}
