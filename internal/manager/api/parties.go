package api

import (
	"context"
	"net/http"

	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ForPlayer is the query of the party routes. Huma reads an embedded struct only if it is exported.
type ForPlayer struct {
	Player string `query:"player" doc:"Whom to act for, if not the caller. For services and admins."`
}

func (f ForPlayer) actor(by call) (string, error) {
	switch {
	case f.Player == "" || f.Player == by.ID:
		return by.ID, nil
	case !by.Staff():
		return "", world.Refuse(wire.Forbidden,
			"only a service or an admin may act for another player; leave out player")
	}
	return f.Player, world.CheckRequired("player", f.Player, world.MaxKey)
}

type creatingParty struct {
	ForPlayer
	Key string `header:"Idempotency-Key" doc:"A repeat with the same key returns the same party, even if others have joined it since."`
}

type joiningParty struct {
	ForPlayer
	Code string `path:"code" doc:"The party's code, in any letter case."`
}

type namingMember struct {
	ForPlayer
	Member string `path:"player" doc:"The member's id, percent-encoded."`
}

// asPlayer gives a handler the player whom the call is for.
func asPlayer[In interface{ actor(call) (string, error) }, Out any](
	handle func(context.Context, string, *In) (*Out, error),
) func(context.Context, call, *In) (*Out, error) {
	return func(ctx context.Context, by call, in *In) (*Out, error) {
		player, err := (*in).actor(by)
		if err != nil {
			return nil, err
		}
		return handle(ctx, player, in)
	}
}

func (a *API) partyRoutes() {
	const tag = "Parties"

	route(a, withStatus(op("createParty", "POST /v1/parties", signedIn, tag,
		"Start a party, leaving any other"), http.StatusCreated),
		asPlayer(func(ctx context.Context, player string, in *creatingParty) (*body[wire.Party], error) {
			return reply(a.Parties.Create(ctx, player, in.Key))
		}))

	route(a, op("getParty", "GET /v1/party", signedIn, tag, "Read the caller's party"),
		asPlayer(func(ctx context.Context, player string, _ *ForPlayer) (*body[wire.Party], error) {
			p, err := a.Parties.Of(ctx, player)
			switch {
			case err != nil:
				return nil, err
			case p == nil:
				return nil, party.ErrNone
			}
			return reply(*p, nil)
		}))

	route(a, op("joinParty", "POST /v1/parties/{code}/join", signedIn, tag,
		"Join a party by its code, leaving any other"),
		asPlayer(func(ctx context.Context, player string, in *joiningParty) (*body[wire.Party], error) {
			return reply(a.Parties.Join(ctx, player, in.Code))
		}))

	route(a, op("leaveParty", "DELETE /v1/party", signedIn, tag, "Leave the caller's party"),
		asPlayer(func(ctx context.Context, player string, _ *ForPlayer) (*struct{}, error) {
			return nil, a.Parties.Leave(ctx, player)
		}))

	route(a, op("kickFromParty", "DELETE /v1/party/members/{player}", signedIn, tag,
		"As the leader, kick a member and change the code"),
		asPlayer(func(ctx context.Context, player string, in *namingMember) (*struct{}, error) {
			return nil, a.Parties.Kick(ctx, player, in.Member)
		}))

	route(a, op("promoteInParty", "POST /v1/party/members/{player}/promote", signedIn, tag,
		"Make a member the leader, as the leader or once they have gone"),
		asPlayer(func(ctx context.Context, player string, in *namingMember) (*body[wire.Party], error) {
			return reply(a.Parties.Promote(ctx, player, in.Member))
		}))
}
