package main

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const realmWorlds = `
profiles: [{name: land, build: game, realm: bench,
   zones: [{name: here, max_players: 40, min_shards: 1}, {name: there, max_players: 40, min_shards: 1}]}]`

// realm times a travel to another running world against one to a zone, and a commit against a save.
//
// The bench holds the links of two worlds of two zones. A travel is timed as in the case travel, 201 times. The commit
// is of two characters' saves of 1 KiB, and the save is one of them; each is timed 1,001 times, one after another.
func realm(ctx context.Context, r *rig) ([]result, error) {
	a, err := r.arena(ctx, realmWorlds)
	if err != nil {
		return nil, err
	}
	var links sync.Map
	a.play = func(ctx context.Context, assignment wire.Assignment) error {
		return linked(ctx, assignment, func(s *game.Server) { links.Store(s.Start().Proxy.ID+s.Start().Zone, s) })
	}
	ids, err := a.run(ctx, wire.NewProxy{Profile: "land"}, 2, 2)
	if err != nil {
		return nil, err
	}
	link := func(world int, zone string) *game.Server {
		s, _ := links.Load(ids[world] + zone)
		return s.(*game.Server)
	}
	home := link(0, "here")
	travelTo := func(to *game.Server) probe {
		return func() (float64, error) {
			visit, err := a.enterRealm(ctx, home)
			if err != nil {
				return 0, err
			}
			took, err := timeTravel(ctx, home, to, visit)
			return millis(took), err
		}
	}
	crossing, within, err := alternate(r.rounds(201, 51), travelTo(link(1, "there")), travelTo(link(0, "there")))
	if err != nil {
		return nil, a.Explain(err)
	}

	ann, annErr := a.enterRealm(ctx, home)
	bob, bobErr := a.enterRealm(ctx, home)
	if err := errors.Join(annErr, bobErr); err != nil {
		return nil, err
	}
	save := game.PlayerSave{Data: strings.Repeat("x", 1<<10)}
	commits, saves, err := alternate(r.rounds(1001, 201), timeOf(func() error {
		_, err := home.Commit(ctx, game.PlayerPart(ann, save), game.PlayerPart(bob, save))
		return err
	}), timeOf(func() error { return home.SavePlayer(ctx, ann, save) }))
	return []result{{
		name: "travel to a running world", format: "%.2f ms", measured: crossing, baseline: within, against: "to a zone",
		target: "p50 <= 1.5 x baseline", met: crossing.p50() <= 1.5*within.p50(),
	}, {
		name: "commit of two players", format: "%.2f ms", measured: commits, baseline: saves, against: "one save",
		target: "p50 <= 2 x baseline", met: commits.p50() <= 2*saves.p50(),
	}}, err
}

// enterRealm admits a new player's character.
func (m *manager) enterRealm(ctx context.Context, to *game.Server) (*game.Visit, error) {
	player, err := m.newPlayer()
	if err != nil {
		return nil, err
	}
	if _, err := player.CreateCharacter(ctx, wire.NewCharacter{Realm: "bench", Name: rand.Text()}); err != nil {
		return nil, err
	}
	joined, err := m.seat(ctx, player, to.Start().Proxy.ID, wire.Join{Zone: to.Start().Zone})
	if err != nil {
		return nil, err
	}
	return to.Admit(ctx, joined.Ticket)
}
