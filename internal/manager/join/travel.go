package join

import (
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Trip is a game's request to move some of its players, together, to a zone.
type Trip struct {
	ProxyID, InstanceID string
	Players             []string
	Zone                string
	// Position is the arrival point as JSON, or nil.
	Position []byte
	Wait     time.Duration
}

// Travel seats the players, who stay in their instance until they use the tickets. They are in the world
// already, so neither a password, a closing nor the zone's `open` stops them.
// If ctx ends or the replica stops, their place is kept for the game's next try.
func (j *Joiner) Travel(ctx context.Context, t Trip) (wire.Joined, error) {
	var visits []db.VisitsOpenRow
	var claim string
	request := func(e *catalog.Entry) (*seats.Request, error) {
		if e.EndedAt != nil {
			return nil, catalog.Ended(e.Name)
		}
		ask, err := newRequest(e, t.Players, t.Zone, j.clock.Now())
		if err != nil {
			return nil, err
		}
		open, err := j.travellers(ctx, t, visits)
		if err != nil {
			return nil, err
		}
		visits = open
		if zone, _ := e.Profile.Zone(t.Zone); zone.Kind == world.Dungeon && claim == "" {
			if claim, err = j.claimOf(ctx, t.Players); err != nil {
				return nil, err
			}
		}
		ask.Claim, ask.Entry.Travel, ask.Entry.Position = claim, true, string(t.Position)
		for n := range visits {
			ask.Entry.Players[n].Character = &visits[n].Persona
		}
		return ask, nil
	}
	answer, err := j.repeat(ctx, t.ProxyID, t.Players[0], time.Now().Add(t.Wait), func() (seats.Answer, error) {
		return j.attempt(ctx, t.ProxyID, j.seats.Join, request)
	})
	switch {
	case world.CodeOf(err) == wire.StaleVisit && visits != nil:
		j.log.Report(j.seats.UnqueueTravel(ctx, t.ProxyID, t.Players...),
			"give up a travel's place", "proxy", t.ProxyID)
		return wire.Joined{}, err
	case err != nil:
		return wire.Joined{}, err
	case answer.Status == wire.StatusQueued:
		return wire.Joined{}, j.abandonTravel(ctx, t, answer)
	}
	joined := answer.Joined(t.ProxyID)
	joined.Tickets = answer.Tickets
	return joined, nil
}

// travellers returns each player's open visit, which must be the same as before, if that is given.
func (j *Joiner) travellers(ctx context.Context, t Trip, before []db.VisitsOpenRow) ([]db.VisitsOpenRow, error) {
	open, err := j.store.VisitsOpen(ctx, t.InstanceID, t.Players)
	if err != nil {
		return nil, err
	}
	visits := make([]db.VisitsOpenRow, len(t.Players))
	for n, player := range t.Players {
		at := slices.IndexFunc(open, func(v db.VisitsOpenRow) bool { return v.Player == player })
		if at < 0 || before != nil && before[n] != open[at] {
			return nil, world.Refuse(wire.StaleVisit, "%q has left this instance or was never in it, "+
				"so nobody travels; name only players who are here", player)
		}
		visits[n] = open[at]
	}
	return visits, nil
}

// abandonTravel ends a travel that is still queued, and says why.
func (j *Joiner) abandonTravel(ctx context.Context, t Trip, answer seats.Answer) error {
	select {
	case <-j.Stopping:
	case <-ctx.Done():
	default:
		if err := j.seats.CancelTravel(ctx, t.ProxyID, t.Players...); err != nil {
			return err
		}
		why := answer.Reason
		if answer.Detail != "" {
			why += ": " + answer.Detail
		}
		return world.Refuse(wire.Code(answer.Reason), "zone %q had no seats within %s (%s), "+
			"so the players stay here; try again, or wait longer", t.Zone, t.Wait, why)
	}
	return world.Refuse(wire.Unavailable,
		"this link is closing; send the travel again on the next, which keeps its place")
}
