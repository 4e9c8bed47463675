package worldtest

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Join asks once for a seat, without waiting. It must not be refused.
func (r *Replica) Join(player, proxy string) wire.Joined {
	r.world.t.Helper()
	joined, err := r.Player(player).Join(r.world.t.Context(), proxy, wire.Join{}, 0)
	require.NoError(r.world.t, err)
	return joined
}

// Seat joins until the player has a seat.
func (r *Replica) Seat(player, proxy string) wire.Joined {
	r.world.t.Helper()
	ctx, cancel := context.WithTimeout(r.world.t.Context(), Timeout)
	defer cancel()
	joined, err := r.Player(player).Seat(ctx, proxy, wire.Join{}, nil)
	require.NoError(r.world.t, err)
	return joined
}

// Wake starts a sleeping proxy whose games are scripted by hand, and returns its ready game and the player's seat.
func (w *World) Wake(player, proxy string) (*Game, wire.Joined) {
	w.t.Helper()
	w.Join(player, proxy)
	g := w.NextGame()
	g.Boot()
	return g, w.Seat(player, proxy)
}

// Enter seats a player, and has their game admit them.
func (w *World) Enter(player, proxy string) (*Game, wire.Admitted) {
	w.t.Helper()
	seat := w.Seat(player, proxy)
	g := w.Game(seat.InstanceID)
	return g, g.Admit(seat.Ticket)
}

// TryJoin joins once, and returns the status or the code of the refusal.
func (w *World) TryJoin(player, proxy string, join wire.Join) string {
	joined, err := w.Player(player).Join(w.t.Context(), proxy, join, 0)
	return joined.Status + string(client.CodeOf(err))
}

// AwaitReason joins again and again until the player is told to wait for a reason.
func (w *World) AwaitReason(player, proxy, reason string) (joined wire.Joined) {
	w.t.Helper()
	w.Eventually("the reason "+reason, func() bool {
		joined = w.Join(player, proxy)
		return joined.Reason == reason
	})
	return joined
}

// AwaitNoCapacity checks that a player gets the plain cause, and returns what the provider said, which is for staff.
func (w *World) AwaitNoCapacity(player, proxy string) string {
	w.t.Helper()
	require.Equal(w.t, world.NoCapacity, w.AwaitReason(player, proxy, wire.ReasonNoCapacity).Detail)
	return string(w.Do("GET", "/v1/containers?state=requested&proxy="+proxy, w.Token(auth.Admin, "admin"), nil).Body)
}

// FormParty makes a party of players.
func (w *World) FormParty(leader string, members ...string) wire.Party {
	w.t.Helper()
	p, err := w.Player(leader).Party().Create(w.t.Context())
	require.NoError(w.t, err)
	for _, member := range members {
		p, err = w.Player(member).Party().Join(w.t.Context(), p.Code)
		require.NoError(w.t, err)
	}
	return p
}
