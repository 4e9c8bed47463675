// Package party keeps parties: who is in which, and who leads.
//
// A change first takes its player's lock, so that nobody else can put them in a party,
// and then locks the rows of the parties that it is about.
package party

import (
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	day = 24 * time.Hour
	// abandoned is how long a party that nobody uses is kept.
	abandoned = 30 * day
)

// Parties serves parties. It has no state of its own.
type Parties struct {
	store *postgres.Store
	seats *seats.Seats
	bus   *bus.Bus
	clock *clock.Clock
	log   backend.Log
}

// New returns the parties of an installation.
func New(b *backend.Backend) *Parties {
	return &Parties{store: b.Store, seats: b.Seats, bus: b.Bus, clock: b.Clock, log: b.Log}
}

// Of returns the player's party, or nil if they are in none.
func (p *Parties) Of(ctx context.Context, player string) (*wire.Party, error) {
	row, err := find(ctx, p.store.Queries, player)
	if row == nil {
		return nil, err
	}
	// Reading counts as use, but most reads need not write.
	if now := p.clock.Now(); row.Members[0] == player && now.Sub(row.LedAt) > time.Minute {
		err = p.store.PartyLed(ctx, now, row.ID)
	} else if now.Sub(row.TouchedAt) > day {
		err = p.store.PartyTouch(ctx, now, row.ID)
	}
	return new(show(row)), err
}

// Has reports whether there is a party, and all the players are in it.
func Has(party *wire.Party, players ...string) bool {
	outside := func(player string) bool { return !slices.Contains(party.Members, player) }
	return party != nil && !slices.ContainsFunc(players, outside)
}

func find(ctx context.Context, q *db.Queries, player string) (*db.PartyOfRow, error) {
	row, err := q.PartyOf(ctx, player)
	switch {
	case postgres.Missing(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &row, nil
}

func show(row *db.PartyOfRow) wire.Party {
	p := wire.Party{ID: row.ID, Code: row.Code, Leader: row.Members[0], Members: row.Members, ProxyID: row.ProxyID}
	for n, name := range row.Names {
		if name != "" && p.Names == nil {
			p.Names = map[string]string{}
		}
		if name != "" {
			p.Names[row.Members[n]] = name
		}
	}
	return p
}
