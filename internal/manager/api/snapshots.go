package api

import (
	"context"
	"net/http"

	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

type keeping struct {
	ProxyPath
	Body wire.NewSnapshot
}

type discarding struct {
	ProxyPath
	IDPath
}

type copying struct {
	ProxyPath
	Key  string `header:"Idempotency-Key" maxLength:"256" doc:"A repeated request with the same key returns the same copy."`
	Body wire.NewCopy
}

func (a *API) snapshotRoutes() {
	const tag = "Saves"
	route(a, op("getStorage", "GET /v1/proxies/{proxy}/storage", signedIn, tag,
		"Say how large a world that you own is, and where it stands in its history"),
		func(ctx context.Context, by call, in *ProxyPath) (*body[wire.Storage], error) {
			return reply(a.Saves.Storage(ctx, by.Caller, in.Proxy))
		})
	route(a, op("listSnapshots", "GET /v1/proxies/{proxy}/snapshots", signedIn, tag,
		"List the kept snapshots, newest first"), a.history(true))
	route(a, withStatus(op("keepSnapshot", "POST /v1/proxies/{proxy}/snapshots", signedIn, tag,
		"Keep a world as it is now, or as a run left it, under a name"), http.StatusCreated),
		func(ctx context.Context, by call, in *keeping) (*body[wire.Collection], error) {
			id, err := a.Saves.Keep(ctx, by.Caller, in.Proxy, in.Body)
			if err != nil {
				return nil, err
			}
			return reply(a.Collections.Get(ctx, by.Caller, id))
		})
	route(a, op("deleteSnapshot", "DELETE /v1/proxies/{proxy}/snapshots/{id}", signedIn, tag, "Delete a kept snapshot"),
		func(ctx context.Context, by call, in *discarding) (*struct{}, error) {
			return nil, a.Saves.Discard(ctx, by.Caller, in.Proxy, in.ID)
		})
	route(a, withStatus(op("copyProxy", "POST /v1/proxies/{proxy}/copy", signedIn, tag,
		"Make a private world from a restorable run or a snapshot of one that you own"), http.StatusCreated),
		func(ctx context.Context, by call, in *copying) (*body[wire.Proxy], error) {
			r := catalog.Creation{By: by.Caller, Address: by.address, Key: in.Key}
			return reply(a.Saves.Copy(ctx, r, in.Proxy, in.Body))
		})
}
