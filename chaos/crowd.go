//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// Residents stay in one of the lasting worlds for as long as they are let.
	residents = 9
	// The others also play in so many that are created, archived and ended.
	passingWorlds = 2
)

// The codes of the declared worlds with players. The cabin stays on one machine, and the barge is moved at each sleep.
var (
	lastingWorlds = []string{"keep", "outpost", "arena"}
	wrappedWorlds = []string{"cabin", "barge"}
)

// crowd is the bots, and the worlds that they know of.
type crowd struct {
	*rig
	bots []*bot
	// still makes bots begin nothing new. Those who wait for a seat go on waiting.
	still    atomic.Bool
	disperse func() error

	mu               sync.Mutex
	lasting, passing []string
}

func (r *rig) gather(ctx context.Context) *crowd {
	c := &crowd{rig: r}
	for _, code := range lastingWorlds {
		c.lasting = append(c.lasting, r.ids[code])
	}
	ctx, cancel := context.WithCancel(ctx)
	var playing sync.WaitGroup
	c.disperse = func() error { cancel(); playing.Wait(); return nil }
	add := func(act func(*bot, context.Context)) {
		n := len(c.bots)
		b := newBot(c, fmt.Sprint("bot", n), rand.New(rand.NewPCG(r.seed, uint64(n+1))))
		c.bots = append(c.bots, b)
		playing.Go(func() { b.live(ctx, func(ctx context.Context) { act(b, ctx) }) })
	}
	for n := range residents {
		add(func(b *bot, ctx context.Context) { b.reside(ctx, c.lasting[n%len(c.lasting)]) })
	}
	for range r.options.bots - residents {
		add((*bot).roam)
	}
	add((*bot).govern)
	add(func(b *bot, ctx context.Context) { b.visit(ctx, r.ids["cabin"], math.MaxInt) })
	for _, code := range wrappedWorlds {
		add(func(b *bot, ctx context.Context) { b.visit(ctx, r.ids[code], 20) })
	}
	add(func(b *bot, ctx context.Context) { b.relocate(ctx, r.ids["barge"]) })
	return c
}

func (c *crowd) world(dice *rand.Rand) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Concat(c.lasting, c.passing)
	return all[dice.IntN(len(all))]
}

// govern is the turn of the bot who owns the passing worlds.
func (b *bot) govern(ctx context.Context) {
	c := b.crowd
	if len(c.passing) < passingWorlds {
		proxy, err := b.api.CreateProxy(ctx, wire.NewProxy{
			Name: c.log.Unique(), Profile: "linked", Region: []string{"near", "far"}[b.dice.IntN(2)],
		})
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.passing = append(c.passing, proxy.ID)
		}
		return
	}
	if b.rest(ctx, time.Second+time.Duration(b.dice.IntN(2000))*time.Millisecond); c.still.Load() {
		return
	}
	id := c.passing[b.dice.IntN(len(c.passing))]
	if b.dice.IntN(4) == 0 {
		c.mu.Lock()
		c.passing = slices.DeleteFunc(c.passing, func(other string) bool { return other == id })
		c.mu.Unlock()
		c.log.Note(record.Entry{Kind: record.Stop, Proxy: id})
		_ = b.api.EndProxy(ctx, id) // if it failed, the world is left to go idle
	} else if proxy, err := b.api.Proxy(ctx, id); err == nil && proxy.CollectionID != nil {
		c.log.Note(record.Entry{Kind: record.Stop, Proxy: id, Collection: *proxy.CollectionID})
		_, _ = b.api.Archive(ctx, *proxy.CollectionID, wire.Stop{Reason: "chaos"}, 2*time.Second) // recorded
	}
}

// insist repeats a call through an outage.
func (r *rig) insist(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := call(ctx)
		_, unreachable := errors.AsType[*client.Unreachable](err)
		if !unreachable && client.CodeOf(err) != wire.Unavailable || child.Pause(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}
