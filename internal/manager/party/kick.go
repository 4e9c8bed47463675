package party

import (
	"context"
	"errors"
	"slices"

	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Kick takes a member out of the leader's party and its dungeons, and changes the code that they know.
// A member who has already left can still be kicked from its dungeons.
func (p *Parties) Kick(ctx context.Context, leader, member string) error {
	if err := world.CheckRequired("player", member, world.MaxKey); err != nil {
		return err
	}
	after, err := p.change(ctx, leader, "", func(t *partyTx) error {
		switch {
		case t.own == nil:
			return ErrNone
		case t.own.Members[0] != leader:
			return world.Refuse(wire.Forbidden, "only the party's leader may kick; ask %q", t.own.Members[0])
		case member == leader:
			return world.Refuse(wire.Invalid, "a leader cannot kick themselves; leave with DELETE /v1/party")
		}
		return t.kick(ctx, member)
	})
	if err == nil { // the kick stands even if this fails, since the admission is refused
		p.log.Report(p.Exclude(context.WithoutCancel(ctx), world.PartyClaim(after.ID), member),
			"keep a kicked player out of a dungeon")
	}
	return err
}

func (t *partyTx) kick(ctx context.Context, member string) error {
	if !slices.Contains(t.own.Members, member) {
		if known, err := t.q.DungeonKnows(ctx, world.PartyClaim(t.own.ID), member); err != nil || !known {
			return err
		}
		return t.q.PartyKick(ctx, t.own.ID, member)
	}
	if err := t.q.PartyRecode(ctx, catalog.NewCode(), t.own.ID); err != nil {
		return err
	}
	if err := t.q.PartyKick(ctx, t.own.ID, member); err != nil {
		return err
	}
	return t.remove(ctx, member)
}

// Exclude stops a party's dungeons being offered to a player whom it has kicked, so that they get one of their own.
func (p *Parties) Exclude(ctx context.Context, claim, player string) error {
	dungeons, err := p.store.DungeonsExclude(ctx, player, claim)
	for _, d := range dungeons {
		err = errors.Join(err, p.seats.Exclude(ctx, d.ProxyID, d.ID, player))
	}
	return err
}
