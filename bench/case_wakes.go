package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const oneShard = "profiles: [{name: one, build: game, idle: 1h, seat_hold: 1h, " +
	"zones: [{name: field, max_players: 5000, min_shards: 1, max_shards: 1}]}]"

// wakes compares joining 1,000 sleeping worlds at once with joining 100.
// The worlds stay awake, so later rounds run beside thousands.
//
// Each of three rounds times new players' joins until each has a ticket, on registered servers that link at once.
//
// Why the rate misses its target: a wake is some 30 statements in 7 commits, and none takes a tenth of the time. Of the
// two cores PostgreSQL takes 44 %, the manager 32 %, the load 10 % and Redis 9 %. The target leaves about 5 ms for all
// four, and a wake takes about 20. To try: one transaction for all the proxies that are claimed together, one for the games
// that become ready together, and a placement that is recorded with the registry's claim.
func wakes(ctx context.Context, r *rig) ([]result, error) {
	const many, few = 1000, 100
	a, err := r.arena(ctx, oneShard)
	if err != nil {
		return nil, err
	}
	if _, _, err := a.wake(ctx, few); err != nil { // a cold start would flatter the ratio
		return nil, err
	}
	direct, err := r.directPool(ctx, a.stores)
	if err != nil {
		return nil, err
	}
	inserts, err := oneRowInserts(ctx, direct)
	if err != nil {
		return nil, err
	}
	var rates, insertRates samples
	costs := map[int]*[len(parts)]samples{many: {}, few: {}}
	timed := func(worlds int) probe {
		return func() (float64, error) {
			took, used, err := a.wake(ctx, worlds)
			for part := range parts {
				costs[worlds][part] = append(costs[worlds][part], millis(used[part])/float64(worlds))
			}
			return millis(took), err
		}
	}
	measured, baseline, err := alternate(r.rounds(3, 1), timed(many), func() (float64, error) {
		var three samples // so short a sample is noisy
		for range 3 {
			took, err := timed(few)()
			if err != nil {
				return 0, err
			}
			three = append(three, took)
		}
		rate, err := inserts()
		insertRates = append(insertRates, rate)
		return three.p50(), err
	})
	if err != nil {
		return nil, err
	}
	for _, took := range measured {
		rates = append(rates, many*1000/took)
	}
	rows := []result{atLeast("wakes a second, of 1,000 at once", rates, 0.06, insertRates, oneRow), {
		name: "1,000 sleeping worlds joined at once", format: "%.0f ms",
		measured: measured, baseline: baseline, against: "100",
		target: "ratio <= 12", met: measured.p50() <= 12*baseline.p50(),
	}}
	for part, name := range parts {
		rows = append(rows, result{
			name: "processor time of one such wake in " + name, format: "%.2f ms",
			measured: costs[many][part], baseline: costs[few][part], against: "of 100",
		})
	}
	return rows, nil
}

// wake makes sleeping worlds, has a new player join each at the same moment,
// and times them until the last has a ticket.
func (a *arena) wake(ctx context.Context, worlds int) (took time.Duration, used [len(parts)]time.Duration, err error) {
	connections := &http.Transport{MaxIdleConnsPerHost: worlds}
	defer connections.CloseIdleConnections()
	ids, players := make([]string, worlds), make([]*client.Client, worlds)
	err = cmp.Or(a.register(ctx, worlds), inParallel(worlds, func(n int) error {
		proxy, createErr := a.admin.CreateProxy(ctx, wire.NewProxy{Name: "Bench", Profile: "one"})
		player, err := a.newPlayer()
		player.HTTP = &http.Client{Transport: connections}
		ids[n], players[n] = proxy.ID, player
		return cmp.Or(createErr, err)
	}))
	before, usageErr := a.usage(ctx)
	if err = cmp.Or(err, usageErr); err != nil {
		return 0, used, a.Explain(err)
	}

	answers, errs := make([]wire.Joined, worlds), make([]error, worlds)
	var joining sync.WaitGroup
	began := time.Now()
	for n, id := range ids {
		joining.Go(func() { answers[n], errs[n] = players[n].Join(ctx, id, wire.Join{}, 30*time.Second) })
	}
	joining.Wait()
	took = time.Since(began)

	instances := map[string]bool{}
	for n, joined := range answers {
		if errs[n] == nil && (joined.Ticket == "" || instances[joined.InstanceID]) {
			errs[n] = fmt.Errorf("a join got no seat in an instance of its own: %s %s %s",
				joined.Status, joined.Reason, joined.Detail)
		}
		instances[joined.InstanceID] = true
	}
	// The passes that follow the last ticket belong to these wakes, and not to the next sample.
	err = cmp.Or(cmp.Or(errs...), a.Await(ctx, a.caughtUp))
	after, usageErr := a.usage(ctx)
	if err = cmp.Or(err, usageErr); err != nil {
		return 0, used, a.Explain(err)
	}
	for part := range parts {
		used[part] = after.since(before, part)
	}
	return took, used, nil
}

// caughtUp fails while a proxy is overdue for a pass.
func (s stores) caughtUp(ctx context.Context) error {
	if err := clock.Sleep(ctx, 150*time.Millisecond); err != nil { // for the enqueues in the background
		return err
	}
	return execute(ctx, s.database, `DO $$ BEGIN
		IF EXISTS (SELECT FROM agenda WHERE due_at < now() - interval '1 second')
			THEN RAISE 'the loop is behind'; END IF; END $$`)
}
