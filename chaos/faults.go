//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/relay"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

// fault is one way to break things. Its inject returns when it has ended.
type fault struct {
	name   string
	inject func(injector) error
	// silences says that it leaves a game or a gateway silent, which takes link_timeout to find out.
	silences bool
}

var faults = []fault{
	{name: "replica-killed", inject: injector.killReplica},
	{name: "replica-paused", inject: injector.pauseReplica},
	{name: "replica-cut-off", inject: injector.cutOffReplica},
	{name: "rolling-restart", inject: injector.rollingRestart},
	{name: "all-replicas-down", inject: injector.killAll},
	{name: "redis-emptied", inject: injector.emptyRedis},
	{name: "redis-restarted", inject: injector.restartRedis},
	{name: "redis-stale", inject: injector.staleRedis},
	{name: "redis-keys-lost", inject: injector.loseKeys},
	{name: "postgres-restarted", inject: func(s injector) error { return s.restartPostgres(false) }},
	{name: "postgres-crashed", inject: func(s injector) error { return s.restartPostgres(true) }},
	{name: "postgres-read-only", inject: injector.makeReadOnly},
	{name: "postgres-failover", inject: injector.failOver},
	{name: "saves-locked", inject: func(s injector) error { return s.lock("saves") }},
	{name: "table-locked", inject: func(s injector) error {
		return s.lock(otherTables[s.random.IntN(len(otherTables))])
	}},
	{name: "lost-replies", inject: func(s injector) error {
		return s.disturbNetwork(func(w *relay.Relay) *atomic.Bool { return &w.Lossy })
	}},
	{name: "slow-replies", inject: func(s injector) error {
		return s.disturbNetwork(func(w *relay.Relay) *atomic.Bool { return &w.Slow })
	}},
	{name: "objects-slow", inject: func(s injector) error { return s.disturbBucket(&s.bucket.slow) }},
	{name: "objects-away", inject: func(s injector) error { return s.disturbBucket(&s.bucket.away) }},
	{name: "objects-lost", inject: func(s injector) error { return s.disturbBucket(&s.bucket.lost) }},
	{name: "hosts-cut-off", inject: injector.cutOffHosts},
	{name: "proxy-403", inject: injector.blockMachines},
	{name: "gateway-killed", inject: func(s injector) error { return s.replaceGateway(syscall.SIGKILL) }, silences: true},
	{name: "gateway-replaced", inject: func(s injector) error { return s.replaceGateway(syscall.SIGTERM) }},
	{name: "servers-killed", inject: injector.killServers},
	{name: "game-killed", inject: injector.killGames},
	{name: "wrapper-killed", inject: injector.killWrapper},
	{name: "game-frozen", inject: injector.freezeGames, silences: true},
	{name: "game-cut-off", inject: injector.cutOffGames},
	{name: "game-ignores-drain", inject: injector.ignoreDrains},
	{name: "client-never-reads", inject: injector.neverRead},
	{name: "save-flood", inject: func(s injector) error { return s.runGreedy(game.Flood) }},
	{name: "link-never-reads", inject: func(s injector) error { return s.runGreedy(game.Unread) }},
	{name: "slow-downloads", inject: injector.downloadSlowly},
	{name: "guest-joins-all", inject: injector.joinAll},
}

func faultNames() string { return strings.ReplaceAll(round{faults: faults}.name(), "+", ", ") }

// injector is what one injection of a fault works with.
type injector struct {
	ctx context.Context
	*crowd
	random *rand.Rand
	name   string
	// afterwards is undone once the installation has recovered from the round.
	afterwards *child.Cleanups
}

// wait is cut short by an interruption, after which a fault still puts back what it broke.
func (s injector) wait(least, most time.Duration) {
	_ = clock.Sleep(s.ctx, least+time.Duration(s.random.Int64N(int64(most-least)+1)))
}

// outlastLinks waits for longer than link_timeout.
func (s injector) outlastLinks() { s.wait(linkTimeout+time.Second, linkTimeout+2*time.Second) }

// until repeats a check until it passes, and gives up after a minute.
func (s injector) until(check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	for {
		if err := check(ctx); err == nil || clock.Sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

// disturbNetwork affects every connection at once: to the stores, and those of players, games and hosts.
func (s injector) disturbNetwork(trouble func(*relay.Relay) *atomic.Bool) error {
	var switches []*atomic.Bool
	for _, w := range s.networks() {
		switches = append(switches, trouble(w))
	}
	return s.during(4*time.Second, 6*time.Second, switches...)
}

// cutOffHosts is shorter than host_timeout, so their games must go on.
func (s injector) cutOffHosts() error { return s.during(4*time.Second, 8*time.Second, &s.hosts.Held) }

// blockMachines is short enough for games and hosts to redial before they count as silent.
func (s injector) blockMachines() error {
	s.firewall.setBlocking(true)
	defer s.firewall.setBlocking(false)
	s.wait(3*time.Second, 4*time.Second)
	return nil
}

func (s injector) during(least, most time.Duration, switches ...*atomic.Bool) error {
	for _, on := range switches {
		on.Store(true)
		defer on.Store(false)
	}
	s.wait(least, most)
	return nil
}
