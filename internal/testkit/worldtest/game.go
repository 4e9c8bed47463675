package worldtest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Game is a container of the memory provider, which the test speaks for.
type Game struct {
	Assignment wire.Assignment
	Container  providers.Container
	Build      providers.Build

	world *World
	life  context.Context
	exit  chan error

	mu     sync.Mutex
	link   *Link
	roster []wire.Presence
	silent bool
	// unticketed is nil until Report.
	unticketed *wire.Unticketed
}

func (w *World) run(ctx context.Context, c providers.Container, b providers.Build, a providers.Assignment) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	g := &Game{Assignment: a, Container: c, Build: b, world: w, life: ctx, exit: make(chan error, 1)}
	w.mu.Lock()
	w.games = append(w.games, g)
	w.mu.Unlock()
	return w.play(g)
}

// Games lists every game that has been started, oldest first.
func (w *World) Games() []*Game {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.games)
}

// NextGame waits for the next game that it has not yet returned.
func (w *World) NextGame() *Game {
	w.t.Helper()
	w.Eventually("a game to start", func() bool { return len(w.Games()) > w.taken })
	w.taken++
	return w.Games()[w.taken-1]
}

// Game returns the game of an instance.
func (w *World) Game(instanceID string) *Game {
	w.t.Helper()
	games := w.Games()
	at := slices.IndexFunc(games, func(g *Game) bool { return g.Assignment.InstanceID == instanceID })
	require.NotEqual(w.t, -1, at, "no game serves instance %s", instanceID)
	return games[at]
}

// Idle does nothing until the container is stopped or Exit is called.
func (g *Game) Idle() error {
	select {
	case <-g.life.Done():
		return nil
	case err := <-g.exit:
		return err
	}
}

// Auto says hello and ready, answers `drain` with `done` and `evict` with `leave`, and redials.
func (g *Game) Auto() error { return g.keepLinked(g.react) }

// Linked is Auto, but leaves evictions to the test.
func (g *Game) Linked() error {
	return g.keepLinked(func(l *Link, m Message) {
		if m.Type != "evict" {
			g.react(l, m)
		}
	})
}

func (g *Game) keepLinked(react func(*Link, Message)) error {
	for {
		if l, err := g.dial(g.Assignment.URL, g.Assignment.Token, react); err == nil {
			g.use(l)
			l.write(g.report("hello"))
			l.write(`{"type":"ready"}`)
			select {
			case <-l.closed:
			case err := <-g.exit:
				return err
			}
			if l.code == wire.CloseOver {
				return nil
			}
		}
		select {
		case <-g.life.Done():
			return nil
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (g *Game) react(l *Link, m Message) {
	switch m.Type {
	case "drain":
		l.write(`{"type":"done"}`)
	case "evict":
		g.Forget(m.Player, m.Visit)
		l.write(wire.Leave{Header: wire.Header{Type: "leave"}, Player: m.Player, Visit: m.Visit})
	}
}

// Exit ends the game by itself, with an account such as "exit status 1".
func (g *Game) Exit(account string) { g.exit <- errors.New(account) }

// Kill ends the game with no goodbye.
func (g *Game) Kill() { g.world.Memory.Kill(g.Container.ProviderID) }

// Running reports whether the game has neither exited nor been told to stop.
func (g *Game) Running() bool { return g.life.Err() == nil }

// AwaitStop waits until the game no longer runs.
func (g *Game) AwaitStop() {
	g.world.t.Helper()
	g.world.Eventually("a game to be stopped", func() bool { return !g.Running() })
}

// Link returns the game's newest link.
func (g *Game) Link() *Link {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.link
}

func (g *Game) use(l *Link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.link = l
}

// Hello opens a new link, says hello on it, and returns the `start`. Heartbeats follow by themselves.
func (g *Game) Hello() wire.Start { return g.HelloAt(g.Assignment.URL) }

// HelloAt is Hello to the replica at url.
func (g *Game) HelloAt(url string) (start wire.Start) {
	g.world.t.Helper()
	l := g.Dial(url, g.Assignment.Token)
	g.use(l)
	l.Send(g.report("hello"))
	l.Expect("start").Into(&start)
	return start
}

// Ready says `ready`, and waits until the instance is.
func (g *Game) Ready() {
	g.world.t.Helper()
	g.Send(`{"type":"ready"}`)
	g.world.AwaitInstance(g.Assignment.InstanceID, wire.Ready)
}

// Boot is Hello and Ready.
func (g *Game) Boot() {
	g.world.t.Helper()
	g.Hello()
	g.Ready()
}

// Done says `done`.
func (g *Game) Done() { g.Send(`{"type":"done"}`) }

// Silence stops the game's heartbeats.
func (g *Game) Silence() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.silent = true
}

// Report sets the game's players without tickets, and sends a heartbeat.
func (g *Game) Report(count int, names ...string) {
	g.mu.Lock()
	g.unticketed = &wire.Unticketed{Count: count, Names: names}
	g.mu.Unlock()
	g.Send(g.report("heartbeat"))
}

func (g *Game) report(kind string) wire.Roster {
	g.mu.Lock()
	defer g.mu.Unlock()
	return wire.Roster{Header: wire.Header{Type: kind}, Players: slices.Clone(g.roster), Unticketed: g.unticketed}
}

func (g *Game) beat(l *Link, every time.Duration) {
	for {
		select {
		case <-l.closed:
			return
		case <-time.After(every):
		}
		g.mu.Lock()
		silent := g.silent
		g.mu.Unlock()
		if !silent {
			l.write(g.report("heartbeat"))
		}
	}
}

// Send is Link.Send on the newest link.
func (g *Game) Send(message any) { g.Link().Send(message) }

// Expect is Link.Expect on the newest link.
func (g *Game) Expect(kind string) Message { g.world.t.Helper(); return g.Link().Expect(kind) }

// Ask is Link.Ask on the newest link.
func (g *Game) Ask(message any) Message { g.world.t.Helper(); return g.Link().Ask(message) }

// TryAdmit presents a ticket. An admitted player joins the roster.
func (g *Game) TryAdmit(ticket string) Message {
	g.world.t.Helper()
	m := g.Ask(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: ticket})
	if m.Type == "admitted" {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.roster = append(g.roster, wire.Presence{Player: m.Player, Visit: m.Visit})
	}
	return m
}

// Admit presents a ticket that must be good.
func (g *Game) Admit(ticket string) (a wire.Admitted) {
	g.world.t.Helper()
	g.TryAdmit(ticket).Is("admitted").Into(&a)
	return a
}

// Forget takes a visit off the roster, without a word.
func (g *Game) Forget(player string, visit int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.roster = slices.DeleteFunc(g.roster, func(p wire.Presence) bool {
		return p == wire.Presence{Player: player, Visit: visit}
	})
}

// Leave ends a visit, saving data unless that is empty, and returns the reply.
func (g *Game) Leave(a wire.Admitted, data string) Message {
	g.world.t.Helper()
	g.Forget(a.Player, a.Visit)
	return g.Ask(wire.Leave{Header: wire.Header{Type: "leave"}, Player: a.Player, Visit: a.Visit, Data: []byte(data)})
}

// Save writes a world or zone save over a revision, and returns the reply.
func (g *Game) Save(scope, key string, revision int64, data string) Message {
	g.world.t.Helper()
	return g.Ask(wire.Write{
		Header: wire.Header{Type: "save"}, Scope: scope, Key: key, Revision: revision, Data: []byte(data),
	})
}

// Load reads a save, and returns the reply.
func (g *Game) Load(scope, key string) Message {
	g.world.t.Helper()
	return g.Ask(wire.Load{Header: wire.Header{Type: "load"}, Scope: scope, Key: key})
}
