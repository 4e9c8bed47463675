// Package retention forgets old history, audit entries, characters' saves and ended proxies, and ends unused proxies.
package retention

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/manager/backend"
)

const (
	lookEvery        = time.Minute
	rowsPerStep      = 500
	instancesPerStep = 100
)

// step forgets a few rows that ended before a time, and says how many. It skips those that are locked.
type step func(ctx context.Context, before time.Time, most int) (int64, error)

// Run forgets what is older than keep allows, until ctx ends. Replicas share the work.
func Run(ctx context.Context, b *backend.Backend, keep config.Retention) {
	ended := endedProxies(b)
	everyMinute(ctx, b, func(now time.Time) {
		b.Log.Report(forget(ctx, now, keep.Audit, b.Store.OldAuditForget), "forget old audit entries")
		b.Log.Report(forget(ctx, now, keep.Characters, b.Store.OldCharacterVersionsForget), "forget old saves")
		// In this order, since the rows of each refer to those of the next.
		history := []step{instances(b), b.Store.OldContainersForget, b.Store.OldCollectionsForget}
		b.Log.Report(forget(ctx, now, keep.History, history...), "forget old history")
		b.Log.Report(forget(ctx, now, keep.Ended, ended), "delete ended proxies")
	})
}

// everyMinute goes by the replica's clock, which tests move.
func everyMinute(ctx context.Context, b *backend.Backend, look func(now time.Time)) {
	for next := (time.Time{}); sleep(ctx, time.Second); {
		if now := b.Clock.Now(); now.After(next) {
			next = now.Add(lookEvery)
			look(now)
		}
	}
}

// forget repeats each step until it finds nothing, and sleeps for twice as long as it works.
func forget(ctx context.Context, now time.Time, age config.Age, steps ...step) error {
	for age != config.Forever && len(steps) > 0 {
		began := time.Now()
		forgotten, err := steps[0](ctx, now.Add(-time.Duration(age)), rowsPerStep)
		if err != nil || !sleep(ctx, 2*time.Since(began)) {
			return err
		}
		if forgotten == 0 {
			steps = steps[1:]
		}
	}
	return nil
}

// instances forgets ended instances, each after its visits.
func instances(b *backend.Backend) step {
	return func(ctx context.Context, before time.Time, most int) (forgotten int64, err error) {
		err = b.Store.Tx(ctx, func(q *db.Queries) error {
			ids, err := q.OldInstancesClaim(ctx, before, instancesPerStep)
			forgotten = 0
			if err != nil || len(ids) == 0 {
				return err
			}
			visits, err := q.OldVisitsForget(ctx, ids, most)
			if err != nil {
				return err
			}
			emptied, err := q.OldInstancesForget(ctx, ids)
			forgotten = visits + emptied
			return err
		})
		return forgotten, err
	}
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
