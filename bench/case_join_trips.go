package main

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
)

// joinTrips counts what a join to a running public world asks of each store.
//
// A relay in front of each store counts a round trip each time the manager sends after the store has answered. A
// sample is 500 joins, one after another, less an idle window of the same length; there are 7, and their p50 is
// judged. The target's 0.02 allows for periodic work that falls into only one window, which can also make a figure
// negative. A replica reads a busy proxy from PostgreSQL again every 5 s, however many join it.
func joinTrips(ctx context.Context, r *rig) ([]result, error) {
	const (
		joins = 500
		// slack is for periodic work that falls into one window and not the other.
		slack = 0.02
	)
	direct, err := r.newStores(ctx)
	if err != nil {
		return nil, err
	}
	postgres, postgresErr := r.relay(direct.database)
	redis, redisErr := r.relay(direct.redis)
	if err := errors.Join(postgresErr, redisErr); err != nil {
		return nil, err
	}
	m, err := r.serve(ctx, stores{postgres.url, redis.url})
	if err != nil {
		return nil, err
	}
	proxy, err := m.newWorld(ctx, "")
	if err != nil {
		return nil, err
	}
	if _, err := m.join(ctx, proxy, ""); err != nil {
		return nil, err
	}
	if err := clock.Sleep(ctx, time.Second); err != nil { // the wake's last passes are not a join's
		return nil, err
	}

	rows := []result{
		{name: "join: Redis round trips", target: "1 ± 0.02"},
		{name: "join: PostgreSQL round trips", target: "0 ± 0.02"},
	}
	count := func() [2]int64 { return [2]int64{redis.trips.Load(), postgres.trips.Load()} }
	for range r.rounds(7, 3) {
		began, before := time.Now(), count()
		for range joins {
			if _, err := m.join(ctx, proxy, ""); err != nil {
				return nil, err
			}
		}
		between := count()
		if err := clock.Sleep(ctx, time.Since(began)); err != nil {
			return nil, err
		}
		for n, after := range count() {
			busy, idle := float64(between[n]-before[n])/joins, float64(after-between[n])/joins
			rows[n].measured, rows[n].baseline = append(rows[n].measured, busy-idle), append(rows[n].baseline, idle)
		}
	}
	for n, want := range []float64{1, 0} {
		row := &rows[n]
		row.format, row.against, row.net = "%.3f", "idle, subtracted", true
		row.met = math.Abs(row.measured.p50()-want) <= slack
	}
	return rows, nil
}
