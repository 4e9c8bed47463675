package reconcile

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	sweepEvery = 4 * time.Second
	// retryBatch is how many waiting containers one hint of new capacity wakes, oldest first.
	retryBatch = 32
)

// watch sweeps a provider now and then, and at once on a hint.
func (l *Loop) watch(ctx context.Context, p Provider) {
	ended, capacity := make(chan struct{}, 1), make(chan struct{}, 1)
	defer l.bus.Wake(bus.Sweep, bus.All, ended)()
	var wg sync.WaitGroup
	defer wg.Wait()
	if watcher, ok := p.Provider.(providers.Watcher); ok {
		wake := map[providers.Hint]chan struct{}{providers.Ended: ended, providers.Capacity: capacity}
		wg.Go(func() {
			watcher.Watch(ctx, func(h providers.Hint) {
				select {
				case wake[h] <- struct{}{}:
				default:
				}
			})
		})
		wg.Go(func() { l.retryWaiting(ctx, capacity) })
	}

	for failing := false; ; {
		began := time.Now()
		err := l.sweep(ctx, p)
		if err != nil && !failing && ctx.Err() == nil && world.CodeOf(err) != wire.Unavailable {
			l.log.Warn("could not list a provider's containers", "provider", p.Name, "error", err)
		}
		failing = err != nil
		// However many hints come, sweeping takes no more than a fifth of the time.
		if !wait(ctx, min(4*time.Since(began), sweepEvery), nil) || !wait(ctx, sweepEvery, ended) {
			return
		}
	}
}

// retryWaiting retries the containers that wait for capacity, whenever a provider hints that it has more.
func (l *Loop) retryWaiting(ctx context.Context, capacity <-chan struct{}) {
	for wait(ctx, time.Hour, capacity) {
		proxyIDs, err := l.store.ContainersRetryNow(ctx, retryBatch)
		if err == nil && len(proxyIDs) > 0 {
			err = l.store.Enqueue(ctx, proxyIDs...)
			l.bus.Local(bus.Hint{Kind: bus.Due})
		}
		l.log.Report(err, "wake waiting containers")
		wait(ctx, 20*time.Millisecond, nil)
	}
}

// wait sleeps until wake or for most, and reports false if ctx has ended.
func wait(ctx context.Context, most time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
		return false
	case <-wake:
	case <-time.After(most):
	}
	return true
}

// sweep makes the rows agree with the provider, which is the truth about what runs. A row is believed dead
// only if it was read before the list, and a container an orphan only if its row was read after.
func (l *Loop) sweep(running context.Context, p Provider) error {
	ctx, cancel := context.WithTimeout(running, 30*time.Second)
	defer cancel()
	rows, err := l.store.ContainersLive(ctx, p.Name)
	if err != nil {
		return err
	}
	listed, err := listForSweep(ctx, p, rows)
	l.countList(p, err)
	if err != nil {
		return err
	}

	unseen := make(map[string]db.ContainersLiveRow, len(rows))
	for _, row := range rows {
		unseen[row.ID] = row
	}
	for _, c := range listed {
		row := unseen[c.ID]
		if row.ProviderID == c.ProviderID {
			delete(unseen, c.ID)
		}
		if row.State != wire.Running || row.ProviderID != c.ProviderID || c.Exit != "" {
			if err := l.syncContainer(running, p, c); err != nil {
				return err
			}
		} else if row.Strained != c.Strained || row.Leaving != c.Leaving {
			l.setCondition(ctx, row.ProxyID, c)
		}
	}
	for _, row := range unseen {
		if row.Provider == p.Name {
			l.recordEnd(ctx, row.ProxyID, row.ID, "its container has gone from provider "+p.Name)
		}
	}
	return nil
}

// listForSweep prefers a Tracker's copy, so that an idle sweep costs its backend nothing.
func listForSweep(ctx context.Context, p Provider, rows []db.ContainersLiveRow) ([]providers.Container, error) {
	tracker, ok := p.Provider.(providers.Tracker)
	if !ok {
		return p.List(ctx)
	}
	var known []string
	for _, row := range rows {
		if row.Provider == p.Name {
			known = append(known, row.ProviderID)
		}
	}
	return tracker.Tracked(ctx, known)
}

func (l *Loop) setCondition(ctx context.Context, proxyID string, c providers.Container) {
	var instanceIDs []string
	l.log.Report(l.agenda.Change(ctx, proxyID, func(q *db.Queries) (err error) {
		instanceIDs, err = q.ContainerSetCondition(ctx, c.Strained, c.Leaving, c.ID)
		return err
	}), "record a container's condition", "proxy", proxyID, "container", c.ID)
	l.bus.Notify(bus.Instance, instanceIDs...)
}

// syncContainer deals with a listed container that is not simply running as its row says.
func (l *Loop) syncContainer(running context.Context, p Provider, c providers.Container) error {
	row, err := l.containerRow(running, c.ID)
	switch {
	case err != nil:
		return err
	case row.State == wire.Gone, row.Provider == p.Name && row.ProviderID != c.ProviderID:
		l.stop(running, p.Name, "", c.ProviderID)
	case row.Provider != p.Name && row.Provider != "":
		// Two providers share a backend, and this container is the other's.
	case c.Exit != "":
		if row.Provider == "" {
			l.recordPlacement(running, p, c, row.ProxyID)
		}
		if c.Lost {
			if err := l.store.ContainerSetProviderFault(running, false, c.ID); err != nil {
				return err
			}
		}
		l.recordEnd(running, row.ProxyID, c.ID, "the game ended: "+c.Exit)
		l.bus.Local(bus.Hint{Kind: bus.Sweep}) // the next sweep clears it away, now that its end is on record
	case row.State == wire.Requested:
		l.recordPlacement(running, p, c, row.ProxyID)
	case row.State == wire.Stopping:
		l.stop(running, p.Name, c.ID, c.ProviderID)
	}
	return nil
}

// Kill stops every container at once, without a drain.
func (l *Loop) Kill(ctx context.Context) error {
	l.Close()
	errs := []error{l.dropSpares(ctx)}
	for _, p := range l.Providers {
		listed, err := p.List(ctx)
		errs = append(errs, err)
		for _, c := range listed {
			errs = append(errs, p.Stop(ctx, c.ProviderID, 0))
		}
	}
	return errors.Join(errs...)
}
