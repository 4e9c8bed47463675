// Package overview is what an operator looks at: the installation's figures, now and over
// the last hour, how full the providers are, and where a player is.
package overview

import (
	"context"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// A sample bears the time at which its step ends.
	step = 10 * time.Second
	kept = time.Hour
	// writeLag is how long the replicas get to write a step before it is shown.
	writeLag = 2 * time.Second
	// recent is what the joins of "now" are averaged over.
	recent = time.Minute
)

// Overview records this replica's share of the figures, and reads everybody's.
type Overview struct {
	store     *postgres.Store
	seats     *seats.Seats
	clock     *clock.Clock
	log       backend.Log
	parties   *party.Parties
	providers []Provider

	tally
	last lastReading
	mu   sync.Mutex
	// unwritten keeps the joins of an outage in the steps in which they happened.
	unwritten map[time.Time]*counts
}

// New returns one replica's Overview.
func New(b *backend.Backend, parties *party.Parties, all []Provider) *Overview {
	return &Overview{store: b.Store, seats: b.Seats, clock: b.Clock, log: b.Log, parties: parties, providers: all}
}

// Run writes a sample at the end of each step, until ctx ends.
func (o *Overview) Run(ctx context.Context) {
	for {
		now := o.clock.Now()
		end := stepOf(now)
		select {
		case <-time.After(end.Sub(now)):
			o.log.Report(o.writeJoins(ctx, end), "record joins")
			o.log.Report(o.store.GaugesSample(ctx, end), "record the gauges")
			o.log.Report(o.store.SamplesPrune(ctx, end.Add(-kept-step)), "prune the samples")
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			defer cancel()
			o.log.Report(o.writeJoins(last, end), "record joins")
			return
		}
	}
}

func stepOf(t time.Time) time.Time { return t.UTC().Truncate(step).Add(step) }

func (o *Overview) writeJoins(ctx context.Context, end time.Time) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if taken := o.take(); taken != (counts{}) {
		if o.unwritten == nil {
			o.unwritten = map[time.Time]*counts{}
		}
		if earlier := o.unwritten[end]; earlier != nil {
			taken.add(earlier[:])
		}
		o.unwritten[end] = &taken
	}
	var err error
	for at, c := range o.unwritten {
		if err == nil {
			err = o.store.JoinsAdd(ctx, at, c[:])
		}
		if err == nil || end.Sub(at) > kept {
			delete(o.unwritten, at)
		}
	}
	return err
}

// Read returns the figures of all replicas together.
func (o *Overview) Read(ctx context.Context) (wire.Overview, error) {
	now := o.clock.Now().UTC()
	if err := o.writeJoins(context.WithoutCancel(ctx), stepOf(now)); err != nil {
		return wire.Overview{}, err
	}
	g, err := o.store.Reader.GaugesNow(ctx)
	if err != nil {
		return wire.Overview{}, err
	}
	view := wire.Overview{
		Now: wire.Figures{
			At: now, Players: g.Players, ProxiesRunning: g.Proxies,
			Instances: g.Starting + g.Ready + g.Draining, Queued: g.Queued,
		},
		Instances: wire.InstanceCounts{Starting: g.Starting, Ready: g.Ready, Draining: g.Draining},
		Step:      int(step.Seconds()),
	}
	if view.Series, err = o.history(ctx, &view.Now); err != nil {
		return wire.Overview{}, err
	}
	view.Providers, err = o.loads(ctx)
	return view, err
}

// history returns the series, and adds the recent joins to now.
func (o *Overview) history(ctx context.Context, now *wire.Figures) ([]wire.Figures, error) {
	first := stepOf(now.At.Add(-writeLag - kept))
	series := make([]wire.Figures, kept/step)
	for i := range series {
		series[i].At = first.Add(time.Duration(i) * step)
	}
	gauges, err := o.store.Reader.GaugesSince(ctx, first)
	if err != nil {
		return nil, err
	}
	for _, g := range gauges {
		if i := int(g.At.Sub(first) / step); i < len(series) {
			f := &series[i]
			f.Players, f.ProxiesRunning, f.Instances, f.Queued = g.Players, g.Proxies, g.Instances, g.Queued
		}
	}

	joins, err := o.store.Reader.JoinsSince(ctx, first)
	since := now.At.Add(-recent).Truncate(step)
	var lately counts
	for _, row := range joins {
		if row.At.After(since) {
			lately.add(row.Counts)
		}
		if i := int(row.At.Sub(first) / step); i < len(series) {
			var c counts
			c.add(row.Counts)
			c.show(&series[i], step)
		}
	}
	lately.show(now, now.At.Sub(since))
	return series, err
}
