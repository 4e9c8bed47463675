package main

import (
	"context"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// quickPlay compares a quick play among 100,000 open worlds with one among 1,000. Each has a manager of its own.
//
// Ten of the worlds run, and the rest sleep. Each of 301 calls is a new player's, who gets a seat.
func quickPlay(ctx context.Context, r *rig) ([]result, error) {
	var probes [2]probe
	for n, count := range []int{100_000, 1000} {
		a, err := r.arena(ctx, oneShard)
		if err != nil {
			return nil, err
		}
		running, err := a.run(ctx, wire.NewProxy{Profile: "one"}, 10, 1)
		if err != nil {
			return nil, err
		}
		if err := execute(ctx, a.database, fmt.Sprintf(`
			INSERT INTO game_server_proxies SELECT copy.* FROM game_server_proxies p, generate_series(11, %d) n,
				jsonb_populate_record(p, jsonb_build_object(
					'id', md5(n::text)::uuid, 'code', 'copy' || n, 'always_on', false, 'request_key', NULL)) copy
			WHERE p.id = '%s'; ANALYZE`, count, running[0])); err != nil {
			return nil, err
		}
		probes[n] = timeOf(func() error {
			player, err := a.newPlayer()
			if err != nil {
				return err
			}
			played, err := player.QuickPlay(ctx, wire.QuickPlay{Profile: "one"}, 10*time.Second)
			if err == nil && played.Ticket == "" {
				err = fmt.Errorf("a quick play got no seat: %s", played.Reason)
			}
			return err
		})
	}
	many, few, err := alternate(r.rounds(301, 101), probes[0], probes[1])
	return []result{{
		name: "quick play among 100,000 open worlds", format: "%.2f ms", measured: many, baseline: few,
		against: "among 1,000", target: "ratio <= 2", met: many.p50() <= 2*few.p50(),
	}}, err
}
