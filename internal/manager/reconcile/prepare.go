package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	prepareEvery = 20 * time.Second
	prepareRetry = 5 * time.Second
)

// prepare keeps a provider's Fleets or spares in step with the builds.
func (l *Loop) prepare(ctx context.Context, p Provider, preparer providers.Preparer) {
	changed := make(chan struct{}, 1)
	defer l.bus.Wake(bus.Catalog, bus.All, changed)()
	defer l.bus.Wake(bus.Missed, bus.All, changed)()
	for logged := ""; ; {
		pause, failure := prepareEvery, ""
		if err := l.prepareOnce(ctx, p, preparer); err != nil {
			pause, failure = prepareRetry, err.Error()
			if failure != logged && ctx.Err() == nil && world.CodeOf(err) != wire.Unavailable {
				l.log.Warn("could not prepare a provider", "provider", p.Name, "error", err)
			}
		}
		logged = failure
		if !wait(ctx, pause, changed) {
			return
		}
	}
}

func (l *Loop) prepareOnce(ctx context.Context, p Provider, preparer providers.Preparer) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	rows, err := l.store.BuildsServing(ctx)
	if err != nil {
		return err
	}
	var builds []providers.Build
	for _, row := range rows {
		row.Spec.Revision = row.Revision
		if p.Fits(row.Spec) {
			builds = append(builds, row.Spec.Packed())
		}
	}
	l.preparing.RLock()
	defer l.preparing.RUnlock()
	if l.closing.Load() {
		return nil
	}
	return preparer.Prepare(ctx, builds)
}

// dropSpares stops what the providers keep ready, once the loop is closed.
func (l *Loop) dropSpares(ctx context.Context) error {
	l.preparing.Lock()
	defer l.preparing.Unlock()
	var errs []error
	for _, p := range l.Providers {
		if preparer, ok := p.Provider.(providers.Preparer); ok {
			errs = append(errs, preparer.Prepare(ctx, nil))
		}
	}
	return errors.Join(errs...)
}
