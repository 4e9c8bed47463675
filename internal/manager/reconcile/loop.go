// Package reconcile is the loop that makes what should run, run: it observes a proxy, plans, and applies.
// Every replica runs it, and there is no leader.
//
// A change enqueues its proxy in the agenda table. A replica leases the proxies that are due and makes one pass
// over each. The pass commits in one transaction that checks the lease's epoch, so a replica that has lost its
// lease writes nothing. Providers are called after the commit, and a sweep repairs what those calls leave undone.
package reconcile

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/providers"
)

const (
	leaseTime = 5 * time.Second
	// maxPasses is how many run at once. Those claimed together share their reads, and most write nothing.
	maxPasses = 32
	// maxWriters is how many of them may be in a transaction, which leaves connections for everything else.
	maxWriters = 6
	// pollEvery finds the work that falls due with time, or that a dead replica left.
	pollEvery = 250 * time.Millisecond
)

// Provider is a provider as it was configured. With no Region it serves every region.
type Provider struct {
	Name, Region string
	providers.Provider
}

// Serves reports whether the provider may have servers in a region. An empty one is anywhere.
func (p Provider) Serves(region string) bool {
	_, regional := p.Provider.(providers.Regional)
	return regional || region == "" || p.Region == "" || p.Region == region
}

// Options is what a Loop needs beside the backend.
type Options struct {
	Providers []Provider
	Links     *auth.Links
	// URL is where games reach the manager.
	URL         string
	LinkTimeout time.Duration
}

// Loop is one replica's share of the work.
type Loop struct {
	store     *postgres.Store
	seats     *seats.Seats
	bus       *bus.Bus
	clock     *clock.Clock
	log       backend.Log
	metrics   *metrics.Metrics
	agenda    *backend.Agenda
	health    *backend.Health
	delays    *backend.Delays
	occupancy *backend.Occupancy
	Options

	writers   chan struct{}
	releases  batch.Queue[*release]
	closing   atomic.Bool
	preparing sync.RWMutex
	// calls are the provider calls under way, which no pass waits for.
	calls     sync.WaitGroup
	stopping  sync.Map // the provider's id of each container that is being stopped
	cooldowns sync.Map // provider name -> the end of its failureCooldown
}

// New returns a loop that does nothing until Run.
func New(b *backend.Backend, o Options) *Loop {
	l := &Loop{
		store: b.Store, seats: b.Seats, bus: b.Bus, clock: b.Clock, log: b.Log,
		metrics: b.Metrics, agenda: b.Agenda, health: b.Health, delays: b.Delays, occupancy: b.Occupancy,
		Options: o, writers: make(chan struct{}, maxWriters),
	}
	l.releases.Flush = l.releaseUnmarked
	return l
}

// Run works until ctx ends, and then waits for the starts that are under way.
func (l *Loop) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, p := range l.Providers {
		l.zeroStarts(p)
		wg.Go(func() { l.watch(ctx, p) })
		if preparer, ok := p.Provider.(providers.Preparer); ok {
			wg.Go(func() { l.prepare(ctx, p, preparer) })
		}
	}
	l.claim(ctx, &wg)
	wg.Wait()
	l.calls.Wait()
}

// Close makes this replica stop every collection that it looks at, and start none.
func (l *Loop) Close() { l.closing.Store(true) }

// claim leases due proxies and starts their passes, until ctx ends.
func (l *Loop) claim(ctx context.Context, wg *sync.WaitGroup) {
	wake, missed := make(chan struct{}, 1), make(chan struct{}, 1)
	defer l.bus.Wake(bus.Due, bus.All, wake)()
	defer l.bus.Wake(bus.Missed, bus.All, missed)()
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()

	var busy atomic.Int32
	// With less than half the room free it claims nothing, so that a backlog is taken in batches.
	finished := func() {
		if busy.Add(-1) == maxPasses/2 {
			l.wake()
		}
	}
	for {
		if _, err := l.health.UpSince(); err == nil && ctx.Err() == nil && busy.Load() <= maxPasses/2 {
			room := maxPasses - int(busy.Load())
			// A claim that was cancelled might still commit, and leave leases that nobody gives back.
			due, err := l.store.AgendaClaim(context.WithoutCancel(ctx), leaseTime.Seconds(), l.clock.Now(), room)
			l.log.Report(err, "claim due proxies")
			busy.Add(int32(len(due)))
			if len(due) == room {
				l.wake() // there may be more, and others may have finished meanwhile
			}
			if len(due) > 0 {
				wg.Go(func() { l.runPasses(ctx, due, finished) })
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-missed:
			l.log.Report(l.store.AgendaEnqueueAll(ctx), "mark every live proxy")
			l.log.Report(l.store.AgendaRevisit(ctx, l.clock.Now()), "mark the proxies that have just fallen asleep")
		case <-wake:
		case <-ticker.C:
		}
	}
}

// wake has claim look for due proxies now.
func (l *Loop) wake() { l.bus.Local(bus.Hint{Kind: bus.Due}) }

// runPasses makes a pass over each proxy, and calls finished as each gives its lease back.
func (l *Loop) runPasses(running context.Context, leases []db.Agenda, finished func()) {
	// A shutdown lets the passes finish, so that they leave no lease to run out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(running), leaseTime)
	defer cancel()
	began, now := time.Now(), l.clock.Now()
	var wg sync.WaitGroup
	for _, v := range l.read(ctx, leases...) {
		wg.Go(func() {
			defer finished()
			l.countLag(v.lease, now)
			next, err := l.pass(ctx, running, v)
			l.metrics.LoopPass.Observe(time.Since(began).Seconds())
			if err != nil {
				l.log.Report(err, "finish a pass", "proxy", v.lease.ProxyID)
				next = l.clock.Now().Add(time.Second)
			}
			l.releaseLease(ctx, v.lease, next)
		})
	}
	wg.Wait()
}
