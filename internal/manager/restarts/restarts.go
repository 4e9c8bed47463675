// Package restarts archives running worlds at the times of day that their profiles name, after warning their players.
package restarts

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/collections"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// maxLate is how long after its time a restart is still made, as after an outage. A warning is good for less.
	maxLate, maxLateWarning = 10 * time.Minute, 20 * time.Second
	// rereadEvery makes up for a hint that was lost with no sign of it.
	rereadEvery = 10 * time.Minute
)

var scheduler = auth.Caller{ID: "restart", Role: auth.Admin}

type runner struct {
	*backend.Backend
	catalog     *catalog.Catalog
	collections *collections.Collections
	profiles    []db.Profile
}

// Run warns and restarts the worlds whose profiles say so, until ctx ends. Every replica does, and
// each step happens once.
func Run(ctx context.Context, b *backend.Backend, worlds *catalog.Catalog, c *collections.Collections) {
	r := &runner{Backend: b, catalog: worlds, collections: c}
	changed := make(chan struct{}, 1)
	defer b.Bus.Wake(bus.Catalog, bus.All, changed)()
	defer b.Bus.Wake(bus.Missed, bus.All, changed)()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for done, readAt := (time.Time{}), (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-changed:
			readAt = time.Time{}
			continue
		case <-tick.C:
		}
		var err error
		work, now := context.WithoutCancel(ctx), b.Clock.Now()
		if now.Sub(readAt) > rereadEvery {
			if r.profiles, err = b.Store.ProfileList(work); err == nil {
				readAt = now
			}
		}
		if err = cmp.Or(err, r.takeSteps(work, done, now)); err == nil {
			done = now
		}
		b.Log.Report(err, "restart worlds by their schedule")
	}
}

func (r *runner) takeSteps(ctx context.Context, done, now time.Time) (err error) {
	if earliest := now.Add(-maxLate); done.Before(earliest) {
		done = earliest
	}
	for _, row := range r.profiles {
		if p := row.Spec; p.Restart != nil {
			for _, step := range p.Restart.Steps(done, now) {
				err = cmp.Or(err, r.take(ctx, p, step, now))
			}
		}
	}
	return err
}

func (r *runner) take(ctx context.Context, p world.Profile, step world.RestartStep, now time.Time) error {
	if step.Left > 0 && now.Sub(step.At) > maxLateWarning {
		return nil
	}
	runs, err := r.Store.CollectionsToRestart(ctx, step.StartedBefore, p.Name)
	if err != nil || step.Left > 0 {
		return cmp.Or(err, r.warn(ctx, p, step, runs))
	}
	for _, run := range runs {
		err = cmp.Or(err, r.collections.Stop(ctx, scheduler, run, wire.Stop{Reason: "scheduled restart"}))
	}
	return err
}

func (r *runner) warn(ctx context.Context, p world.Profile, step world.RestartStep, runs []db.Collection) error {
	if len(runs) == 0 {
		return nil
	}
	claimed, err := r.Store.RestartWarningClaim(ctx, p.Name, step.At)
	if claimed == 0 {
		return err
	}
	ids := make([]string, len(runs))
	for n, run := range runs {
		ids[n] = run.ProxyID
	}
	r.catalog.Announce(scheduler.ID, strings.ReplaceAll(p.Restart.Message, "{in}", inWords(step.Left)), ids...)
	return nil
}

func inWords(d time.Duration) string {
	n, unit := int(d.Seconds()), "second"
	if d%time.Minute == 0 {
		n, unit = int(d.Minutes()), "minute"
	}
	if n != 1 {
		unit += "s"
	}
	return fmt.Sprint(n, " ", unit)
}
