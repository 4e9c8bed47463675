package main

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coder/websocket/wsjson"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// namedWorlds measures the manager's processor time with 10,000 watchers, while 2,000 worlds are busy and while 20 are.
//
// Each watcher names the same 20 worlds, as the first page of a list would have them, and those are busy in both. In a
// busy world a player comes or goes every 2 s. The second row leaves out what those visits cost with nobody watching.
func namedWorlds(ctx context.Context, r *rig) ([]result, error) {
	const shown = 20
	if err := enoughFiles(linkCount + watcherCount + 1000); err != nil {
		return nil, err
	}
	a, err := r.arena(ctx, oneShard)
	if err != nil {
		return nil, err
	}
	var links sync.Map
	a.play = func(ctx context.Context, assignment wire.Assignment) error {
		return linked(ctx, assignment, func(s *game.Server) { links.Store(s.Start().Proxy.ID, s) })
	}
	ids, err := a.run(ctx, wire.NewProxy{Profile: "one", Public: new(true)}, linkCount, 1)
	if err != nil {
		return nil, err
	}
	busy := func(worlds int) probe {
		return func() (float64, error) { return a.keepBusy(ctx, ids[:worlds], &links) }
	}
	manyAlone, fewAlone, err := alternate(r.rounds(3, 1), busy(linkCount), busy(shown))
	if err != nil {
		return nil, a.Explain(err)
	}
	all := make([]countWatcher, watcherCount)
	defer hangUp(all)
	if err := inParallel(watcherCount, func(n int) error {
		if err := all[n].open(ctx, a.manager, ids[0]); err != nil {
			return err
		}
		return wsjson.Write(ctx, all[n].conn, wire.Watch{Header: wire.Header{Type: "watch"}, Proxies: ids[:shown]})
	}); err != nil {
		return nil, a.Explain(err)
	}
	many, few, err := alternate(r.rounds(3, 1), busy(linkCount), busy(shown))
	if err == nil && all[watcherCount-1].events.Load() == 0 {
		err = errors.New("a watcher heard nothing of a world that it had named")
	}
	return []result{{
		name: "the manager's work with 10,000 watchers, 2,000 worlds busy", format: "%.2f s", measured: many, baseline: few,
		against: "20 busy", target: "ratio <= 2", met: many.p50() <= 2*few.p50(),
	}, {
		name: "the same, less the work with no watchers", format: "%.2f s",
		measured: samples{many.p50() - manyAlone.p50()}, baseline: samples{few.p50() - fewAlone.p50()}, against: "20 busy",
	}}, err
}

// keepBusy has a player visit each world for 2 s, beginning evenly over 2 s, and returns the manager's processor seconds.
func (a *arena) keepBusy(ctx context.Context, ids []string, links *sync.Map) (float64, error) {
	const stay = 2 * time.Second
	before, err := a.CPU()
	errs := make([]error, len(ids))
	var visits sync.WaitGroup
	for n, id := range ids {
		visits.Go(func() {
			link, _ := links.Load(id)
			server := link.(*game.Server)
			player, err := a.newPlayer()
			if errs[n] = cmp.Or(err, clock.Sleep(ctx, stay*time.Duration(n)/time.Duration(len(ids)))); errs[n] != nil {
				return
			}
			seat, seatErr := player.Seat(ctx, id, wire.Join{}, nil)
			v, err := server.Admit(ctx, seat.Ticket)
			if errs[n] = cmp.Or(seatErr, err, clock.Sleep(ctx, stay)); errs[n] == nil {
				errs[n] = server.Leave(ctx, v, game.PlayerSave{})
			}
		})
	}
	visits.Wait()
	settled := clock.Sleep(ctx, 3*time.Second) // for the last events
	after, cpuErr := a.CPU()
	return (after - before).Seconds(), cmp.Or(err, cmp.Or(errs...), settled, cpuErr)
}
