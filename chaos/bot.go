//go:build unix

package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// What a bot may be doing. Only the first two are fine once a fault is over.
const (
	idle     = "resting"
	toldFull = "waiting: " + wire.ReasonFull
	busy     = "in the middle of a call"
)

var zones = []string{"", "", "town", "fields", "crypt"}

// bot is one player, on the Go SDK.
type bot struct {
	crowd  *crowd
	name   string
	random *rand.Rand
	api    *client.Client
	// network is what api's calls go through, after they are recorded.
	network http.RoundTripper
	// source is where it dials games from. If it is nil, that is the address of its joins.
	source net.Addr
	// stay is where the bot is playing, if anywhere, and steps how many more it takes there.
	stay  *stay
	steps int

	doing    atomic.Value
	wants    atomic.Pointer[destination] // what its last join asked for
	answered atomic.Int64                // when a join was last answered, in Unix nanoseconds
}

// destination is a zone of a proxy, or with no zone any of its areas.
type destination struct{ proxy, zone string }

func newBot(c *crowd, name string, random *rand.Rand) *bot {
	b := &bot{crowd: c, name: name, random: random, network: &http.Transport{}}
	b.api = client.New("http://"+c.front.Addr().String(), c.token(auth.Player, name))
	b.api.HTTP = &http.Client{Transport: b}
	b.doing.Store(idle)
	return b
}

// RoundTrip records each call to the manager, and its reply.
func (b *bot) RoundTrip(r *http.Request) (*http.Response, error) {
	call := b.crowd.log.Begin(record.Entry{Kind: record.HTTP, Player: b.name, Detail: r.Method + " " + r.URL.Path})
	response, err := b.network.RoundTrip(r)
	switch {
	case err == nil:
		b.crowd.log.End(call, strconv.Itoa(response.StatusCode))
		if response.StatusCode/100 == 2 && strings.HasSuffix(r.URL.Path, "/join") {
			b.answered.Store(time.Now().UnixNano())
		}
	case r.Context().Err() == context.Canceled:
		b.crowd.log.End(call, record.GaveUp)
	default:
		b.crowd.log.End(call, record.Failed)
	}
	return response, err
}

func (b *bot) run(ctx context.Context, act func(context.Context)) {
	for ctx.Err() == nil {
		b.pause(ctx, time.Duration(50+b.random.IntN(400))*time.Millisecond)
		if b.stay != nil && b.stay.over() {
			b.stay = nil
		}
		if !b.crowd.paused.Load() {
			act(ctx)
		}
	}
	if b.stay != nil {
		b.stay.ask(game.Ask{Do: game.Leave})
		b.stay.hangUp()
	}
}

func (b *bot) pause(ctx context.Context, d time.Duration) {
	b.doing.Store(idle)
	defer b.doing.Store(busy)
	_ = clock.Sleep(ctx, d) // the caller's loop ends
}

// playResident is one step of a bot that never leaves, and never shows a ticket twice.
func (b *bot) playResident(ctx context.Context, proxy string) {
	if b.stay != nil {
		b.stay.ask(game.Ask{Do: game.Build})
	} else if seat, ok := b.seat(ctx, proxy, "town"); ok {
		b.stay = b.enter(proxy, seat.Connection.URL, game.Ask{Ticket: seat.Ticket}, time.Minute)
	}
}

// playOrdinary is one step of an ordinary player, who may also not turn up, click twice, crash, or play in two windows.
func (b *bot) playOrdinary(ctx context.Context) {
	if b.stay == nil {
		b.join(ctx, b.crowd.world(b.random))
		return
	}
	old, ask, roll := b.stay, game.Ask{Do: game.Save}, b.random.IntN(10)
	b.steps--
	switch {
	case b.steps < 0 && roll == 0:
		old.hangUp()
		return
	case b.steps < 0 && roll == 1:
		b.join(ctx, old.proxy)
		return
	case b.steps < 0:
		ask.Do = game.Leave
	case roll < 2:
		ask = game.Ask{Do: game.Travel, Zone: zones[2+b.random.IntN(3)]}
	case roll < 7:
		ask.Do = game.Build
	}
	switch answer, answered := old.ask(ask); {
	case !answered:
		b.join(ctx, old.proxy)
	case ask.Do == game.Leave:
		old.hangUp()
	case answer.Tickets != nil:
		if roll == 0 { // the others leave it to the eviction
			old.ask(game.Ask{Do: game.Leave})
			old.hangUp()
		}
		ask := game.Ask{Ticket: answer.Tickets.Tickets[b.name]}
		b.move(b.enter(old.proxy, answer.Tickets.Connection.URL, ask, askTimeout))
	}
}

func (b *bot) join(ctx context.Context, proxy string) {
	seat, ok := b.seat(ctx, proxy, zones[b.random.IntN(len(zones))])
	roll := b.random.IntN(12)
	if !ok || roll == 0 {
		b.move(nil)
		return
	}
	if roll < 3 {
		go func() { b.enter(proxy, seat.Connection.URL, game.Ask{Ticket: seat.Ticket}, askTimeout).abandon() }()
	}
	b.move(b.enter(proxy, seat.Connection.URL, game.Ask{Ticket: seat.Ticket}, askTimeout))
	b.steps = 2 + b.random.IntN(10)
}

func (b *bot) move(next *stay) {
	b.stay.abandon()
	b.stay = next
}

// seat joins by the SDK's retry rule. It gives up only on a world that is full, and not while the bots are paused.
func (b *bot) seat(ctx context.Context, proxy, zone string) (wire.Joined, bool) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	go func() {
		for clock.Sleep(ctx, 2*time.Second) == nil {
			if b.doing.Load() == toldFull && !b.crowd.paused.Load() {
				giveUp()
			}
		}
	}()
	b.wants.Store(&destination{proxy, zone})
	call := b.crowd.log.Begin(record.Entry{Kind: record.Seat, Proxy: proxy, Player: b.name})
	seat, err := b.api.Seat(ctx, proxy, wire.Join{Zone: zone}, func(queued wire.Joined) {
		b.doing.Store(strings.TrimSpace("waiting: " + queued.Reason + " " + queued.Detail))
		if queued.Reason == wire.ReasonFull || queued.Reason == wire.ReasonStopping {
			call.Detail = wire.ReasonFull
		}
	})
	b.doing.Store(busy)
	call.Instance, call.Ticket = seat.InstanceID, seat.Ticket
	switch {
	case err == nil:
		b.crowd.log.End(call, record.OK)
	case ctx.Err() != nil:
		b.crowd.log.End(call, record.GaveUp)
	default:
		call.Detail = err.Error()
		b.crowd.log.End(call, cmp.Or(string(client.CodeOf(err)), record.Failed))
	}
	return seat, err == nil
}
