package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/manager/quickplay"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *API) quickplayRoutes() {
	route(a, op("listRegions", "GET /v1/regions", anyone, "Joining",
		"List the regions that have room, and where to ping them"),
		func(ctx context.Context, _ call, _ *struct{}) (*body[wire.Page[wire.Region]], error) {
			regions, err := a.Regions.List(ctx)
			return reply(wire.Page[wire.Region]{Items: regions}, err)
		})

	o := op("quickPlay", "POST /v1/quickplay", signedIn, "Joining",
		"Get a seat in the best open public world, making one if there is none")
	o.Description += " Repeating the call keeps the seat or the place. While queued, repeat it at least every 10 s."
	o.Parameters = []*huma.Param{
		{Name: "wait", In: "query", Schema: &huma.Schema{Type: "string"}, Description: waitDoc},
	}
	o.RequestBody = &huma.RequestBody{Required: true, Content: jsonOf[wire.QuickPlay](a)}
	o.Responses = map[string]*huma.Response{
		"200": {Description: "A seat is held.", Content: jsonOf[wire.QuickPlayed](a)},
		"202": {Description: "A place in the queue is kept.", Content: jsonOf[wire.QuickPlayed](a)},
	}
	a.plain(o, a.quickPlay)
}

func (a *API) quickPlay(c echo.Context, by call) error {
	r := quickplay.Request{By: by.Caller, Address: by.address}
	return a.seat(c, by, &r.QuickPlay, func(wait time.Duration) (any, string, error) {
		r.Wait = wait
		played, err := a.Matcher.Play(c.Request().Context(), r)
		return &played, played.Status, err
	})
}
