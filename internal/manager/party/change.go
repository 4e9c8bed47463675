package party

import (
	"context"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ErrNone refuses what needs a party to somebody who is in none.
var ErrNone = world.Refuse(wire.NotFound, "the player is in no party; create one, or join one by its code")

// Create puts the player in a new party. A repeat, known by its key or by their being alone in theirs, returns that.
func (p *Parties) Create(ctx context.Context, player, key string) (wire.Party, error) {
	if err := world.CheckText("Idempotency-Key", key, world.MaxKey); err != nil {
		return wire.Party{}, err
	}
	// Each new party clears away a few abandoned ones, so they cannot pile up.
	if err := p.store.PartySweep(ctx, p.clock.Now().Add(-abandoned)); err != nil {
		return wire.Party{}, err
	}
	return p.change(ctx, player, "", func(t *partyTx) error {
		alone := t.own != nil && len(t.own.Members) == 1
		sameKey := t.own != nil && key != "" && key == t.own.CreateKey && t.own.Members[0] == player
		if alone || sameKey {
			return nil
		}
		id, err := t.q.PartyCreate(ctx, catalog.NewCode(), key, p.clock.Now())
		if err != nil {
			return err
		}
		return t.move(ctx, player, id)
	})
}

// Join moves the player to the party with the code. If that is refused they stay in the one they were in.
func (p *Parties) Join(ctx context.Context, player, code string) (wire.Party, error) {
	if err := world.CheckText("code", code, world.MaxName); err != nil {
		return wire.Party{}, err
	}
	return p.change(ctx, player, strings.ToUpper(strings.TrimSpace(code)), func(t *partyTx) error {
		if t.named == "" {
			return world.Refuse(wire.NotFound, "no party has this code; ask a member for the current one")
		}
		if t.own != nil && t.own.ID == t.named {
			return nil
		}
		size, err := t.q.PartySize(ctx, t.named)
		if err != nil {
			return err
		}
		if size >= world.MaxParty {
			return world.Refuse(wire.PartyTooLarge,
				"the party is at its limit of %d members; join when somebody has left", world.MaxParty)
		}
		return t.move(ctx, player, t.named)
	})
}

// Leave takes the player out of their party, if they are in one.
func (p *Parties) Leave(ctx context.Context, player string) error {
	_, err := p.change(ctx, player, "", func(t *partyTx) error { return t.remove(ctx, player) })
	return err
}

// partyTx is the transaction of one change, with its parties locked.
type partyTx struct {
	*Parties
	q *db.Queries
	// own is the player's party as it was, or nil. named is the id of the one with the code, or empty.
	own   *db.PartyOfRow
	named string
	// notify is the players whose party has changed, and dungeons the instances whose members have.
	notify, dungeons []string
}

// change runs work under the player's lock, and returns the party that they are in afterwards.
func (p *Parties) change(
	ctx context.Context, player, code string, work func(*partyTx) error,
) (after wire.Party, err error) {
	var t *partyTx
	err = p.store.Tx(ctx, func(q *db.Queries) (err error) {
		t = &partyTx{Parties: p, q: q}
		if err := t.begin(ctx, player, code); err != nil {
			return err
		}
		if err := work(t); err != nil {
			return err
		}
		row, err := find(ctx, q, player)
		if row == nil {
			return err
		}
		after = show(row)
		if len(t.notify) > 0 {
			t.notify = append(t.notify, row.Members...)
		}
		if after.Leader == player {
			return q.PartyLed(ctx, p.clock.Now(), row.ID)
		}
		return q.PartyTouch(ctx, p.clock.Now(), row.ID)
	})
	if err == nil {
		p.bus.Notify(bus.Instance, t.dungeons...)
		slices.Sort(t.notify)
		p.bus.Notify(bus.Party, slices.Compact(t.notify)...)
	}
	return after, err
}

func (t *partyTx) begin(ctx context.Context, player, code string) error {
	if err := postgres.Lock(ctx, t.q, "party member", player); err != nil {
		return err
	}
	locked, err := t.q.PartyLock(ctx, code, player)
	if err != nil {
		return err
	}
	for _, row := range locked {
		if row.Code == code {
			t.named = row.ID
		}
	}
	t.own, err = find(ctx, t.q, player)
	return err
}

func (t *partyTx) move(ctx context.Context, player, partyID string) error {
	if err := t.remove(ctx, player); err != nil {
		return err
	}
	t.notify = append(t.notify, player)
	if err := t.q.PartyUnkick(ctx, partyID, player); err != nil {
		return err
	}
	return t.q.PartyAdd(ctx, partyID, player)
}

// remove takes a member out of t.own.
func (t *partyTx) remove(ctx context.Context, member string) error {
	if t.own == nil {
		return nil
	}
	t.notify = append(t.notify, t.own.Members...)
	if len(t.own.Members) == 1 {
		return t.q.PartyDelete(ctx, t.own.ID)
	}
	if err := t.unqueue(ctx, member); err != nil {
		return err
	}
	if err := t.q.PartyRemove(ctx, member); err != nil {
		return err
	}
	if member == t.own.Members[0] {
		return t.q.PartyLed(ctx, t.clock.Now(), t.own.ID)
	}
	return t.q.PartyTouch(ctx, t.clock.Now(), t.own.ID)
}
