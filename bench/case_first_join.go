package main

import "context"

// firstJoin times the join that wakes a world, against the game's own start.
//
// It joins a new sleeping world 31 times, with the process provider. The baseline is the same game from its spawn to
// its ready, under a stand-in manager that answers from memory.
//
// Why it can miss its target: the supervisor is one more start of the binary, and most of a start is the
// initialisation of some 300 packages, none of which takes much over 1 ms. To try: a supervisor that is started ahead
// of need, or a small binary of its own.
func firstJoin(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveAfresh(ctx)
	if err != nil {
		return nil, err
	}
	wake := func() (float64, error) {
		proxy, err := m.newWorld(ctx, "")
		if err != nil {
			return 0, err
		}
		took, err := m.join(ctx, proxy, "")
		if err != nil {
			return 0, err
		}
		return millis(took), m.archiveAll(ctx)
	}
	alone := func() (float64, error) {
		game, took, err := r.loneGame(ctx)
		if err == nil {
			game.Kill()
		}
		return millis(took), err
	}
	measured, baseline, err := alternate(r.rounds(31, 7), wake, alone)
	if err != nil {
		return nil, err
	}
	return []result{{
		name: "first join to a sleeping world", format: "%.1f ms",
		measured: measured, baseline: baseline, against: "the game alone",
		target: "p50 <= baseline + 50 ms", met: measured.p50() <= baseline.p50()+50,
	}}, nil
}
