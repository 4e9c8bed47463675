package quickplay_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/bots"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/memory"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

const quickWorlds = `
builds: [{name: game, command: [worldtree, demo], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}]
profiles:
  - {name: arena, build: game, player_created: true, seat_hold: 5m, idle: 1m, zones: [{name: main, max_players: 40}]}
  - {name: trio, build: game, player_created: true, seat_hold: 5m, idle: 1m, zones: [{name: main, max_players: 3}]}
  - {name: staffed, build: game, seat_hold: 5m, zones: [{name: main, max_players: 3}]}
`

var nearEU, nearUS = map[string]float64{"eu": 20, "us": 120}, map[string]float64{"eu": 120, "us": 20}

// quickRegion is a provider that can fail to start games while it claims to have room.
type quickRegion struct {
	*memory.Provider
	fault atomic.Pointer[error]
}

func (r *quickRegion) Start(ctx context.Context, id string, b providers.Build, a providers.Assignment) (providers.Container, error) {
	if fault := r.fault.Load(); fault != nil {
		return providers.Container{}, *fault
	}
	return r.Provider.Start(ctx, id, b, a)
}

type quickSite struct {
	*worldtest.World
	t        *testing.T
	eu, us   *quickRegion
	replicas []*worldtest.Replica
	calls    int
}

func newQuickSite(t *testing.T) *quickSite {
	t.Parallel()
	s := &quickSite{t: t}
	run := func(ctx context.Context, c providers.Container, b providers.Build, a providers.Assignment) error {
		game, err := s.Memory.Start(ctx, c.ID, b, a) // which plays it
		<-ctx.Done()
		return errors.Join(err, s.Memory.Stop(context.WithoutCancel(ctx), game.ProviderID, time.Second))
	}
	s.eu, s.us = &quickRegion{Provider: memory.New(run)}, &quickRegion{Provider: memory.New(run)}
	s.World = worldtest.New(t, quickWorlds, worldtest.Auto(), worldtest.Providers(
		reconcile.Provider{Name: "eu", Region: "eu", Provider: s.eu}, reconcile.Provider{Name: "us", Region: "us", Provider: s.us}))
	s.replicas = []*worldtest.Replica{s.Replica, s.AddReplica()}
	return s
}

// play gets a seat, from each replica in turn.
func (s *quickSite) play(player string, play wire.QuickPlay) wire.QuickPlayed {
	s.t.Helper()
	s.calls++
	played, err := s.replicas[s.calls%2].Player(player).QuickPlay(s.t.Context(), play, worldtest.Timeout)
	require.NoError(s.t, err)
	require.Equal(s.t, wire.StatusReady, played.Status, played.Reason)
	return played
}

func (s *quickSite) create(n wire.NewProxy) string {
	n.Name, n.Profile = "Made", "trio"
	p, err := s.Admin().CreateProxy(s.t.Context(), n)
	require.NoError(s.t, err)
	return p.ID
}

func (s *quickSite) made() int { return s.Count(`SELECT count(*) FROM game_server_proxies`) }

func trioFrom(pings map[string]float64) wire.QuickPlay {
	return wire.QuickPlay{Profile: "trio", Pings: pings}
}

func TestQuickPlayPicksTheNearestRegionWithRoom(t *testing.T) {
	s := newQuickSite(t)
	regions, err := s.Client("").Regions(t.Context())
	require.NoError(t, err)
	require.Equal(t, []wire.Region{{Name: "eu"}, {Name: "us"}}, regions)

	eu := s.play("ada", trioFrom(nearEU))
	require.Equal(t, "eu", eu.Region)
	require.Equal(t, eu.ProxyID, s.play("bob", trioFrom(map[string]float64{"eu": 45, "us": 20})).ProxyID, "about as near")
	require.Equal(t, "us", s.play("cy", trioFrom(map[string]float64{"us": 200})).Region, "a region with no ping comes last")

	s.eu.SetCapacity(1)
	s.Advance(2 * time.Second)
	regions, err = s.Client("").Regions(t.Context())
	require.NoError(t, err)
	require.Equal(t, []wire.Region{{Name: "us"}}, regions)
	require.Equal(t, eu.ProxyID, s.play("di", trioFrom(nearEU)).ProxyID, "a free seat needs no room")
	require.Equal(t, "us", s.play("eve", trioFrom(nearEU)).Region)
	require.Equal(t, 2, s.made())
}

func TestQuickPlayFillsTheFullestOpenWorld(t *testing.T) {
	s := newQuickSite(t)
	for _, n := range []wire.NewProxy{{Password: "secret"}, {Public: new(false)}, {AllowList: true}, {Mode: "other"}} {
		n.Region = "eu"
		s.create(n)
	}
	sleeping, emptier := s.create(wire.NewProxy{Region: "eu", MaxPlayers: 1}), s.create(wire.NewProxy{Region: "eu", MaxPlayers: 2})
	fuller := s.create(wire.NewProxy{Region: "eu"})
	for player, proxy := range map[string]string{"ada": emptier, "bob": fuller, "cy": fuller} {
		s.Enter(player, proxy)
	}
	s.AwaitPlayers(fuller, 2)
	s.AwaitPlayers(emptier, 1)
	require.Equal(t, 204, s.Do("PUT", "/v1/proxies/"+fuller+"/bans/mal", s.Token(auth.Admin, "admin"), "{}").Status)

	require.Equal(t, emptier, s.play("mal", trioFrom(nearEU)).ProxyID)
	require.Equal(t, fuller, s.play("di", trioFrom(nearEU)).ProxyID)
	require.Equal(t, sleeping, s.play("eve", trioFrom(nearEU)).ProxyID)
	require.Equal(t, 7, s.made())
	require.Empty(t, s.Proxy(s.play("fay", trioFrom(nearEU)).ProxyID).Owner)
	require.Equal(t, 8, s.made())
}

func TestAQuickPlayRushMakesOnlyTheWorldsThatItNeeds(t *testing.T) {
	s := newQuickSite(t)
	seats, errs := make([]wire.QuickPlayed, 100), make([]error, 100)
	var rush sync.WaitGroup
	for n := range seats {
		c := s.replicas[n%2].Player(fmt.Sprint("p", n))
		rush.Go(func() {
			seats[n], errs[n] = c.QuickPlay(t.Context(), wire.QuickPlay{Profile: "arena", Pings: nearUS}, worldtest.Timeout)
		})
	}
	rush.Wait()
	require.NoError(t, errors.Join(errs...))
	fill := map[string]int{}
	for _, seat := range seats {
		require.Equal(t, wire.StatusReady+" us", seat.Status+" "+seat.Region)
		fill[seat.ProxyID]++
	}
	require.Equal(t, []int{20, 40, 40}, slices.Sorted(maps.Values(fill)))
	require.Equal(t, 3, s.made())
}

func TestRepeatingAQuickPlayKeepsTheSeatUntilItIsGivenUp(t *testing.T) {
	s := newQuickSite(t)
	queued, err := s.Player("ada").QuickPlay(t.Context(), trioFrom(nearEU), 0)
	require.NoError(t, err)
	require.Equal(t, wire.StatusQueued, queued.Status)
	first := s.play("ada", trioFrom(nearUS))
	require.Equal(t, queued.ProxyID, first.ProxyID)
	s.play("bob", trioFrom(nearEU))
	s.play("cy", trioFrom(nearEU))
	require.Equal(t, first.Ticket, s.play("ada", trioFrom(nearEU)).Ticket, "though the world is full")

	require.NoError(t, s.Player("ada").GiveUp(t.Context(), first.ProxyID))
	require.Equal(t, "us", s.play("ada", trioFrom(nearUS)).Region)
	require.Equal(t, first.ProxyID, s.play("di", trioFrom(nearEU)).ProxyID)

	s.Advance(6 * time.Minute)
	s.Advance(2 * time.Minute)
	s.AwaitProxy(first.ProxyID, wire.Sleeping)
	require.Equal(t, first.ProxyID, s.play("eve", trioFrom(nearEU)).ProxyID)
	require.Equal(t, 2, s.made())
}

func TestQuickPlaySeatsAPartyTogether(t *testing.T) {
	s := newQuickSite(t)
	lone := s.play("eve", trioFrom(nearEU))
	s.FormParty("ada", "bob", "cy")
	lead := s.play("ada", wire.QuickPlay{Profile: "trio", Pings: nearEU, Party: true})
	require.NotEqual(t, lone.ProxyID, lead.ProxyID)
	for _, member := range []string{"bob", "cy"} {
		seat := s.play(member, trioFrom(nearUS))
		require.Equal(t, member, s.Game(lead.InstanceID).Admit(seat.Ticket).Player)
	}
}

func TestQuickPlayLeavesARegionThatStartsNothing(t *testing.T) {
	for name, fault := range map[string]error{"no capacity": providers.ErrNoCapacity, "failing": providers.ErrRefused} {
		t.Run(name, func(t *testing.T) {
			s := newQuickSite(t)
			s.eu.fault.Store(&fault)
			require.Equal(t, "us", s.play("ada", trioFrom(nearEU)).Region)
			require.LessOrEqual(t, s.made(), 3)
		})
	}
}

func TestARefusedQuickPlayMakesNoWorld(t *testing.T) {
	s := newQuickSite(t)
	s.FormParty("ada", "bob", "cy", "di")
	many := map[string]float64{}
	for n := range 257 {
		many[fmt.Sprint(n)] = 1
	}
	for _, row := range []struct {
		player string
		body   any
		code   wire.Code
	}{
		{"eve", `{}`, wire.Invalid},
		{"eve", `{"profile": "none"}`, wire.Invalid},
		{"eve", `{"profile": "trio", "pings": {"eu": -1}}`, wire.Invalid},
		{"eve", `{"profile": "trio", "pings": {"eu": NaN}}`, wire.Invalid},
		{"eve", trioFrom(many), wire.Invalid},
		{"eve", `{"profile": "trio", "party": true}`, wire.Invalid},
		{"eve", `{"profile": "staffed"}`, wire.Forbidden},
		{"bob", `{"profile": "trio", "party": true}`, wire.Forbidden},
		{"ada", `{"profile": "trio", "party": true}`, wire.PartyTooLarge},
	} {
		require.Equal(t, row.code, s.Do("POST", "/v1/quickplay", s.Token(auth.Player, row.player), row.body).Problem().Code, row.body)
	}
	require.Zero(t, s.made())

	opened, err := s.Service().QuickPlay(t.Context(), wire.QuickPlay{Profile: "staffed"}, 0)
	require.NoError(t, err)
	require.Equal(t, opened.ProxyID, s.play("eve", wire.QuickPlay{Profile: "staffed"}).ProxyID)

	s.eu.SetCapacity(0)
	s.us.SetCapacity(0)
	s.Advance(2 * time.Second)
	_, err = s.Player("fay").QuickPlay(t.Context(), trioFrom(nil), 0)
	require.Equal(t, wire.Unavailable, client.CodeOf(err))
	require.Equal(t, 1, s.made())
}

func TestQuickPlayBotsAreSeatedAgainWhenTheirGameDies(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, quickWorlds, worldtest.Demo())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var kill sync.Once
	report, err := bots.Run(ctx, bots.Options{
		Client: w.Client(""), QuickPlay: "trio", Bots: 5, Duration: 2 * worldtest.Timeout, Pace: 50 * time.Millisecond,
		OnProgress: func(r bots.Report) {
			if r.Playing == 5 {
				kill.Do(func() {
					for _, g := range w.Games() {
						w.Memory.Kill(g.Container.ProviderID)
					}
				})
			}
			if r.QuickPlay.Lost > 0 && r.QuickPlay.Reseated == r.QuickPlay.Lost {
				stop()
			}
		},
	})
	require.NoError(t, err)
	require.Equal(t, 5, report.QuickPlay.Seated)
	require.Positive(t, report.QuickPlay.Reseated)
	require.Empty(t, report.Faults)
}
