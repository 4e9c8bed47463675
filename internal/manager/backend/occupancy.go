package backend

import (
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
)

// Occupancy keeps the player counts that the browser shows.
type Occupancy struct {
	store *postgres.Store
	bus   *bus.Bus
	log   Log
	stale batch.Set
}

func newOccupancy(store *postgres.Store, hints *bus.Bus, log Log) *Occupancy {
	o := &Occupancy{store: store, bus: hints, log: log}
	o.stale = batch.Set{Flush: o.count, Pause: 400 * time.Millisecond}
	return o
}

// Refresh brings a proxy's count up to date, in the background.
func (o *Occupancy) Refresh(proxyID string) { o.stale.Add(proxyID) }

func (o *Occupancy) count(proxyIDs []string) {
	ctx := context.Background()
	for ids := range slices.Chunk(proxyIDs, 200) {
		var changed []string
		err := o.store.Tx(ctx, func(q *db.Queries) (err error) {
			// The lock keeps one replica's older count from overwriting another's newer one.
			if err = postgres.Lock(ctx, q, "count", ids...); err == nil {
				changed, err = q.OccupancyRefresh(ctx, ids)
			}
			return err
		})
		o.log.Report(err, "count players")
		o.bus.Notify(bus.Proxy, changed...)
	}
}
