package main

import (
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	pooled = `
builds: [{name: pooled, command: [worldtree, demo], ports: {game: 7777/tcp}, sdk: agones, warm: 2}]
profiles: [{name: pooled, build: pooled, idle: 10m, seat_hold: 10m,
   zones: [{name: commons, map: Meadow, max_players: 40}]}]`
	// refillPause is for the pool to fill. A spare that is late counts against the case.
	refillPause = 500 * time.Millisecond
)

// warmPool times the join that claims a spare, against the next join to the same world.
//
// The pool has two spares, and there are 31 samples. It can miss its target for the reason that wakes gives.
func warmPool(ctx context.Context, r *rig) ([]result, error) {
	s, err := r.newStores(ctx)
	if err != nil {
		return nil, err
	}
	r.Later(func() error { return r.killSpares(context.WithoutCancel(ctx), s) })
	m, err := r.serve(ctx, s)
	if err != nil {
		return nil, err
	}
	if _, err := m.admin.Apply(ctx, "pool", []byte(pooled), false); err != nil {
		return nil, err
	}
	var cold, warm samples
	for range r.rounds(31, 7) {
		proxy, err := m.admin.CreateProxy(ctx, wire.NewProxy{Name: "Bench", Profile: "pooled"})
		if err = errors.Join(err, clock.Sleep(ctx, refillPause)); err != nil {
			return nil, err
		}
		for _, into := range []*samples{&cold, &warm} {
			took, err := m.join(ctx, proxy.ID, "")
			if err != nil {
				return nil, err
			}
			*into = append(*into, millis(took))
		}
		if err := m.archiveAll(ctx); err != nil {
			return nil, err
		}
	}
	return []result{{
		name: "cold join on a warm process pool", format: "%.1f ms",
		measured: cold, baseline: warm, against: "a warm join",
		target: "p50 <= baseline + 25 ms", met: cold.p50() <= warm.p50()+25,
	}}, nil
}

// killSpares stops the spares, which outlive their manager.
func (r *rig) killSpares(ctx context.Context, s stores) error {
	provider, err := r.provider(ctx, s)
	if err != nil {
		return err
	}
	return provider.Prepare(ctx, nil)
}
