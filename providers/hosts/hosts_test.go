package hosts_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/providers/providertest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var everywhere = wire.BlueprintRule{Build: "game"}

func TestContract(t *testing.T) {
	t.Parallel()
	providertest.Run(t, func(t *testing.T, capacity int) providertest.Backend {
		sites := map[string]*site{}
		return providertest.Backend{
			Build: game,
			Open: func(installation string) providers.Provider {
				if s := sites[installation]; s != nil {
					return s.replica().Providers[0]
				}
				s := newSite(t, wire.BlueprintRule{Build: "game", Max: capacity})
				s.run(s.machine("a"))
				sites[installation] = s
				return s.Provider
			},
			Reach: providertest.ReachProcess, Crash: providertest.CrashProcess,
		}
	})
}

func TestABurstSpreadsAndKeepsToMax(t *testing.T) {
	t.Parallel()
	s := newSite(t, wire.BlueprintRule{Build: "game", Max: 3})
	for _, name := range []string{"a", "b", "c"} {
		s.puppet(name, protocol.Hello{})
	}
	got := map[string]int{}
	burst := func(n int) {
		var mu sync.Mutex
		var wg sync.WaitGroup
		for range n {
			wg.Go(func() {
				c, err := s.try("")
				if err != nil {
					assert.ErrorIs(t, err, providers.ErrNoCapacity)
				}
				mu.Lock()
				defer mu.Unlock()
				got[hostOf(c)]++
			})
		}
		wg.Wait()
	}
	burst(6)
	require.Equal(t, map[string]int{"a": 2, "b": 2, "c": 2}, got)
	burst(8)
	require.Equal(t, map[string]int{"a": 3, "b": 3, "c": 3, "": 5}, got)

	var tokens int
	require.NoError(t, s.sql.QueryRow(t.Context(), "SELECT count(start) FROM host_containers").Scan(&tokens))
	require.Zero(t, tokens)
}

func TestPlacementFollowsLoadAndRegion(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	s.puppet("a", protocol.Hello{}).say(func(r *protocol.Report) { r.Load.CPU = 0.8 })
	s.awaitHost("a", func(h wire.Host) bool { return h.Load.CPU == 0.8 })
	s.puppet("b", protocol.Hello{})
	require.Equal(t, "b", hostOf(s.start()))

	far := s.puppet("c", protocol.Hello{Region: "us", Address: "2001:db8::1", PingPort: 7401})
	for range 2 {
		c, err := s.try("us")
		require.NoError(t, err)
		require.Equal(t, "2001:db8::1", c.Host)
	}
	regions, err := s.Regions(t.Context(), []providers.Build{game})
	require.NoError(t, err)
	require.Equal(t, []wire.Region{{Name: "eu"}, {Name: "us", PingURL: "http://[2001:db8::1]:7401/ping"}}, regions)

	far.say(func(r *protocol.Report) { r.Load.FreePorts = 0 })
	s.awaitHost("c", func(h wire.Host) bool { return h.Load.FreePorts == 0 })
	regions, err = s.Regions(t.Context(), []providers.Build{game})
	require.NoError(t, err)
	require.Equal(t, []wire.Region{{Name: "eu"}}, regions)
	room, err := s.Room(t.Context(), []providers.Build{game})
	require.NoError(t, err)
	require.Equal(t, providers.Room{Capacity: new(203), Spare: new(0)}, room)
}

func TestARefusalSaysWhy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.refused("", providers.ErrNoCapacity, "no host is connected")
	a := s.puppet("a", protocol.Hello{})
	s.refused("", providers.ErrNoCapacity, "blueprint")
	s.refused("us", providers.ErrNoCapacity, `region "us"`)
	a.say(func(r *protocol.Report) { r.Builds[0].State, r.Builds[0].Progress = "pulling", 0.4 })
	s.awaitHost("a", func(h wire.Host) bool { return h.Builds[0].State == "pulling" })
	s.plan(everywhere)
	s.refused("", providers.ErrNoCapacity, "40 %")
	a.say(func(r *protocol.Report) {
		r.Builds[0].State, r.Builds[0].Failure = "failed", "bad\x00checksum"+strings.Repeat("!", 9999)
	})
	s.refused("", providers.ErrRefused, "bad checksum")
	s.awaitHost("a", func(h wire.Host) bool { return len([]rune(h.Builds[0].Failure)) == world.MaxReason })

	s.puppet("b", protocol.Hello{}).say(func(r *protocol.Report) { r.Load.FreePorts = 0 })
	s.awaitHost("b", func(h wire.Host) bool { return h.Load.FreePorts == 0 })
	s.refused("", providers.ErrNoCapacity, "full")
}

func TestAFullHostIsPassedOver(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	a := s.puppet("a", protocol.Hello{})
	a.say(func(*protocol.Report) { a.full = true })
	s.puppet("b", protocol.Hello{})
	c := s.start()
	require.Equal(t, "b", hostOf(c))
	require.Equal(t, c, s.only())

	s.setMode("b", hosts.Cordoned)
	s.clock.Advance(5 * time.Second)
	s.refused("", providers.ErrPassedOver, "full")
	s.refused("", providers.ErrNoCapacity, "full")
	a.say(func(*protocol.Report) { a.full = false })
	s.clock.Advance(5 * time.Second)
	s.eventually(func(t *assert.CollectT) {
		_, err := s.try("")
		require.NoError(t, err)
	})
}

func TestConditions(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	a := s.puppet("a", protocol.Hello{})
	c := s.start()

	a.say(func(r *protocol.Report) { r.Load.Overloaded = true })
	s.awaitHost("a", func(h wire.Host) bool { return h.State == "overloaded" })
	require.True(t, s.only().Strained)
	s.refused("", providers.ErrNoCapacity, "overloaded")
	a.say(func(r *protocol.Report) { r.Load.Overloaded = false })
	s.awaitHost("a", func(h wire.Host) bool { return h.State == "active" })

	s.setMode("a", hosts.Cordoned)
	s.refused("", providers.ErrNoCapacity, "cordoned")
	require.Equal(t, c, s.only())
	s.setMode("a", hosts.Draining)
	require.True(t, s.only().Leaving)

	s.puppet("a", protocol.Hello{})
	require.EqualValues(t, protocol.CloseReplaced, websocket.CloseStatus(<-a.closed))
	s.awaitHost("a", func(h wire.Host) bool { return h.State == "draining" })
	s.setMode("a", hosts.Active)
	require.Equal(t, c, s.only())
	s.plan(wire.BlueprintRule{Build: "game", Hosts: []string{"b"}})
	require.True(t, s.only().Leaving)

	var actions string
	require.NoError(t, s.sql.QueryRow(t.Context(), "SELECT string_agg(action, ' ' ORDER BY id) FROM audit_log").Scan(&actions))
	require.Equal(t, "host.cordon host.drain host.activate", actions)
}

func TestABadHelloIsTurnedAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for why, hello := range map[string]protocol.Hello{"provider": {Provider: "other"}, "address": {Address: "a.example:80/x"}, "region": {Region: "e\nu"}, "ping port": {PingPort: -1}} {
		require.ErrorContains(t, <-s.dial("a", hello).closed, why)
	}
	_, err := s.pool.Get(t.Context(), "a")
	require.Equal(t, wire.NotFound, world.CodeOf(err))
}

func TestRevoke(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	machine := s.machine("a")
	_, ended := s.run(machine)
	c := s.start()
	s.awaitGame(c, true)
	log, err := s.Log(t.Context(), c.ProviderID, 1000)
	require.NoError(t, err)
	require.Contains(t, string(log), "playing "+c.ID)
	log, err = s.pool.Log(t.Context(), "a")
	require.NoError(t, err)
	require.Contains(t, string(log), c.ID)

	s.setMode("a", hosts.Revoked)
	require.Contains(t, s.only().Exit, "revoked")
	require.ErrorIs(t, <-ended, agent.ErrRevoked)
	s.awaitGame(c, false)
	require.ErrorIs(t, agent.Run(t.Context(), machine), agent.ErrRevoked)
	require.Equal(t, wire.Conflict, world.CodeOf(s.pool.Forget(t.Context(), admin, "a")))
	_, err = s.pool.SetMode(t.Context(), admin, "a", hosts.Cordoned)
	require.Equal(t, wire.Conflict, world.CodeOf(err))

	s.setMode("a", hosts.Active)
	s.run(machine)
	s.eventually(func(t *assert.CollectT) {
		c, err := s.try("")
		require.NoError(t, err)
		require.NoError(t, s.Stop(s.Context(), c.ProviderID, 0))
	})
}

func TestSilenceAndReturn(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	machine := s.machine("a")
	silent := func(h wire.Host) bool { return h.State == "silent" }
	stop, _ := s.run(machine)
	c := s.start()
	require.Equal(t, wire.Conflict, world.CodeOf(s.pool.Forget(t.Context(), admin, "a")))

	stop()
	s.awaitHost("a", silent)
	s.refused("", providers.ErrNoCapacity, "no host is connected")
	require.Equal(t, wire.Conflict, world.CodeOf(s.pool.Forget(t.Context(), admin, "a")))
	stop, _ = s.run(machine)
	require.Equal(t, c, s.only(), "a game outlives its agent")
	s.awaitGame(c, true)

	stop()
	s.awaitHost("a", silent)
	s.clock.Advance(timeout + time.Minute)
	list, err := s.replica().Providers[0].List(t.Context())
	require.NoError(t, err)
	require.Equal(t, []providers.Container{c}, list, "a replica that has only just started cannot know that the host was silent")
	s.eventually(func(t *assert.CollectT) {
		s.clock.Advance(timeout) // again, in case a slow probe restarted the count
		require.Contains(t, s.only().Exit, "silent")
	})
	require.NoError(t, s.Stop(t.Context(), c.ProviderID, 0))
	s.awaitGame(c, true)

	stop, _ = s.run(machine)
	s.awaitGame(c, false)
	stop()
	s.awaitHost("a", silent)
	require.NoError(t, s.pool.Forget(t.Context(), admin, "a"))
	all, err := s.pool.List(t.Context(), "", 10)
	require.NoError(t, err)
	require.Empty(t, all)
}

func TestAHostIsNotSilentWhileItsGamesAreHeard(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	a := s.puppet("a", protocol.Hello{})
	c := s.start()
	require.NoError(t, a.conn.CloseNow())
	s.awaitHost("a", func(h wire.Host) bool { return h.State == "silent" })
	s.clock.Advance(2 * timeout)

	_, err := s.sql.Exec(t.Context(), `ALTER TABLE game_server_instances DROP CONSTRAINT game_server_instances_proxy_id_fkey,
		DROP CONSTRAINT game_server_instances_collection_id_fkey, DROP CONSTRAINT game_server_instances_container_id_fkey`)
	require.NoError(t, err)
	_, err = s.sql.Exec(t.Context(), `INSERT INTO game_server_instances
		(id, proxy_id, collection_id, container_id, zone, kind, shard, map, max_players, soft_cap, claim, members, created_at, seen_at)
		VALUES ($1, $1, $1, $1, 'main', 'area', 1, '', 1, 1, '', '{}', $2, $2)`, c.ID, s.clock.Now())
	require.NoError(t, err)
	require.Equal(t, c, s.only())
	s.eventually(func(t *assert.CollectT) {
		s.clock.Advance(timeout)
		require.Contains(t, s.only().Exit, "silent")
	})
}

func TestAnOldAgentIsGivenNoBuildThatItWouldMisread(t *testing.T) {
	t.Parallel()
	s, wrapped, elsewhere := newSite(t, everywhere), game, game
	wrapped.Wrap, elsewhere.Dir = &providers.Wrap{}, "/"
	s.puppet("old", protocol.Hello{})
	for _, b := range []providers.Build{wrapped, elsewhere} {
		_, err := s.Start(t.Context(), uuid.NewString(), b, providers.Assignment{})
		require.ErrorIs(t, err, providers.ErrRefused)
		require.ErrorContains(t, err, "host old: its agent is too old")
	}

	s.revise(elsewhere)
	s.awaitHost("old", func(h wire.Host) bool { return len(h.Faults) == 1 && strings.Contains(h.Faults[0], "upgrade") })
	s.run(s.machine("new"))
	h, err := s.pool.Get(t.Context(), "new")
	require.NoError(t, err)
	elsewhere.Revision = h.Builds[0].Revision
	c, err := s.Start(t.Context(), uuid.NewString(), elsewhere, providers.Assignment{})
	require.NoError(t, err)
	require.Equal(t, "new", hostOf(c))
	require.NoError(t, s.Stop(t.Context(), c.ProviderID, 0))
}

func TestAStartThatMissesTheAnswerLeavesItsGameRunning(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	host := s.puppet("a", protocol.Hello{})
	relay := stores.Relay(t, s.database)
	s.database = relay.URL
	starter := s.replica().Providers[0]

	host.mu.Lock() // so that it does not answer yet
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed := make(chan error)
	go func() {
		_, err := starter.Start(ctx, uuid.NewString(), game, providers.Assignment{})
		failed <- err
	}()
	require.Eventually(t, func() bool {
		var orders int
		return s.sql.QueryRow(t.Context(), "SELECT count(*) FROM host_containers").Scan(&orders) == nil && orders == 1
	}, patience, tick)
	relay.Freeze()
	cancel() // the start gives up, but cannot withdraw its order until the game runs
	host.mu.Unlock()
	listed := func() bool {
		all, err := s.List(t.Context())
		return err == nil && len(all) == 1
	}
	require.Eventually(t, listed, patience, tick)
	relay.Restore()
	require.Error(t, <-failed)
	require.True(t, listed())
}
