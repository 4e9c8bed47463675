//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	traders, itemsEach = 8, 5

	realmFile = `
profiles:
  - {name: market, build: linked, realm: chaos, idle: 2s, seat_hold: 4s, start_timeout: 10s, drain: 3s,
     zones: [{name: town, max_players: 3, max_shards: 3}]}
proxies:
  - {code: bazaar, name: Bazaar, profile: market, region: near}
  - {code: atoll, name: Atoll, profile: market, region: far}
`
	// One statement sees one moment.
	itemsQuery = `
SELECT coalesce(string_agg(item, ' ' ORDER BY item), '')
FROM (SELECT data FROM characters UNION ALL SELECT data FROM saves WHERE scope = 'world' AND key = $1) held,
	json_array_elements_text(convert_from(data, 'UTF8')::json) item`
)

var realmWorlds = []string{"bazaar", "atoll"}

func traderName(n int) string { return fmt.Sprint("trader", n) }

func firstItems(of string) json.RawMessage {
	var items game.Items
	for n := range itemsEach {
		items = append(items, fmt.Sprint(of, "/", n))
	}
	text, _ := json.Marshal(items) // plain values cannot fail
	return text
}

// openRealm gives each trader a character, and it and each world's chest some items.
func (r *rig) openRealm(ctx context.Context) error {
	if _, err := r.admin.Apply(ctx, "realm.yaml", []byte(realmFile), false); err != nil {
		return err
	}
	for _, code := range realmWorlds {
		chest := wire.SaveInfo{Scope: wire.ScopeWorld, Key: game.ChestKey}
		if _, err := r.admin.WriteSave(ctx, code, chest, firstItems(code)); err != nil {
			return err
		}
	}
	for n := range traders {
		name := traderName(n)
		c, err := r.admin.CreateCharacter(ctx, wire.NewCharacter{Realm: "chaos", Name: name, Player: name})
		if err != nil {
			return err
		}
		save := wire.NewCharacterSave{NewSave: wire.NewSave{Data: firstItems(name)}}
		if _, err := r.admin.WriteCharacterSave(ctx, c.ID, save); err != nil {
			return err
		}
	}
	return r.countItems(ctx)
}

func (r *rig) watchItems(ctx context.Context) {
	for clock.Sleep(ctx, 100*time.Millisecond) == nil {
		_ = r.countItems(ctx) // PostgreSQL may be down; the last count must succeed
	}
}

// countItems records the realm's items, if they are not as it last did.
func (r *rig) countItems(ctx context.Context) error {
	if !r.isCurrent() {
		return nil
	}
	var items string
	if err := r.db.QueryRow(ctx, itemsQuery, game.ChestKey).Scan(&items); err != nil {
		return err
	}
	if r.items.Swap(items) != items {
		r.log.Note(record.Entry{Kind: record.Items, Value: items})
	}
	return nil
}

// playTrader is one step of a character, who may also sign in again while their last window still trades and loots.
func (b *bot) playTrader(ctx context.Context) {
	old, roll := b.stay, b.random.IntN(20)
	to := b.crowd.ids[realmWorlds[b.random.IntN(len(realmWorlds))]]
	switch {
	case old == nil || roll == 0:
		var next *stay
		if seat, ok := b.seat(ctx, to, "town"); ok {
			next = b.enter(to, seat.Connection.URL, game.Ask{Ticket: seat.Ticket}, askTimeout)
		}
		b.move(next)
		old.lootOn()
	case roll == 1:
		old.hangUp()
	case roll < 6 && to != old.proxy:
		if answer, _ := old.ask(game.Ask{Do: game.Travel, Proxy: to}); answer.Tickets != nil {
			ask := game.Ask{Ticket: answer.Tickets.Tickets[b.name]}
			b.move(b.enter(to, answer.Tickets.Connection.URL, ask, askTimeout))
			old.lootOn()
		}
	default:
		for _, do := range []string{game.Loot, game.Trade, game.Loot, game.Trade} {
			if _, answered := old.ask(game.Ask{Do: do}); !answered {
				b.move(nil) // its game is frozen or cut off, and will save them late
				return
			}
		}
	}
}

// lootOn has a window that was left behind try for items, in case its game has not heard of that.
func (s *stay) lootOn() {
	if s != nil {
		_ = json.NewEncoder(s.conn).Encode(game.Ask{Do: game.Loot}) // it has usually been evicted
	}
}
