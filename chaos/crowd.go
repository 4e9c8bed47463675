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
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// Residents never leave their permanent world of their own accord.
	residents = 9
	// The others also play in so many temporary worlds, which are created, archived and ended.
	temporaryWorlds = 2
)

// permanentWorlds has the codes of the declared worlds whose games are linked.
var permanentWorlds = []string{"keep", "outpost", "arena"}

// wrappedWorlds lists the others with players. The cabin stays on one machine, and the barge is moved at each sleep.
func (r *rig) wrappedWorlds() []string {
	if r.isCurrent() {
		return []string{"cabin", "barge", harbour}
	}
	return []string{"cabin", "barge"}
}

// crowd is the bots, and the worlds that they know of.
type crowd struct {
	*rig
	bots []*bot
	// paused makes bots begin nothing new. Those who wait for a seat go on waiting.
	paused   atomic.Bool
	stopBots func() error

	mu                   sync.Mutex
	permanent, temporary []string
}

func (r *rig) startBots(ctx context.Context) *crowd {
	c := &crowd{rig: r}
	for _, code := range permanentWorlds {
		c.permanent = append(c.permanent, r.ids[code])
	}
	ctx, cancel := context.WithCancel(ctx)
	var playing sync.WaitGroup
	c.stopBots = func() error { cancel(); playing.Wait(); return nil }
	addAs := func(name string, act func(*bot, context.Context)) {
		b := newBot(c, name, rand.New(rand.NewPCG(r.seed, uint64(len(c.bots)+1))))
		c.bots = append(c.bots, b)
		playing.Go(func() { b.run(ctx, func(ctx context.Context) { act(b, ctx) }) })
	}
	add := func(act func(*bot, context.Context)) { addAs(fmt.Sprint("bot", len(c.bots)), act) }
	for n := range residents {
		add(func(b *bot, ctx context.Context) { b.playResident(ctx, c.permanent[n%len(c.permanent)]) })
	}
	for range r.options.bots - residents {
		add((*bot).playOrdinary)
	}
	add((*bot).manageWorlds)
	add(func(b *bot, ctx context.Context) { b.playWrapped(ctx, r.ids["cabin"], math.MaxInt) })
	for _, code := range r.wrappedWorlds() {
		add(func(b *bot, ctx context.Context) { b.playWrapped(ctx, r.ids[code], 20) })
	}
	add(func(b *bot, ctx context.Context) { b.relocate(ctx, r.ids["barge"]) })
	for n := 0; n < 2*len(r.gateways) && r.isCurrent(); n++ { // at each, one stays and one comes and goes
		add(func(b *bot, _ context.Context) { b.playStock(n/2, []int{math.MaxInt, 20}[n%2]) })
	}
	for n := 0; n < traders && r.isCurrent(); n++ {
		addAs(traderName(n), (*bot).playTrader)
	}
	return c
}

func (c *crowd) world(random *rand.Rand) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Concat(c.permanent, c.temporary)
	return all[random.IntN(len(all))]
}

// manageWorlds is one step of the bot that owns the temporary worlds.
func (b *bot) manageWorlds(ctx context.Context) {
	c := b.crowd
	if len(c.temporary) < temporaryWorlds {
		proxy, err := b.api.CreateProxy(ctx, wire.NewProxy{
			Name: c.log.Unique(), Profile: "linked", Region: []string{"near", "far"}[b.random.IntN(2)],
		})
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.temporary = append(c.temporary, proxy.ID)
		}
		return
	}
	b.pause(ctx, time.Second+time.Duration(b.random.IntN(2000))*time.Millisecond)
	if c.paused.Load() {
		return
	}
	id := c.temporary[b.random.IntN(len(c.temporary))]
	if b.random.IntN(4) == 0 {
		c.mu.Lock()
		c.temporary = slices.DeleteFunc(c.temporary, func(other string) bool { return other == id })
		c.mu.Unlock()
		c.log.Note(record.Entry{Kind: record.Stop, Proxy: id})
		_ = b.api.EndProxy(ctx, id) // if it failed, the world is left to go idle
	} else if proxy, err := b.api.Proxy(ctx, id); err == nil && proxy.CollectionID != nil {
		c.log.Note(record.Entry{Kind: record.Stop, Proxy: id, Collection: *proxy.CollectionID})
		_, _ = b.api.Archive(ctx, *proxy.CollectionID, wire.Stop{Reason: "chaos"}, 2*time.Second) // recorded
	}
}

// retry repeats a call through an outage.
func (r *rig) retry(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := call(ctx)
		_, unreachable := errors.AsType[*client.Unreachable](err)
		if !unreachable && client.CodeOf(err) != wire.Unavailable || clock.Sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}
