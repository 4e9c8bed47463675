package api

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

type findingPlayer struct {
	Player string `path:"player" doc:"The player's id, percent-encoded."`
}

func (a *API) overviewRoutes() {
	const tag = "Installation"
	route(a, op("getSite", "GET /v1/site", anyone, tag, "Say what a page must know before anybody signs in"),
		func(context.Context, call, *struct{}) (*body[wire.Site], error) {
			return reply(wire.Site{Guests: a.Config.Auth.Guests, Version: a.Version}, nil)
		})
	route(a, op("getMe", "GET /v1/me", signedIn, "Joining", "Say whose token this is"),
		func(_ context.Context, by call, _ *struct{}) (*body[wire.Me], error) {
			expiresIn := int(time.Until(by.Expires).Seconds())
			return reply(wire.Me{Player: by.ID, Role: string(by.Role), ExpiresIn: expiresIn}, nil)
		})
	route(a, op("getOverview", "GET /v1/overview", admins, tag,
		"Show players, worlds, queues, joins and providers, now and over the last hour"),
		func(ctx context.Context, _ call, _ *struct{}) (*body[wire.Overview], error) {
			return reply(a.Overview.Read(ctx))
		})
	route(a, op("findPlayer", "GET /v1/players/{player}", admins, tag,
		"Find where a player is, or why they are waiting"),
		func(ctx context.Context, _ call, in *findingPlayer) (*body[wire.Whereabouts], error) {
			return reply(a.Overview.Find(ctx, in.Player))
		})
	route(a, op("listQueues", "GET /v1/proxies/{proxy}/queues", signedIn, "Owners",
		"Count who waits for a world that you own, by zone"), a.listQueues)
}

func (a *API) listQueues(ctx context.Context, by call, in *ProxyPath) (*body[wire.Queues], error) {
	p, err := a.Catalog.Managed(ctx, by.Caller, in.Proxy)
	if err != nil {
		return nil, err
	}
	queues, err := a.seats.Queues(ctx, p.ID)
	return reply(wire.Queues{Items: queues}, err)
}
