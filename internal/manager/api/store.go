package api

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// StoreCursor is where a move or a check goes on.
type StoreCursor struct {
	After int64 `query:"after" minimum:"0" doc:"The last step's next, or 0 at first."`
}

type verifying struct {
	ProxyPath
	StoreCursor
}

func (a *API) storeRoutes() {
	const tag = "Saves"
	route(a, op("getStore", "GET /v1/store", admins, tag, "Say where the chunks of folders and binary saves are"),
		func(ctx context.Context, _ call, _ *struct{}) (*body[wire.Store], error) {
			return reply(a.Saves.Store(ctx))
		})
	route(a, op("moveChunks", "POST /v1/store/move", admins, tag, "Move the next chunks to saves.store"),
		func(ctx context.Context, _ call, in *StoreCursor) (*body[wire.StoreStep], error) {
			return reply(a.Saves.Move(ctx, in.After))
		})
	route(a, op("verifyChunks", "POST /v1/proxies/{proxy}/verify", admins, tag, "Read and check a world's next chunks"),
		func(ctx context.Context, by call, in *verifying) (*body[wire.StoreStep], error) {
			return reply(a.Saves.Verify(ctx, by.Caller, in.Proxy, in.After))
		})
}
