package join

import (
	"context"
	"errors"

	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// claimOf names the dungeon of one or more players: their party's if they are all in one, else their own.
func (j *Joiner) claimOf(ctx context.Context, players []string) (string, error) {
	p, err := j.parties.Of(ctx, players[0])
	if party.Has(p, players...) {
		return world.PartyClaim(p.ID), err
	}
	return world.GroupClaim(players), err
}

// readParty sets r.party if the join is made in a party's name: for all of it, or to be beside a member.
// Any other join costs no query.
func (j *Joiner) readParty(ctx context.Context, r *Request) error {
	r.party = nil
	if !r.Party && r.With == "" {
		return nil
	}
	p, err := j.parties.Of(ctx, r.leader())
	switch {
	case err != nil:
		return err
	case r.Party && p == nil:
		return world.Invalid("party",
			"is true, but the caller is in no party; create one with POST /v1/parties, or leave it out")
	case r.Party && p.Leader != r.By.ID:
		return world.Refuse(wire.Forbidden,
			"only the party's leader, %q, may send party: true; join without it to fetch your ticket", p.Leader)
	case r.Party || party.Has(p, r.With) && party.Has(p, r.players()...):
		r.party = p
	}
	return nil
}

// seatsFor is Seats.Join for a request. It locks the request's party, if any, so that nobody leaves meanwhile.
func (j *Joiner) seatsFor(r *Request) seater {
	return func(ctx context.Context, proxyID string, ask *seats.Request) (answer seats.Answer, err error) {
		if r.party == nil || len(r.Players) > 0 {
			return j.seats.Join(ctx, proxyID, ask)
		}
		err = j.parties.Ask(ctx, r.party, r.By.ID, proxyID, func() (err error) {
			answer, err = j.seats.Join(ctx, proxyID, ask)
			return err
		})
		if errors.Is(err, party.ErrChanged) {
			return seats.Answer{Status: seats.Stale}, nil
		}
		return answer, err
	}
}

// arrangedByOther answers a player who sent no password with the seat or place that somebody else got for them.
// It only reads, so that it cannot get them anything more. If there is none, the refusal stands.
func (j *Joiner) arrangedByOther(ctx context.Context, proxyID, player string, refusal error) (seats.Answer, error) {
	answers, err := j.seats.Status(ctx, proxyID, player)
	if err != nil {
		return seats.Answer{}, err
	}
	if answer := answers[player]; answer.By != "" && answer.By != player {
		return answer, nil
	}
	return seats.Answer{}, refusal
}
