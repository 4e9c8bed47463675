package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// handOverCommand makes this program a game that only passes its assignment to the bench.
	handOverCommand = "hand-over"
	twoZones        = `
builds: [{name: bare, command: [%q, %s, %q], ports: {game: 7777/tcp}}]
profiles: [{name: two, build: bare,
   zones: [{name: here, max_players: 40, min_shards: 1}, {name: there, max_players: 40, min_shards: 1}]}]
proxies: [{code: two, name: Two, profile: two, always_on: true}]`
)

// travel times a move to a running zone against a join to it, each up to the admission.
//
// The bench holds the links of both zones. It times a saved player's travel, their leave and their admission in the
// other zone, one after another, 101 times. The save before the travel is not counted.
func travel(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveAfresh(ctx)
	if err != nil {
		return nil, err
	}
	here, there, err := r.linkTwoZones(ctx, m)
	if err != nil {
		return nil, m.Explain(err)
	}
	enter := func(to *game.Server) (*game.Visit, time.Duration, error) {
		player, err := m.newPlayer()
		if err != nil {
			return nil, 0, err
		}
		began := time.Now()
		joined, err := player.Seat(ctx, "two", wire.Join{Zone: to.Start().Zone}, nil)
		if err != nil {
			return nil, 0, err
		}
		visit, err := to.Admit(ctx, joined.Ticket)
		return visit, time.Since(began), err
	}
	join := func() (float64, error) {
		visit, took, err := enter(there)
		if err != nil {
			return 0, err
		}
		return millis(took), there.Leave(ctx, visit, game.PlayerSave{})
	}
	move := func() (float64, error) {
		visit, _, err := enter(here)
		if err != nil {
			return 0, err
		}
		took, err := timeTravel(ctx, here, there, visit)
		return millis(took), err
	}
	measured, baseline, err := alternate(r.rounds(101, 31), move, join)
	if err != nil {
		return nil, m.Explain(err)
	}
	return []result{{
		name: "travel to a running zone", format: "%.2f ms",
		measured: measured, baseline: baseline, against: "join and admission",
		target: "p50 <= 2 x baseline", met: measured.p50() <= 2*baseline.p50(),
	}}, nil
}

// timeTravel saves a player, and times their travel, leave and admission.
func timeTravel(ctx context.Context, from, to *game.Server, visit *game.Visit) (time.Duration, error) {
	if err := from.SavePlayer(ctx, visit, game.PlayerSave{Data: 7}); err != nil {
		return 0, err
	}
	began := time.Now()
	seat, err := from.Travel(ctx, game.Trip{Proxy: to.Start().Proxy.ID, Zone: to.Start().Zone}, visit)
	if err != nil {
		return 0, err
	}
	if err := from.Leave(ctx, visit, game.PlayerSave{}); err != nil {
		return 0, err
	}
	arrived, err := to.Admit(ctx, seat.Tickets[visit.Player])
	if err != nil {
		return 0, err
	}
	took := time.Since(began)
	if string(arrived.Data) != "7" {
		return 0, fmt.Errorf("a player saved as 7 arrived as %s", arrived.Data)
	}
	return took, to.Leave(ctx, arrived, game.PlayerSave{})
}

// linkTwoZones starts a world of two zones, and holds both their links.
func (r *rig) linkTwoZones(ctx context.Context, m *manager) (here, there *game.Server, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	file := fmt.Appendf(nil, twoZones, self, handOverCommand, r.dir)
	if _, err := m.admin.Apply(ctx, "bench", file, false); err != nil {
		return nil, nil, err
	}
	var links [2]*game.Server
	for n, zone := range []string{"here", "there"} {
		var assignment wire.Assignment
		if err := m.Await(ctx, func(context.Context) error {
			text, err := os.ReadFile(filepath.Join(r.dir, zone+".json"))
			return errors.Join(err, json.Unmarshal(text, &assignment))
		}); err != nil {
			return nil, nil, err
		}
		done := func(s *game.Server, _ wire.Drain) { _ = s.Done(context.WithoutCancel(ctx), "") }
		if links[n], err = game.Connect(ctx, assignment, game.Options{OnDrain: done}); err != nil {
			return nil, nil, err
		}
		links[n].Ready()
		r.Later(func() error {
			defer links[n].Close()
			return m.archiveAll(context.WithoutCancel(ctx))
		})
	}
	return links[0], links[1], nil
}

// handOver writes its assignment into dir, and waits to be stopped.
func handOver(dir string) error {
	assignment, err := game.FromEnv()
	if err != nil {
		return err
	}
	text, err := json.Marshal(assignment)
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, assignment.Map+".json"), text, 0o600)); err != nil {
		return err
	}
	time.Sleep(caseTimeout)
	return errors.New("nobody stopped this game")
}
