package retention

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
)

const proxiesPerStep = 20

// endedProxies deletes ended proxies, each after all that is its own. A large one takes many steps.
func endedProxies(b *backend.Backend) step {
	// Replicas remember which proxy a code names, and the code of one that is deleted is free again.
	deleted := &batch.Set{Flush: func([]string) { b.Bus.Publish(bus.Hint{Kind: bus.Catalog}) }, Pause: time.Second}
	return func(ctx context.Context, before time.Time, most int) (int64, error) {
		var forgotten int
		err := b.Store.Tx(ctx, func(q *db.Queries) error {
			forgotten = 0
			ids, err := q.EndedProxiesClaim(ctx, &before, nil, proxiesPerStep)
			if err != nil {
				return err
			}
			for _, id := range ids {
				rows, err := q.EndedProxyForget(ctx, id, most-forgotten)
				if forgotten += rows; err != nil || forgotten >= most {
					return err
				}
			}
			return nil
		})
		if forgotten > 0 {
			deleted.Add(bus.All)
		}
		return int64(forgotten), err
	}
}

// EndUnused ends the proxies that quick play made and that have slept for age, until ctx ends.
func EndUnused(ctx context.Context, b *backend.Backend, c *catalog.Catalog, age config.Age) {
	if age == config.Forever {
		return
	}
	end := func(ctx context.Context, before time.Time, _ int) (int64, error) {
		ids, err := b.Store.QuickProxiesUnused(ctx, before, proxiesPerStep)
		for i := 0; err == nil && i < len(ids); i++ {
			err = c.EndUnused(ctx, ids[i], before)
		}
		return int64(len(ids)), err
	}
	everyMinute(ctx, b, func(now time.Time) {
		b.Log.Report(forget(ctx, now, age, end), "end unused quick play proxies")
	})
}
