package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const hostSettings = `providers: [{name: metal, kind: hosts, region: here}]`

// idleHost reads the resident memory of a host that is connected and runs no game,
// against the same binary as an empty game.
//
// It reads once a second for 30 s (with -quick, 10 s), and checks each time that the manager lists the host as
// active.
//
// Why it misses its target: the same binary takes as much as an empty game. To try: a binary without the cluster's client.
func idleHost(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveNew(ctx, site{settings: hostSettings, worlds: worlds})
	if err != nil {
		return nil, err
	}
	token, err := m.tokens.Mint(auth.Host, "idle", time.Hour)
	if err != nil {
		return nil, err
	}
	// With no limits, a busy machine does not make it overloaded.
	host, err := r.spawn([]string{"WORLDTREE_URL=" + m.admin.URL(), "WORLDTREE_TOKEN=" + token},
		"host", "--dir", filepath.Join(r.dir, "host"), "--address", "127.0.0.1", "--ports", "21000-21999",
		"--max-cpu", "1", "--max-memory", "1")
	if err != nil {
		return nil, err
	}
	active := func(ctx context.Context) error { return m.activeHosts(ctx, 1) }
	if err := host.Await(ctx, active); err != nil {
		return nil, err
	}
	game, _, err := r.loneGame(ctx)
	if err != nil {
		return nil, err
	}
	sample := func() (float64, error) {
		if err := errors.Join(clock.Sleep(ctx, time.Second), active(ctx)); err != nil {
			return 0, host.Explain(err)
		}
		return host.Megabytes()
	}
	measured, baseline, err := alternate(r.rounds(30, 10), sample, game.Megabytes)
	if err != nil {
		return nil, err
	}
	return []result{{
		name: "idle host's memory", format: "%.1f MB", measured: measured, baseline: baseline, against: "an empty game",
		target: "p99 < 30 MB", met: measured.p99() < 30,
	}}, nil
}

func (m *manager) activeHosts(ctx context.Context, count int) error {
	hosts, err := client.Collect(m.admin.Hosts(ctx), 0)
	inactive := func(h wire.Host) bool { return h.State != "active" }
	if err == nil && (len(hosts) != count || slices.ContainsFunc(hosts, inactive)) {
		return fmt.Errorf("%d hosts should be active: %+v", count, hosts)
	}
	return err
}
