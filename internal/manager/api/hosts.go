package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

type hostPath struct {
	Name string `path:"name"`
}

func (a *API) hostRoutes() {
	const tag = "Hosts"
	link := op("linkHost", "GET "+protocol.Path, who{auth.Host}, "WebSockets", "Connect a host to the manager")
	link.Description += " The token's subject is the host's name."
	link.Responses = map[string]*huma.Response{"101": {Description: "The host's orders, in answer to its reports."}}
	a.plain(link, func(c echo.Context, by call) error {
		return a.upgrade(c, links, machines, func(w http.ResponseWriter) error {
			return a.Hosts.Accept(a.Serving, w, c.Request(), by.Caller, c.RealIP())
		})
	})

	route(a, op("listHosts", "GET /v1/hosts", admins, tag, "List the hosts, with their load, builds and faults"),
		a.listHosts)
	route(a, op("getHost", "GET /v1/hosts/{name}", admins, tag, "Show a host"),
		func(ctx context.Context, _ call, in *hostPath) (*body[wire.Host], error) {
			return reply(a.Hosts.Get(ctx, in.Name))
		})
	setMode := func(verb, mode, summary string) {
		route(a, op(verb+"Host", "POST /v1/hosts/{name}/"+verb, admins, tag, summary),
			func(ctx context.Context, by call, in *hostPath) (*body[wire.Host], error) {
				return reply(a.Hosts.SetMode(ctx, by.Caller, in.Name, mode))
			})
	}
	setMode("cordon", "cordoned", "Start no more games on a host")
	setMode("drain", "draining", "Move a host's games elsewhere, and kick nobody")
	setMode("activate", "active", "Undo a host's cordon, drain or revocation")
	setMode("revoke", "revoked", "End a host's games at once, and refuse it until it is activated")
	route(a, withStatus(op("forgetHost", "DELETE /v1/hosts/{name}", admins, tag,
		"Forget a silent host"), http.StatusNoContent),
		func(ctx context.Context, by call, in *hostPath) (*struct{}, error) {
			return nil, a.Hosts.Forget(ctx, by.Caller, in.Name)
		})
	route(a, op("hostLog", "GET /v1/hosts/{name}/log", admins, tag, "Read the end of a host's own log, as text"),
		func(ctx context.Context, _ call, in *hostPath) (*text, error) {
			log, err := a.Hosts.Log(ctx, in.Name)
			return &text{"text/plain; charset=utf-8", "nosniff", log}, err
		})
}

func (a *API) listHosts(ctx context.Context, _ call, in *Paging) (*body[wire.Page[wire.Host]], error) {
	return page(a, "hosts", *in, func(after *string, limit int) ([]wire.Host, error) {
		return a.Hosts.List(ctx, orZero(after), limit)
	}, func(h wire.Host) string { return h.Name })
}
