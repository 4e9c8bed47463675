package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/cluster"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	fleetSettings = `providers: [{name: cluster, kind: agones, kubeconfig: %q, namespace: %q}]`
	// With max at warm, no Pod starts while a sample is taken.
	fleetWorlds = `
builds: [{name: demo, image: %q, sdk: agones, ports: {game: 7777/tcp}, warm: %d, agones: {max: %[2]d}}]
profiles:
  - {name: demo, build: demo, idle: 10m, seat_hold: 10m,
     zones: [{name: commons, max_players: 50}, {name: crypt, kind: dungeon, max_players: 5}]}`

	dungeons = 30
	// allocatorPeriod is how often an idle Agones looks for allocations, by default.
	allocatorPeriod = 500 * time.Millisecond
)

// fleetJoin times the join that wakes a world on a warm Fleet, against a bare allocation.
//
// Each of 21 samples covers the allocation, and the game's link, load and ready. The baseline is a
// GameServerAllocation from the same Fleet, until its reply. In both Fleet cases no Pod starts during a sample, and
// both sides begin at the same evenly spread points of the allocator's 500 ms.
func fleetJoin(ctx context.Context, r *rig) ([]result, error) {
	measured, baseline, err := r.onFleet(ctx, 1, r.rounds(21, 5), wire.Join{}, false)
	if err != nil {
		return nil, err
	}
	return []result{{
		name: "cold join on a warm Fleet", format: "%.1f ms",
		measured: measured, baseline: baseline, against: "a bare allocation",
		target: "p50 <= baseline + 50 ms", met: measured.p50() <= baseline.p50()+50,
	}}, nil
}

// fleetDungeons times many dungeons asked for at once, until the last player has a seat.
//
// 30 players each ask for a dungeon of a sleeping world, 7 times. The baseline is 30 allocations at once, until each
// game has linked to a stand-in that answers from memory, loaded and said that it is ready.
//
// Why it misses its target: both cores are busy throughout (the cluster and its sidecars 55 %, the manager and the
// games 21 %, the stores 21 %), and the games become ready one by one, under their world's lock. To try: a cluster on
// other machines; one transaction for the games that become ready together.
func fleetDungeons(ctx context.Context, r *rig) ([]result, error) {
	measured, baseline, err := r.onFleet(ctx, dungeons, r.rounds(7, 3), wire.Join{Zone: "crypt"}, true)
	if err != nil {
		return nil, err
	}
	return []result{{
		name: fmt.Sprint(dungeons, " dungeons at once"), format: "%.0f ms",
		measured: measured, baseline: baseline, against: "as many allocations whose games report in",
		target: "p50 <= 1.5 x baseline", met: measured.p50() <= 1.5*baseline.p50(),
	}}, nil
}

// onFleet alternates between so many joins at once and so many allocations, which each need a server.
// With reportIn, an allocation lasts until its game has said that it is ready.
func (r *rig) onFleet(
	ctx context.Context, count, rounds int, join wire.Join, reportIn bool,
) (measured, baseline samples, err error) {
	// One to spare, for an area that a world may start beside its dungeons.
	f, err := r.fleet(ctx, count+1)
	if err != nil {
		return nil, nil, err
	}
	// Both sides meet the same evenly spread waits for the allocator.
	// Left to chance, those would outweigh what is measured.
	taken := 0
	phase := func() time.Duration {
		round := taken / 2
		taken++
		return allocatorPeriod * time.Duration(2*round+1) / time.Duration(2*rounds)
	}
	joins := func() (float64, error) {
		proxy, err := f.newWorld(ctx, "")
		if _, waitErr := f.awaitFull(ctx, phase()); err != nil || waitErr != nil {
			return 0, errors.Join(err, waitErr)
		}
		took, err := atOnce(count, func(int) error { _, err := f.joinWith(ctx, proxy, join); return err })
		return took, errors.Join(err, f.archiveAll(ctx))
	}
	allocations := func() (float64, error) {
		name, err := f.awaitFull(ctx, phase())
		if err != nil {
			return 0, err
		}
		servers := make([]string, count)
		took, err := atOnce(count, func(i int) (err error) {
			servers[i], err = f.allocate(ctx, name, reportIn)
			return err
		})
		if err == nil {
			_, err = atOnce(count, func(i int) error { return f.cluster.Delete(ctx, servers[i]) })
		}
		return took, err
	}
	return alternate(rounds, joins, allocations)
}

// fleet is a manager whose one build has a Fleet of a fixed size.
type fleet struct {
	*manager
	cluster      *cluster.Cluster
	installation string
	size         int
	standIn      *standIn
	standInURL   string
}

func (r *rig) fleet(ctx context.Context, size int) (*fleet, error) {
	k8s, err := cluster.Open()
	if err != nil {
		return nil, err
	}
	at := site{
		settings: fmt.Sprintf(fleetSettings, k8s.Kubeconfig, k8s.Namespace),
		worlds:   fmt.Sprintf(fleetWorlds, k8s.Image, size),
	}
	if at.listen, at.url, err = cluster.Manager(); err != nil {
		return nil, err
	}
	s, err := r.newStores(ctx)
	if err != nil {
		return nil, err
	}
	r.Later(func() error { // once the manager has stopped
		ctx := context.WithoutCancel(ctx)
		installation, err := s.installation(ctx)
		if err != nil {
			return err
		}
		return k8s.Clean(ctx, installation)
	})
	f := &fleet{cluster: k8s, size: size, standInURL: nextPort(at.url)}
	if f.standIn, err = r.standIn(nextPort(at.listen)); err != nil {
		return nil, err
	}
	if f.manager, err = r.serveAt(ctx, s, at); err != nil {
		return nil, err
	}
	f.installation, err = s.installation(ctx)
	return f, err
}

// nextPort adds one to the port that an address or a URL ends with.
func nextPort(address string) string {
	colon := strings.LastIndexByte(address, ':') + 1
	port, _ := strconv.Atoi(address[colon:]) // a game will fail to reach port 1
	return address[:colon] + strconv.Itoa(port+1)
}

func (f *fleet) allocate(ctx context.Context, name string, reportIn bool) (server string, err error) {
	if !reportIn {
		return f.cluster.Allocate(ctx, name, nil)
	}
	assignment := wire.Assignment{URL: f.standInURL, Token: "token", InstanceID: "instance", Map: "Meadow"}
	if server, err = f.cluster.Allocate(ctx, name, assignment.Values()); err != nil {
		return "", err
	}
	select {
	case <-f.standIn.ready:
		return server, nil
	case <-time.After(child.Timeout):
		return server, fmt.Errorf("a game did not report in; Pods must be able to reach %s", f.standInURL)
	}
}

// awaitFull waits until all servers are Ready, and returns the Fleet's name at a phase of the allocator's period.
func (f *fleet) awaitFull(ctx context.Context, phase time.Duration) (string, error) {
	for {
		ready, err := f.cluster.Servers(ctx, f.installation, "Ready")
		if err == nil {
			err = clock.Sleep(ctx, allocatorPeriod/2)
		}
		if err != nil {
			return "", f.Explain(fmt.Errorf("waiting for %d Ready servers: %w", f.size, err))
		}
		if len(ready) >= f.size {
			_, _ = f.cluster.Allocate(ctx, "no-such-fleet", nil) // which is refused when the allocator next looks
			return ready[0].Fleet, clock.Sleep(ctx, phase)
		}
	}
}

// atOnce makes count calls side by side, and says how many milliseconds the last took.
func atOnce(count int, call func(i int) error) (float64, error) {
	var wg sync.WaitGroup
	errs, began := make([]error, count), time.Now()
	for i := range count {
		wg.Go(func() { errs[i] = call(i) })
	}
	wg.Wait()
	return millis(time.Since(began)), errors.Join(errs...)
}
