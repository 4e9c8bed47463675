package api

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// OnePlayer names a player in a route.
type OnePlayer struct {
	Player string `path:"player" doc:"The player's id, percent-encoded."`
}

type locating struct {
	Players []string `query:"players,explode" doc:"Up to 100 ids, each as a parameter of its own."`
}

type settingQuota struct {
	OnePlayer
	Body wire.Quota
}

func (a *API) playerRoutes() {
	const tag = "Players"
	route(a, op("getMe", "GET /v1/me", signedIn, tag, "Say whose token this is"),
		func(ctx context.Context, by call, _ *struct{}) (*body[wire.Me], error) { return a.me(ctx, by), nil })
	route(a, op("rename", "PATCH /v1/me", signedIn, tag, "Choose the name that others see"),
		func(ctx context.Context, by call, in *body[wire.Naming]) (*body[wire.Me], error) {
			err := a.Players.Rename(ctx, by.Caller, in.Body.Name)
			return a.me(ctx, by), err
		})
	route(a, op("locatePlayers", "GET /v1/players", staff, tag, "Say where several players are playing"),
		func(ctx context.Context, _ call, in *locating) (*body[wire.Page[wire.Located]], error) {
			located, err := a.Players.Locate(ctx, in.Players)
			return reply(wire.Page[wire.Located]{Items: located}, err)
		})
	route(a,
		op("findPlayer", "GET /v1/players/{player}", admins, tag, "Find where a player is, or why they are waiting"),
		a.findPlayer)
	route(a, op("erasePlayer", "DELETE /v1/players/{player}", staff, tag,
		"Erase a player's name, visits and saves, in every world and all of its history"),
		func(ctx context.Context, by call, in *OnePlayer) (*struct{}, error) {
			return nil, a.Players.Erase(ctx, by.Caller, in.Player)
		})
	route(a, op("getQuota", "GET /v1/players/{player}/quota", signedIn, tag,
		"Read what your worlds may take and do take, or as staff anybody's"),
		func(ctx context.Context, by call, in *OnePlayer) (*body[wire.QuotaUse], error) {
			if by.ID != in.Player && !by.Staff() {
				return nil, staff.check(by.Caller)
			}
			return reply(a.Quotas.Of(ctx, in.Player))
		})
	route(a, op("putQuota", "PUT /v1/players/{player}/quota", staff, tag,
		"Give a player limits of their own; what is left out is as configured"),
		func(ctx context.Context, by call, in *settingQuota) (*body[wire.QuotaUse], error) {
			if err := a.Quotas.Set(ctx, by.Caller, in.Player, in.Body); err != nil {
				return nil, err
			}
			return reply(a.Quotas.Of(ctx, in.Player))
		})
}

// me answers with no name while the database is unreachable, since pages sign in by it.
func (a *API) me(ctx context.Context, by call) *body[wire.Me] {
	me := wire.Me{
		Player: by.ID, Name: by.Name, NameFixed: by.Name != "",
		Role: string(by.Role), ExpiresIn: int(time.Until(by.Expires).Seconds()),
	}
	if _, outage := a.health.UpSince(); outage == nil && !me.NameFixed {
		me.Name, _ = a.Players.Name(ctx, by.ID)
	}
	return &body[wire.Me]{me}
}

func (a *API) findPlayer(ctx context.Context, _ call, in *OnePlayer) (*body[wire.Whereabouts], error) {
	found, err := a.Overview.Find(ctx, in.Player)
	if err != nil {
		return nil, err
	}
	found.Name, err = a.Players.Name(ctx, in.Player)
	return reply(found, err)
}
