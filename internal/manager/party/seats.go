package party

import (
	"context"
	"errors"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ErrChanged says that a party is no longer as it was read.
var ErrChanged = errors.New("the party has changed")

// Ask runs ask, which asks a proxy for seats in the party's name, while nobody can leave the party.
// So a member who goes has either gone before, which is ErrChanged, or is taken out of the queue after.
// ask must not use PostgreSQL.
func (p *Parties) Ask(ctx context.Context, party *wire.Party, asker, proxyID string, ask func() error) error {
	// The request is recorded in a transaction of its own, since a rollback would not undo what Redis has done.
	if err := p.unchanged(ctx, party, asker, func(q *db.Queries) error {
		now := p.clock.Now()
		if err := q.PartyForgetAsks(ctx, party.ID, now.Add(-day)); err != nil {
			return err
		}
		return q.PartyAsk(ctx, db.PartyAskParams{PartyID: party.ID, ProxyID: proxyID, Asker: asker, Now: now})
	}); err != nil {
		return err
	}
	return p.unchanged(ctx, party, asker, func(*db.Queries) error { return ask() })
}

// Changed reports whether somebody has left a party since it was read. It waits for a change that is under way.
func (p *Parties) Changed(ctx context.Context, party *wire.Party, member string) bool {
	return errors.Is(p.unchanged(ctx, party, member, func(*db.Queries) error { return nil }), ErrChanged)
}

func (p *Parties) unchanged(ctx context.Context, party *wire.Party, member string, work func(*db.Queries) error) error {
	return p.store.Tx(ctx, func(q *db.Queries) error {
		t := partyTx{Parties: p, q: q}
		if err := t.begin(ctx, member, ""); err != nil {
			return err
		}
		if t.own == nil || t.own.ID != party.ID || len(t.own.Members) < len(party.Members) ||
			!slices.Equal(t.own.Members[:len(party.Members)], party.Members) {
			return ErrChanged // newcomers, who come last, change nothing for those who were read
		}
		return work(q)
	})
}

// unqueue gives up the places that a member has in the party's name, and the seats that others got for them.
// A dungeon that is starting for the party forgets them.
func (t *partyTx) unqueue(ctx context.Context, member string) error {
	asks, err := t.q.PartyAsks(ctx, t.own.ID)
	if err != nil {
		return err
	}
	for _, ask := range asks {
		answers, err := t.seats.Status(ctx, ask.ProxyID, member)
		if err != nil {
			return err
		}
		a := answers[member]
		if slices.Contains(ask.Askers, a.By) && (a.Status == wire.StatusQueued || a.By != member) {
			if err := t.seats.Cancel(ctx, ask.ProxyID, member); err != nil {
				return err
			}
		}
		dungeons, err := t.q.PartyUninvite(ctx, member, ask.ProxyID, world.PartyClaim(t.own.ID))
		if err != nil {
			return err
		}
		t.dungeons = append(t.dungeons, dungeons...)
	}
	return nil
}
