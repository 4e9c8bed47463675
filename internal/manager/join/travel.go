package join

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Trip is a game's request to move some of its players, together, to a zone or to another world of its realm.
type Trip struct {
	ProxyID, InstanceID, Realm string
	Players                    []string
	// To is a world's id or code, or empty for their own. Zone may be empty if it is another.
	To, Password, Zone string
	// Position is the arrival point as JSON, or nil.
	Position []byte
	Wait     time.Duration
}

// Travel seats the players, who stay in their instance until they use the tickets, and says in which world.
// If ctx ends or the replica stops, their place is kept for the game's next try.
func (j *Joiner) Travel(ctx context.Context, t Trip) (_ wire.Joined, to string, err error) {
	if to = t.ProxyID; t.To != "" {
		if to, err = j.catalog.ID(ctx, t.To); err != nil {
			return wire.Joined{}, "", err
		}
	}
	if to == t.ProxyID {
		err = world.CheckRequired("zone", t.Zone, world.MaxName)
	} else if t.Realm == "" {
		err = world.Invalid("proxy", "is another world, but this one is in no realm; give both profiles the same realm")
	}
	if err != nil {
		return wire.Joined{}, "", err
	}
	joined, err := j.travel(ctx, t, to)
	return joined, to, err
}

// within asks for seats in the players' own world. Since they are in it, neither a password nor a closing stops them.
func (j *Joiner) within(e *catalog.Entry, t Trip) (*seats.Request, error) {
	if e.EndedAt != nil {
		return nil, catalog.Ended(e.Name)
	}
	ask, err := newRequest(e, t.Players, t.Zone, j.clock.Now())
	if err == nil {
		ask.Entry.Travel = true
	}
	return ask, err
}

// crossing is a trip to another world as a join by its first player, to which that world's rules and quotas apply.
func crossing(t Trip) *Request {
	return &Request{
		By: auth.Caller{ID: t.Players[0], Role: auth.Player}, Address: "instance " + t.InstanceID, trip: &t,
		Join: wire.Join{Players: t.Players, Zone: t.Zone, Password: t.Password},
	}
}

func (j *Joiner) travel(ctx context.Context, t Trip, to string) (wire.Joined, error) {
	var visits []db.VisitsOpenRow
	var claim string
	seat, build := j.seats.Join, func(e *catalog.Entry) (*seats.Request, error) { return j.within(e, t) }
	if to != t.ProxyID {
		r := crossing(t)
		seat, build = j.withinQuota(r, seat), func(e *catalog.Entry) (*seats.Request, error) {
			if e.Profile.Realm != t.Realm {
				return nil, world.Invalid("proxy", "is not in the realm %q; name a world that is", t.Realm)
			}
			r.Character = visits[0].Persona
			return j.request(ctx, e, r)
		}
	}
	request := func(e *catalog.Entry) (*seats.Request, error) {
		open, err := j.travellers(ctx, t, visits)
		if err != nil {
			return nil, err
		}
		visits = open
		ask, err := build(e)
		if err != nil {
			return nil, err
		}
		if zone, _ := e.Profile.Zone(t.Zone); zone.Kind == world.Dungeon && claim == "" {
			if claim, err = j.claimOf(ctx, t.Players); err != nil {
				return nil, err
			}
		}
		ask.Claim, ask.Entry.By, ask.Entry.Position = claim, "", string(t.Position)
		ask.Entry.Crossing = !ask.Entry.Travel
		for n := range visits {
			ask.Entry.Players[n].Character = &visits[n].Persona
		}
		return ask, nil
	}
	answer, err := j.repeat(ctx, to, t.Players[0], time.Now().Add(t.Wait), func() (seats.Answer, error) {
		return j.attempt(ctx, to, seat, request)
	})
	switch {
	case world.CodeOf(err) == wire.StaleVisit && visits != nil:
		j.log.Report(j.seats.UnqueueTravel(ctx, to, t.Players...),
			"give up a travel's place", "proxy", to)
		return wire.Joined{}, err
	case err != nil:
		return wire.Joined{}, err
	case answer.Status == wire.StatusQueued:
		return wire.Joined{}, j.abandonTravel(ctx, t, to, answer)
	}
	joined := answer.Joined(to)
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
func (j *Joiner) abandonTravel(ctx context.Context, t Trip, to string, answer seats.Answer) error {
	select {
	case <-j.Stopping:
	case <-ctx.Done():
	default:
		if err := j.seats.CancelTravel(ctx, to, t.Players...); err != nil {
			return err
		}
		why := answer.Reason
		if answer.Detail != "" {
			why += ": " + answer.Detail
		}
		return world.Refuse(wire.Code(answer.Reason), "zone %q had no seats within %s (%s), "+
			"so the players stay here; try again, or wait longer", cmp.Or(t.Zone, answer.Zone), t.Wait, why)
	}
	return world.Refuse(wire.Unavailable,
		"this link is closing; send the travel again on the next, which keeps its place")
}
