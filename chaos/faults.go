//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/relay"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

// fault is one way to break things. Its strike returns when it has ended.
type fault struct {
	name   string
	strike func(strike) error
	// silences says that it leaves a game silent, which takes link_timeout to find out.
	silences bool
}

var faults = []fault{
	{name: "replica-killed", strike: strike.killReplica},
	{name: "replica-paused", strike: strike.pauseReplica},
	{name: "replica-cut-off", strike: strike.cutOffReplica},
	{name: "rolling-restart", strike: strike.roll},
	{name: "all-replicas-down", strike: strike.killAll},
	{name: "redis-emptied", strike: strike.emptyRedis},
	{name: "redis-restarted", strike: strike.restartRedis},
	{name: "redis-stale", strike: strike.staleRedis},
	{name: "redis-keys-lost", strike: strike.loseKeys},
	{name: "postgres-restarted", strike: func(s strike) error { return s.restartPostgres(false) }},
	{name: "postgres-crashed", strike: func(s strike) error { return s.restartPostgres(true) }},
	{name: "postgres-read-only", strike: strike.makeReadOnly},
	{name: "postgres-failover", strike: strike.failOver},
	{name: "saves-locked", strike: func(s strike) error { return s.lock("saves") }},
	{name: "table-locked", strike: func(s strike) error { return s.lock(otherTables[s.dice.IntN(len(otherTables))]) }},
	{name: "lost-replies", strike: func(s strike) error {
		return s.disturbNetwork(func(w *relay.Relay) *atomic.Bool { return &w.Lossy })
	}},
	{name: "slow-replies", strike: func(s strike) error {
		return s.disturbNetwork(func(w *relay.Relay) *atomic.Bool { return &w.Slow })
	}},
	{name: "hosts-cut-off", strike: strike.cutOffHosts},
	{name: "proxy-403", strike: strike.blockMachines},
	{name: "servers-killed", strike: strike.killServers},
	{name: "game-killed", strike: strike.killGames},
	{name: "wrapper-killed", strike: strike.killWrapper},
	{name: "game-frozen", strike: strike.freezeGames, silences: true},
	{name: "game-cut-off", strike: strike.cutOffGames},
	{name: "game-ignores-drain", strike: strike.deafenGames},
	{name: "client-never-reads", strike: strike.neverRead},
	{name: "save-flood", strike: func(s strike) error { return s.runGreedy(game.Flood) }},
	{name: "link-never-reads", strike: func(s strike) error { return s.runGreedy(game.Unread) }},
	{name: "slow-downloads", strike: strike.downloadSlowly},
	{name: "guest-joins-all", strike: strike.joinAll},
}

func faultNames() string { return strings.ReplaceAll(round{faults: faults}.name(), "+", ", ") }

// strike is one use of a fault.
type strike struct {
	ctx context.Context
	*crowd
	dice *rand.Rand
	name string
	// afterwards is undone once the round has settled.
	afterwards *child.Cleanups
}

// wait is cut short by an interruption, after which a strike still puts back what it broke.
func (s strike) wait(least, most time.Duration) {
	_ = child.Pause(s.ctx, least+time.Duration(s.dice.Int64N(int64(most-least)+1)))
}

// outlastLinks waits for longer than link_timeout.
func (s strike) outlastLinks() { s.wait(linkTimeout+time.Second, linkTimeout+2*time.Second) }

// until repeats a check until it passes, and gives up after a minute.
func (s strike) until(check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	for {
		if err := check(ctx); err == nil || child.Pause(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

// disturbNetwork affects every connection at once: to the stores, and those of players, games and hosts.
func (s strike) disturbNetwork(trouble func(*relay.Relay) *atomic.Bool) error {
	var switches []*atomic.Bool
	for _, w := range s.networks() {
		switches = append(switches, trouble(w))
	}
	return s.during(4*time.Second, 6*time.Second, switches...)
}

// cutOffHosts is shorter than host_timeout, so their games must go on.
func (s strike) cutOffHosts() error { return s.during(4*time.Second, 8*time.Second, &s.hosts.Held) }

// blockMachines is short enough for games and hosts to redial before they count as silent.
func (s strike) blockMachines() error {
	s.firewall.setBlocking(true)
	defer s.firewall.setBlocking(false)
	s.wait(3*time.Second, 4*time.Second)
	return nil
}

func (s strike) during(least, most time.Duration, switches ...*atomic.Bool) error {
	for _, on := range switches {
		on.Store(true)
		defer on.Store(false)
	}
	s.wait(least, most)
	return nil
}
