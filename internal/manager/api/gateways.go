package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *API) gatewayRoutes() {
	link := op("linkGateway", "GET "+protocol.Path, who{auth.Gateway}, "WebSockets", "Connect a gateway to the manager")
	link.Description += " The token's subject is the gateway's name."
	link.Responses = map[string]*huma.Response{"101": {Description: "The worlds, and where each client goes."}}
	a.plain(link, func(c echo.Context, by call) error {
		return a.upgrade(c, links, machines, func(w http.ResponseWriter) error {
			return a.Gateways.Accept(a.Serving, w, c.Request(), by.Caller, c.RealIP())
		})
	})

	route(a, op("listGateways", "GET /v1/gateways", admins, "Installation",
		"List the gateways, and the worlds that have sent the most"),
		func(ctx context.Context, _ call, _ *struct{}) (*body[wire.Gateways], error) {
			return reply(a.Gateways.List(ctx))
		})
	route(a, op("getTraffic", "GET /v1/proxies/{proxy}/traffic", signedIn, "Owners",
		"Count the bytes and connections that the gateways have relayed for a world that you own"),
		func(ctx context.Context, by call, in *ProxyPath) (*body[wire.Traffic], error) {
			p, err := a.Catalog.Managed(ctx, by.Caller, in.Proxy)
			if err != nil {
				return nil, err
			}
			traffic, err := a.Gateways.Traffic(ctx, p.ID)
			return reply(cmp.Or(traffic...), err)
		})
}
