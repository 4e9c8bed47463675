package api

import (
	"context"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

type following struct {
	IDPath
	After int64  `query:"after" minimum:"0" doc:"The next of the answer before. Without it, the last lines are given."`
	Wait  string `query:"wait" doc:"How long to wait for output, such as 30s. At most 60s."`
}

type typing struct {
	IDPath
	Body wire.ConsoleLine
}

func (a *API) consoleRoutes() {
	const tag = "Owners"
	route(a, op("readConsole", "GET /v1/instances/{id}/console", signedIn, tag,
		"Follow a game's output, if its profile lets owners"),
		func(ctx context.Context, by call, in *following) (*body[wire.Output], error) {
			wait, err := world.ParseWait(in.Wait)
			if err != nil {
				return nil, err
			}
			return reply(a.Console.Read(ctx, by.Caller, in.ID, in.After, by.permit.wait(wait)))
		})
	route(a, op("typeCommand", "POST /v1/instances/{id}/console", signedIn, tag,
		"Send a game a command, if its profile lets owners"),
		func(ctx context.Context, by call, in *typing) (*struct{}, error) {
			return nil, a.Console.Type(ctx, by.Caller, in.ID, in.Body.Line)
		})
}
