package players

import (
	"cmp"
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Erase deletes what is stored of a player, wholly or not at all: their name, visits, characters and saves.
func (p *Players) Erase(ctx context.Context, by auth.Caller, player string) error {
	if err := cmp.Or(world.CheckRequired("player", player, world.MaxKey), p.checkGone(ctx, player)); err != nil {
		return err
	}
	select {
	case p.erasing <- struct{}{}:
		defer func() { <-p.erasing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	p.known.Remove(player)
	err := p.store.LongChange(ctx, func(q *db.Queries) error {
		for _, erase := range []func(context.Context, string) error{
			q.EraseCharacters, q.EraseSaves, q.EraseEarlierSaves, q.EraseRecords, q.EraseFromAudit,
		} {
			if err := erase(ctx, player); err != nil {
				return err
			}
		}
		return p.audit.Record(ctx, q, by, "player.erase", "", nil)
	})
	if err != nil {
		return err
	}
	p.bus.Publish(bus.Hint{Kind: bus.Catalog}) // worlds may have lost a co-owner, or an allowed player
	return p.parties.Leave(ctx, player)
}

// checkGone refuses a player whose game would save them again, or whose worlds would be left with no owner.
func (p *Players) checkGone(ctx context.Context, player string) error {
	playing, err := p.store.PlayersWhere(ctx, []string{player})
	if len(playing) > 0 {
		return world.Refuse(wire.Conflict, "the player is in the world %s; kick them first", playing[0].ProxyID)
	}
	owned, ownedErr := p.store.ProxyCountOwned(ctx, player)
	if owned > 0 {
		return world.Refuse(wire.Conflict,
			"the player owns %d worlds; end them, or give them another owner, first", owned)
	}
	return cmp.Or(err, ownedErr)
}
