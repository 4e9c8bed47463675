package checkgame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	pollEvery = 25 * time.Millisecond
	stopGrace = 500 * time.Millisecond
	// reportDelay is the wait that lets a game's last messages, its link's end and its exit all arrive,
	// so that the cause is what gets reported.
	reportDelay = 500 * time.Millisecond
	// stallRetries is how often a step runs again, on a fresh game, if it failed after the manager had stalled.
	stallRetries = 2
)

// AnyPort is what a port is declared as, if no file says.
var AnyPort = providers.Port{Number: 7777, Protocol: "tcpudp"}

// check is one run of the steps. It and its manager belong to one goroutine.
type check struct {
	Options
	ctx     context.Context
	runner  *runner.Runner
	saves   *saves
	answers chan string
	visits  int

	// The rest lasts as long as one process of the game.
	manager *manager
	game    *peer
	ports   map[string]int
	peers   []*peer
	// inside is the player who should be staying.
	inside *player
}

// peer is a process or a connection.
type peer struct {
	id   string // of a process
	stop func() error
	gone chan struct{}
	// how it ended and when, once gone is closed
	how string
	at  time.Time
}

func (p *peer) ended() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

// watch runs life in the background, as a peer. life returns how the peer ended.
func (c *check) watch(life func(context.Context) (how string)) *peer {
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	p := &peer{gone: make(chan struct{})}
	p.stop = func() error {
		cancel()
		<-p.gone
		if p.id == "" {
			return nil
		}
		return c.runner.Stop(context.WithoutCancel(ctx), p.id, stopGrace)
	}
	go func() {
		defer close(p.gone)
		p.how = life(ctx)
		p.at = time.Now()
	}()
	c.peers = append(c.peers, p)
	return p
}

func (c *check) spawn(b providers.Build, a wire.Assignment) (*peer, map[string]int, error) {
	started, err := c.runner.Start(c.ctx, uuid.NewString(), b, a)
	if err != nil {
		return nil, nil, err
	}
	p := c.watch(func(ctx context.Context) string {
		for ctx.Err() == nil {
			all, _ := c.runner.List(ctx) // the next look may do better
			i := slices.IndexFunc(all, func(o providers.Container) bool { return o.ID == started.ID })
			if i >= 0 && all[i].Exit != "" {
				return all[i].Exit
			}
			time.Sleep(4 * pollEvery)
		}
		return "stopped"
	})
	p.id = started.ProviderID
	return p, started.Ports, nil
}

func (c *check) launch() (err error) {
	if c.manager, err = newManager(c.Zone, c.Map, c.saves); err != nil {
		return err
	}
	b := c.Build
	b.Name, b.Ports = "check", map[string]providers.Port{"game": AnyPort}
	maps.Copy(b.Ports, c.Build.Ports)
	c.game, c.ports, err = c.spawn(b, c.manager.assignment)
	return err
}

func (c *check) stop() (err error) {
	if c.manager != nil {
		c.manager.close()
	}
	for _, p := range slices.Backward(c.peers) {
		err = errors.Join(err, p.stop())
	}
	c.manager, c.game, c.peers, c.inside = nil, nil, nil, nil
	return err
}

// precondition is what must be running before a step starts.
type precondition int

const (
	needsNothing precondition = iota
	needsGame
	needsPlayer
)

func (c *check) prepare(g precondition) (err error) {
	if g >= needsGame && (c.game == nil || c.manager.over) {
		if err = c.stop(); err == nil {
			_, err = c.link()
		}
		if err == nil {
			_, err = c.ready()
		}
	}
	if err == nil && g == needsPlayer && c.inside == nil {
		_, err = c.admission()
	}
	return err
}

// await serves the link until met is true, and returns late's error if that takes longer than timeout.
// It also returns whatever else goes wrong meanwhile.
func (c *check) await(timeout time.Duration, met func() bool, late func() error) error {
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for deadline := time.Now().Add(timeout); ; {
		c.manager.noteServing()
		if err := cmp.Or(c.ctx.Err(), c.manager.err); err != nil {
			return err
		}
		if met() {
			return nil
		}
		if err := c.unexpectedFault(); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return late()
		}
		select {
		case task := <-c.manager.tasks:
			task()
		case <-tick.C:
		}
	}
}

// unexpectedFault reports a game that exited, a link that it dropped or a player whom it disconnected, unprompted.
func (c *check) unexpectedFault() error {
	m, p := c.manager, c.inside
	switch {
	case c.game.ended() && time.Since(c.game.at) > reportDelay:
		return fault("", "the game to keep running until the manager closes its link with 4410",
			"it ended: "+c.game.how,
			"See its output. A launcher script must exec the game or wait for it.")
	case c.game.ended():
	case m.lost != nil && time.Since(m.lostAt) > reportDelay:
		return fault("", "the link to stay open", "the game dropped it: "+m.lost.Error(),
			"Keep reading from the link at all times, ignore types that you do not know, "+
				"and raise the read limit or inbound buffer to 8.25 MiB.")
	case p != nil && p.peer != nil && p.ended() && time.Since(p.at) > reportDelay:
		return fault("", p.Player+" to stay connected", p.how,
			"Disconnect a player only on their own evict or a drain, never because the link is down. "+
				"A --client must keep running while it is in the game.")
	}
	return nil
}

// heartbeats waits for the next n, on whichever link.
func (c *check) heartbeats(n int) error {
	for range n {
		before := c.manager.beats
		if err := c.await(heartbeat+c.Timeout, func() bool { return c.manager.beats > before }, func() error {
			return fault("heartbeat", "a heartbeat every heartbeat_seconds, which start gave as 1",
				fmt.Sprintf("none for %s", heartbeat+c.Timeout),
				"Send heartbeats from a timer that starts again on each link, "+
					"and that waiting for an answer does not block.")
		}); err != nil {
			return err
		}
	}
	return nil
}

// awaitRoster gives the game a few heartbeats to list a visit, or to stop doing so: some may have been on their way.
func (c *check) awaitRoster(who wire.Presence, listed bool) (bool, error) {
	for range 3 {
		if err := c.heartbeats(1); err != nil || c.manager.lists(who) == listed {
			return true, err
		}
	}
	return false, nil
}
