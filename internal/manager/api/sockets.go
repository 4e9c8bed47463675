package api

import (
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *API) socketRoutes() {
	const tag = "WebSockets"
	events := op("events", "GET /v1/events", anyone, tag, "Watch the worlds, and your own places and tickets")
	events.Description += ` A browser sends {"type":"auth","token":…} first, and again to renew. ` +
		`Admins see every change.`
	events.Responses = map[string]*huma.Response{
		"101": {Description: "A stream of events.", Content: jsonOf[wire.Event](a)},
	}
	a.huma.OpenAPI().Components.Schemas.Map()["Event"].Required = []string{"type"} // only a join always has a status
	all := &watchers{
		load: a.load, limits: &a.Config.Limits,
		now: func() time.Time { return a.clock.Now() }, byAddress: map[string]int{},
	}
	a.plain(events, func(c echo.Context, by call) error {
		room, err := all.enter(by)
		if err != nil {
			return err
		}
		socket := &upgrading{Response: c.Response(), leave: room.leave, opened: room.hijacked}
		return socket.run(func(w http.ResponseWriter) error {
			return a.Events.Accept(a.Serving, w, c.Request(), by.Caller, a.Config.Limits.SocketsPerPlayer, room.move)
		})
	})

	link := op("link", "GET /v1/link", anyone, tag, "Link a game server to the manager")
	link.Description = "For game servers, with the JWT_TOKEN that they were given. docs/link.md has the messages."
	link.Responses = map[string]*huma.Response{"101": {Description: "The link."}}
	a.document(link)
	a.echo.GET(link.Path, func(c echo.Context) error {
		token, t := bearer(c.Request()), machines // a false token is refused before it can wait for anything
		if token == "" {
			t = unauthenticated
		}
		return a.upgrade(c, links, t, func(w http.ResponseWriter) error {
			return a.Links.Accept(a.Serving, w, c.Request(), token)
		})
	})
}
