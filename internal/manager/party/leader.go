package party

import (
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// leaderTimeout is how long a leader may be in no game, and not use the party, before a member may replace them.
const leaderTimeout = 5 * time.Minute

// Promote makes a member the leader. The leader may do so, and any member once the leader has gone.
func (p *Parties) Promote(ctx context.Context, player, member string) (wire.Party, error) {
	return p.change(ctx, player, "", func(t *partyTx) error {
		switch {
		case t.own == nil:
			return ErrNone
		case !slices.Contains(t.own.Members, member):
			return world.Refuse(wire.NotFound, "that player is not in the party; GET /v1/party lists its members")
		case member == t.own.Members[0]:
			return nil
		case player != t.own.Members[0]:
			if err := t.checkLeaderGone(ctx); err != nil {
				return err
			}
		}
		t.notify = append(t.notify, player)
		if err := t.q.PartyPromote(ctx, member); err != nil {
			return err
		}
		return t.q.PartyLed(ctx, p.clock.Now(), t.own.ID)
	})
}

func (t *partyTx) checkLeaderGone(ctx context.Context) error {
	leader, since := t.own.Members[0], t.clock.Now().Add(-leaderTimeout)
	played, err := t.q.PlayedSince(ctx, leader, since)
	if err == nil && (played || t.own.LedAt.After(since)) {
		return world.Refuse(wire.Forbidden,
			"the party's leader, %q, has played or used the party in the last %.0f minutes; "+
				"ask them to hand over, or try again once they have been gone that long",
			leader, leaderTimeout.Minutes())
	}
	return err
}
