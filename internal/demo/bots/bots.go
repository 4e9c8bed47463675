// Package bots plays a world with many real clients, and checks that none loses its counter.
package bots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// MaxBots is the most that one run plays.
const MaxBots = 20_000

const (
	defaultPace  = time.Second
	scoutTimeout = 5 * time.Minute
	greetTimeout = 10 * time.Second
	// opTimeout outlasts the demo's wait at a gate.
	opTimeout = time.Minute
	// leaveTimeout is how long a bot gets, once the run is over, to finish what it is doing, and again to leave.
	leaveTimeout = 10 * time.Second
)

// Op is something that a bot does, and that is timed.
type Op string

// The operations.
const (
	SignIn Op = "sign_in" // until it has a token
	Join   Op = "join"    // until it has a seat, with any wait in the queue
	Enter  Op = "enter"   // from the ticket to the welcome
	Walk   Op = "walk"
	Count  Op = "count"
	Travel Op = "travel"  // until the welcome in the other zone
	Resume Op = "resume"  // from a dropped connection to the next welcome
	Leave  Op = "leave"   // until it is saved
	GiveUp Op = "give_up" // a held seat, in a game that is not the demo
)

var ops = []Op{SignIn, Join, Enter, Walk, Count, Travel, Resume, Leave, GiveUp}

// Sample is one operation that has ended. One that the end of the run cut short gives none.
type Sample struct {
	Bot  int
	Op   Op
	Took time.Duration
	Err  error
}

// Fault is a counter that was lost, went back, or ran ahead of what the bot had counted.
type Fault struct {
	Bot     int    `json:"bot"`
	Player  string `json:"player"`
	Op      Op     `json:"operation"`
	Channel string `json:"channel"`
	Want    int64  `json:"want"`
	Got     int64  `json:"got"`
}

// Options says what to play, and how. The functions may be nil, and are called from many goroutines.
type Options struct {
	// Client reaches the manager. Its token is not used.
	Client   *client.Client
	Proxy    string
	Password string
	// QuickPlay, if it is set, is the profile to quick-play in place of Proxy.
	QuickPlay string
	Bots      int
	Duration  time.Duration
	// Seed fixes each bot's random choices, though not the timing.
	Seed uint64
	// Pace is a bot's mean pause between two actions. If 0, it is a second.
	Pace time.Duration

	// Token makes the token of a bot, numbered from 1, or of the scout, 0. If nil, they are guests.
	Token func(bot int) (string, error)
	// OnSample hears of every operation.
	OnSample func(Sample)
	// OnFault hears of every wrong counter.
	OnFault func(Fault)
	// OnWait hears why the scout has no seat yet.
	OnWait func(wire.Joined)
	// OnStranger hears why the game was not taken for the demo.
	OnStranger func(why string)
	// OnProgress is called once a second.
	OnProgress func(Report)

	regions []wire.Region
	realm   string
}

// Run sends a scout, then plays until the duration or ctx ends, and has every bot leave.
// It returns an error only if the scout could not get in: what happened to the bots is in the report.
func Run(ctx context.Context, o Options) (Report, error) {
	if o.Bots < 1 || o.Bots > MaxBots || o.Duration <= 0 {
		return Report{}, fmt.Errorf("a run needs 1 to %d bots, and a duration above 0", MaxBots)
	}
	o.Pace = cmp.Or(o.Pace, defaultPace)
	if o.QuickPlay != "" {
		if err := o.learnQuickPlay(ctx); err != nil {
			return Report{}, err
		}
	}
	notDemo, err := scout(ctx, o)
	if err != nil {
		return Report{}, err
	}
	if notDemo != "" && o.OnStranger != nil {
		o.OnStranger(notDemo)
	}

	t := newTally(o, notDemo != "")
	// Cancelled, not timed out, so that a bot can tell the run's end from a slow answer.
	playing, stop := context.WithCancel(ctx)
	defer stop()
	defer time.AfterFunc(o.Duration, stop).Stop()
	finishing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	context.AfterFunc(playing, func() { time.AfterFunc(leaveTimeout, abandon) })

	var crowd sync.WaitGroup
	for n := 1; n <= o.Bots; n++ {
		b := &bot{
			Options: &o, number: n, tally: t, counters: map[string]*counter{},
			dice: rand.New(rand.NewPCG(o.Seed, uint64(n))),
		}
		crowd.Go(func() { b.run(playing, finishing, notDemo != "") })
	}
	done := make(chan struct{})
	go func() {
		crowd.Wait()
		close(done)
	}()
	for seconds := time.Tick(time.Second); ; {
		select {
		case <-done:
			return t.report(), nil
		case <-seconds:
			if o.OnProgress != nil {
				o.OnProgress(t.report())
			}
		}
	}
}

// scout joins once, so that a wrong password is one error and not thousands.
// It returns why the game is not the demo, or "" if it is.
func scout(ctx context.Context, o Options) (notDemo string, err error) {
	timedOut := fmt.Errorf("the world gave no seat within %s", scoutTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, scoutTimeout, timedOut)
	defer cancel()
	c, err := o.signIn(ctx, 0)
	if err != nil {
		return "", err
	}
	joined, err := o.ask(ctx, c, 0, o.OnWait)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), greetTimeout+leaveTimeout)
	defer cancel()
	defer func() { _ = c.GiveUp(leaving, joined.ProxyID) }() // Failing that, the seat lapses.

	url := urlOf(joined.Joined)
	if !strings.HasPrefix(url, "ws://") && !strings.HasPrefix(url, "wss://") {
		return fmt.Sprintf("%q is no WebSocket URL", url), nil
	}
	greeting, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	p, err := player.Dial(greeting, url, joined.Ticket)
	if failed, ok := errors.AsType[*net.OpError](err); ctx.Err() != nil || ok && failed.Op == "dial" {
		if p != nil {
			p.Close()
		}
		return "", cmp.Or(ctx.Err(), err)
	}
	switch {
	case player.CodeOf(err) != "":
		return "", nil
	case err != nil:
		return fmt.Sprintf("it gave no welcome: %v", err), nil
	case p.Welcome.Type != protocol.Welcome || p.Welcome.Counter == nil:
		p.Close()
		return "its first message is not the demo's welcome", nil
	}
	_ = p.Bye(greeting)
	return "", nil
}

func (o *Options) signIn(ctx context.Context, bot int) (*client.Client, error) {
	if o.Token != nil {
		token, err := o.Token(bot)
		return o.Client.As(token), err
	}
	guest, err := o.Client.As("").Guest(ctx)
	if code := client.CodeOf(err); code == wire.Forbidden || code == wire.NotFound {
		err = fmt.Errorf("%s signs in no guests; "+
			"set WORLDTREE_SECRET to its secret, and the bots make their own tokens", o.Client.URL())
	}
	return o.Client.As(guest.Token), err
}

func urlOf(joined wire.Joined) string {
	if joined.Connection == nil {
		return ""
	}
	return joined.Connection.URL
}
