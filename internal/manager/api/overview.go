package api

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *API) overviewRoutes() {
	const tag = "Installation"
	route(a, op("getSite", "GET /v1/site", anyone, tag, "Say what a page must know before anybody signs in"),
		func(context.Context, call, *struct{}) (*body[wire.Site], error) {
			return reply(wire.Site{Guests: a.Config.Auth.Guests, Version: a.Version}, nil)
		})
	route(a, op("getOverview", "GET /v1/overview", admins, tag,
		"Show players, worlds, queues, joins and providers, now and over the last hour"),
		func(ctx context.Context, _ call, _ *struct{}) (*body[wire.Overview], error) {
			return reply(a.Overview.Read(ctx))
		})
	route(a, op("listQueues", "GET /v1/proxies/{proxy}/queues", signedIn, "Owners",
		"Count who waits for a world that you own, by zone"), a.listQueues)
}

func (a *API) listQueues(ctx context.Context, by call, in *ProxyPath) (*body[wire.Queues], error) {
	p, err := a.Catalog.Moderated(ctx, by.Caller, in.Proxy)
	if err != nil {
		return nil, err
	}
	queues, err := a.seats.Queues(ctx, p.ID)
	return reply(wire.Queues{Items: queues}, err)
}
