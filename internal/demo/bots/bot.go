package bots

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// dungeonOdds makes a dungeon so many times rarer than an area, since each trip to one starts a game.
const dungeonOdds = 10

// bot is one player. Only its own goroutine touches it.
type bot struct {
	*Options
	number int
	tally  *tally
	dice   *rand.Rand
	caller *client.Client

	player *player.Player // nil while it is not in a game
	at     protocol.Tile
	// proxy is the world of its last seat, and counter that world's.
	proxy    string
	counter  *counter
	counters map[string]*counter
	// lost says that it has lost its game, and not got into another yet.
	lost bool
}

// counter is what a bot knows of its counter in one world.
type counter struct {
	// value is the last that a game confirmed. A count that got no answer may have raised it.
	value, unanswered int64
	known             bool
	// instance holds the counts above saved. It is "" after a goodbye, which saves them all.
	instance string
	saved    int64
}

// run starts nothing new once playing has ended. A request that is under way may go on until finishing ends.
func (b *bot) run(playing, finishing context.Context, joinsOnly bool) {
	for playing.Err() == nil {
		var err error
		switch {
		case b.caller == nil:
			err = b.timed(playing, SignIn, func(ctx context.Context) error {
				caller, err := b.signIn(ctx, b.number)
				if err == nil {
					b.caller = caller
				}
				return err
			})
		case joinsOnly:
			err = b.hold(playing)
		case b.player == nil:
			err = b.enter(playing, finishing, Enter)
		default:
			if b.rest(playing, b.Pace) {
				b.act(playing, finishing)
			}
		}
		if err != nil {
			b.rest(playing, time.Second)
		}
	}
	if b.player != nil {
		b.leave(finishing)
	}
}

// rest waits for about mean, and reports whether the run goes on.
func (b *bot) rest(ctx context.Context, mean time.Duration) bool {
	select {
	case <-time.After(time.Duration((0.5 + b.dice.Float64()) * float64(mean))):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (b *bot) timed(ctx context.Context, op Op, do func(context.Context) error) error {
	if op != Join && op != Resume { // A queue may be as long as the run.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, opTimeout)
		defer cancel()
	}
	began := time.Now()
	err := do(ctx)
	if err == nil || !errors.Is(ctx.Err(), context.Canceled) {
		b.tally.sample(Sample{Bot: b.number, Op: op, Took: time.Since(began), Err: err})
	}
	return err
}

func (b *bot) seat(playing context.Context) (joined wire.Joined, err error) {
	err = b.timed(playing, Join, func(ctx context.Context) (err error) {
		seat, err := b.ask(ctx, b.caller, b.number, nil)
		joined = seat.Joined
		if err == nil {
			b.land(seat)
		}
		return err
	})
	return joined, err
}

// hold is all that a bot can do in a game whose protocol it does not know.
func (b *bot) hold(playing context.Context) error {
	if _, err := b.seat(playing); err != nil {
		return err
	}
	b.tally.present(1)
	defer b.tally.present(-1)
	b.rest(playing, 5*b.Pace)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(playing), leaveTimeout)
	defer cancel()
	return b.timed(ctx, GiveUp, func(ctx context.Context) error { return b.caller.GiveUp(ctx, b.proxy) })
}

// enter joins and takes the seat. After a bad ticket it joins again, as the retry rule says.
func (b *bot) enter(playing, finishing context.Context, op Op) error {
	for tickets := 1; ; tickets++ {
		joined, err := b.seat(playing)
		if err != nil {
			return err
		}
		var p *player.Player
		err = b.timed(finishing, Enter, func(ctx context.Context) (err error) {
			p, err = player.DialAs(ctx, urlOf(joined), joined.Ticket, fmt.Sprint("bot ", b.number))
			return err
		})
		if err == nil {
			b.arrive(p, op, joined.InstanceID)
		}
		if player.CodeOf(err) != protocol.BadTicket || tickets == 3 {
			return err
		}
	}
}

func (b *bot) arrive(p *player.Player, op Op, instance string) {
	b.disconnect()
	b.player, b.at = p, p.Welcome.You.Tile
	b.tally.present(1)
	if b.lost {
		b.lost = false
		b.tally.landing(func(l *Landings) { l.Reseated++ })
	}
	var got int64
	if p.Welcome.Counter != nil {
		got = *p.Welcome.Counter
	}
	c := b.counter
	// A game that crashed loses the counts that it had not saved, but never what it had loaded.
	replaced := op != Travel && c.instance != "" && c.instance != instance
	if b.QuickPlay != "" && replaced && got >= c.saved && got < c.value {
		b.tally.landing(func(l *Landings) { l.Unsaved++ })
		c.value = got
	}
	if op == Travel || c.instance == "" || got < c.saved {
		c.saved = got
	}
	c.instance = instance
	b.check(op, got)
}

// check compares a game's counter with the bot's, and goes on from the game's: a loss is told once.
func (b *bot) check(op Op, got int64) {
	c := b.counter
	if c.known && (got < c.value || got > c.value+c.unanswered) {
		welcome := b.player.Welcome
		b.tally.fault(Fault{
			Bot: b.number, Player: welcome.You.Player, Op: op, Channel: welcome.Channel, Want: c.value, Got: got,
		})
	}
	c.value, c.unanswered, c.known = got, 0, true
}

// disconnect drops the connection, if there is one.
func (b *bot) disconnect() {
	if b.player != nil {
		b.player.Close()
		b.player = nil
		b.tally.present(-1)
	}
}

func (b *bot) act(playing, finishing context.Context) {
	var err error
	switch roll := b.dice.IntN(100); {
	case roll < 2:
		b.disconnect()
		_ = b.timed(playing, Resume, func(ctx context.Context) error { return b.enter(ctx, finishing, Resume) })
	case roll < 3:
		b.leave(finishing)
	case roll < 12 && len(b.player.Welcome.Gates) > 0:
		err = b.travel(finishing)
	case roll < 55:
		err = b.count(finishing)
	default:
		err = b.wander(finishing)
	}
	if err == nil {
		return
	}
	select {
	case <-b.player.Gone():
		b.lose()
	default:
		if player.CodeOf(err) == "" { // With no answer, the bot cannot tell where it stands.
			b.lose()
		}
	}
}

func (b *bot) count(ctx context.Context) error {
	return b.timed(ctx, Count, func(ctx context.Context) error {
		got, err := b.player.Count(ctx)
		if err == nil {
			b.counter.value++
			b.check(Count, got)
		} else if player.CodeOf(err) == "" {
			b.counter.unanswered++
		}
		return err
	})
}

func (b *bot) wander(ctx context.Context) error {
	to := protocol.Tile{X: b.at.X + b.dice.IntN(3) - 1, Y: b.at.Y + b.dice.IntN(3) - 1}
	if _, gate := b.player.Welcome.Gates.At(to); gate || !b.player.Welcome.Map.Open(to) {
		return nil
	}
	return b.step(ctx, to)
}

func (b *bot) step(ctx context.Context, to protocol.Tile) error {
	return b.timed(ctx, Walk, func(ctx context.Context) error {
		at, err := b.player.Walk(ctx, to.X-b.at.X, to.Y-b.at.Y)
		if err == nil {
			b.at = at
		}
		return err
	})
}

// travel walks through a gate one time in four, and otherwise asks.
func (b *bot) travel(ctx context.Context) error {
	here := b.player.Welcome
	gate := here.Gates[b.dice.IntN(len(here.Gates))]
	if gate.Kind == protocol.Dungeon && b.dice.IntN(dungeonOdds) > 0 {
		return nil
	}
	var steps []protocol.Tile
	if b.dice.IntN(4) == 0 {
		steps, _ = player.Route(here.Map, here.Gates, b.at, gate.Tile)
	}
	for _, to := range steps {
		if err := b.step(ctx, to); err != nil {
			return err
		}
	}
	return b.timed(ctx, Travel, func(ctx context.Context) (err error) {
		var p *player.Player
		if len(steps) > 0 {
			p, err = b.player.Pass(ctx, nil)
		} else {
			p, err = b.player.Travel(ctx, gate.Zone)
		}
		if err != nil {
			return err
		}
		b.arrive(p, Travel, p.Welcome.Channel)
		if p.Welcome.Zone != gate.Zone {
			return fmt.Errorf("the gate to %s led to %s", gate.Zone, p.Welcome.Zone)
		}
		return nil
	})
}

func (b *bot) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	if b.timed(ctx, Leave, b.player.Bye) == nil {
		b.counter.instance = ""
	}
	b.disconnect()
}
