package main

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
)

// idleMemory reads a manager's resident memory before and after it has hashed passwords,
// against the same binary as an empty game.
//
// It reads once a second for 10 s, creates a world with a password, joins it, and reads for 10 s more. The stores and
// games are processes of their own, and are not counted.
func idleMemory(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveAfresh(ctx)
	if err != nil {
		return nil, err
	}
	game, _, err := r.loneGame(ctx)
	if err != nil {
		return nil, err
	}
	sample := func() (float64, error) {
		if err := clock.Sleep(ctx, time.Second); err != nil {
			return 0, err
		}
		return m.Megabytes()
	}
	watch := func(name string) (result, error) {
		measured, baseline, err := alternate(r.rounds(10, 3), sample, game.Megabytes)
		return result{
			name: name, format: "%.1f MB", measured: measured, baseline: baseline, against: "an empty game",
			target: "p99 < 60 MB", met: measured.p99() < 60,
		}, err
	}

	fresh, err := watch("idle memory")
	if err != nil {
		return nil, err
	}
	const password = "swordfish"
	proxy, err := m.newWorld(ctx, password)
	if err != nil {
		return nil, err
	}
	if _, err := m.join(ctx, proxy, password); err != nil {
		return nil, err
	}
	after, err := watch("idle memory after a password join")
	if err != nil {
		return nil, err
	}
	return []result{fresh, after}, nil
}
