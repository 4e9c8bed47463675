package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/worldtree/worldtree/internal/manager/saves"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// asyncAfter is how long a restore may take before a caller who sent respond-async is answered 202.
const asyncAfter = time.Second

type restoring struct {
	ProxyPath
	Prefer string `header:"Prefer" doc:"With respond-async, a restore that takes more than a second is answered 202."`
	Body   wire.Restore
}

type restored struct {
	Status int
	Body   wire.Restored
}

func (a *API) restoreRoutes() {
	begin := op("restoreProxy", "POST /v1/proxies/{proxy}/restore", signedIn, "Saves",
		"Put a sleeping world that you own back to the end of a collection")
	begin.Responses = map[string]*huma.Response{
		"202": {Description: "It goes on; GET says how far it is.", Content: jsonOf[wire.Restored](a)},
	}
	route(a, begin, func(ctx context.Context, by call, in *restoring) (*restored, error) {
		r, err := a.Saves.Restore(ctx, a.Restoring, by.Caller, in.Proxy, in.Body.CollectionID)
		if err != nil {
			return nil, err
		}
		return awaitRestore(ctx, r, strings.Contains(strings.ToLower(in.Prefer), "respond-async"))
	})
	route(a, op("getRestore", "GET /v1/proxies/{proxy}/restore", signedIn, "Saves",
		"See how far the latest restore of a world that you own is"),
		func(ctx context.Context, by call, in *ProxyPath) (*body[wire.Restored], error) {
			return reply(a.Saves.LatestRestore(ctx, by.Caller, in.Proxy))
		})
}

func awaitRestore(ctx context.Context, r *saves.Restore, async bool) (*restored, error) {
	var begun <-chan struct{}
	var enough <-chan time.Time
	if async {
		begun = r.Begun
	}
	for {
		select {
		case <-begun:
			begun, enough = nil, time.After(asyncAfter)
		case <-enough:
			return answerRestore(r)
		case <-r.Ended:
			return answerRestore(r)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func answerRestore(r *saves.Restore) (*restored, error) {
	status, err := r.Status()
	if status.State == wire.RestoreRunning {
		return &restored{http.StatusAccepted, status}, err
	}
	return &restored{http.StatusOK, status}, err
}
