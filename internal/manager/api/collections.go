package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/worldtree/worldtree/internal/manager/collections"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// IDPath names a collection, instance or container in a route.
type IDPath struct {
	ID string `path:"id"`
}

// ProxyFilter is the query of a list that can be narrowed to one proxy.
type ProxyFilter struct {
	Paging
	Proxy string `query:"proxy" doc:"An id or a code."`
}

type history struct {
	ProxyPath
	Paging
}

type listingCollections struct {
	ProxyFilter
	State string `query:"state" enum:"starting,running,stopping,archived,live"`
}

type listingInstances struct {
	ProxyFilter
	Collection string `query:"collection" doc:"A collection's id."`
	Host       string `query:"host" maxLength:"256" doc:"Those that a host has now, by its name."`
	State      string `query:"state" enum:"starting,ready,draining,stopped,failed,live"`
}

type listingContainers struct {
	ProxyFilter
	State string `query:"state" enum:"requested,running,stopping,gone,live"`
}

type draining struct {
	IDPath
	Body *wire.Stop
}

type archiving struct {
	IDPath
	Wait string `query:"wait" doc:"How long to wait, such as 30s. At most 60s."`
	Body *wire.Stop
}

type archived struct {
	Status int
	Body   wire.Collection
}

type text struct {
	Type    string `header:"Content-Type"`
	NoSniff string `header:"X-Content-Type-Options"`
	Body    []byte
}

func (a *API) collectionRoutes() {
	const tag = "Collections"
	route(a, op("history", "GET /v1/proxies/{proxy}/collections", signedIn, tag,
		"List the runs of a world that you own, newest first"), a.history(false))
	route(a, op("listCollections", "GET /v1/collections", admins, tag, "List collections, newest first"),
		func(ctx context.Context, _ call, in *listingCollections) (*body[wire.Page[wire.Collection]], error) {
			q := collections.Query{State: in.State}
			return newest(ctx, a, "collections", in.ProxyFilter, q, a.Collections.List, markCollection)
		})
	route(a, op("getCollection", "GET /v1/collections/{id}", signedIn, tag,
		"Read a run of a world that you own, with its instances"),
		func(ctx context.Context, by call, in *IDPath) (*body[wire.Collection], error) {
			return reply(a.Collections.Get(ctx, by.Caller, in.ID))
		})
	archive := op("archive", "POST /v1/collections/{id}/archive", signedIn, tag,
		"Drain, save and archive a run of a world that you own")
	archive.Responses = map[string]*huma.Response{
		"202": {Description: "It is still stopping.", Content: jsonOf[wire.Collection](a)},
	}
	route(a, archive, a.archive)

	route(a, op("listInstances", "GET /v1/instances", admins, tag, "List instances, newest first"), a.listInstances)
	route(a, op("getInstance", "GET /v1/instances/{id}", admins, tag, "Read an instance"),
		func(ctx context.Context, _ call, in *IDPath) (*body[wire.Instance], error) {
			return reply(a.Collections.Instance(ctx, in.ID))
		})
	route(a, op("drainInstance", "POST /v1/instances/{id}/drain", admins, tag, "Have an instance save and stop"),
		func(ctx context.Context, by call, in *draining) (*body[wire.Instance], error) {
			return reply(a.Collections.Drain(ctx, by.Caller, in.ID, orZero(in.Body)))
		})

	route(a, op("listContainers", "GET /v1/containers", admins, tag, "List containers, newest first"),
		func(ctx context.Context, _ call, in *listingContainers) (*body[wire.Page[wire.Container]], error) {
			q := collections.Query{State: in.State}
			return newest(ctx, a, "containers", in.ProxyFilter, q, a.Collections.Containers,
				func(c wire.Container) collections.Bookmark {
					return collections.Bookmark{ID: c.ID, CreatedAt: c.CreatedAt}
				})
		})
	route(a, op("containerLog", "GET /v1/containers/{id}/log", admins, tag,
		"Read the end of a container's output, as text"),
		func(ctx context.Context, _ call, in *IDPath) (*text, error) {
			log, err := a.Loop.ContainerLog(ctx, in.ID)
			return &text{"text/plain; charset=utf-8", "nosniff", log}, err
		})
}

// history lists a world's runs, or its kept snapshots.
func (a *API) history(snapshots bool) func(context.Context, call, *history) (*body[wire.Page[wire.Collection]], error) {
	return func(ctx context.Context, by call, in *history) (*body[wire.Page[wire.Collection]], error) {
		p, err := a.Catalog.Managed(ctx, by.Caller, in.Proxy)
		if err != nil {
			return nil, err
		}
		q := collections.Query{Snapshots: snapshots, Redact: !by.Staff()}
		return newest(ctx, a, "collections", ProxyFilter{in.Paging, p.ID}, q, a.Collections.List, markCollection)
	}
}

func (a *API) archive(ctx context.Context, by call, in *archiving) (*archived, error) {
	wait, err := world.ParseWait(in.Wait)
	if err != nil {
		return nil, err
	}
	c, err := a.Collections.Archive(ctx, by.Caller, in.ID, orZero(in.Body), by.permit.wait(wait))
	if c.State != wire.Archived {
		return &archived{http.StatusAccepted, c}, err
	}
	return &archived{http.StatusOK, c}, err
}

func (a *API) listInstances(
	ctx context.Context, _ call, in *listingInstances,
) (*body[wire.Page[wire.Instance]], error) {
	q := collections.Query{State: in.State, Host: world.Sanitize(in.Host)}
	if in.Collection != "" {
		q.CollectionID = &in.Collection
		if !world.IsID(in.Collection) {
			return nil, world.Invalid("collection", "must be a collection's id")
		}
	}
	return newest(ctx, a, "instances", in.ProxyFilter, q, a.Collections.Instances,
		func(i wire.Instance) collections.Bookmark {
			return collections.Bookmark{ID: i.ID, CreatedAt: i.CreatedAt}
		})
}

func markCollection(c wire.Collection) collections.Bookmark {
	return collections.Bookmark{ID: c.ID, CreatedAt: c.StartedAt}
}

// newest reads one page of a list that runs from new to old.
func newest[Item any](ctx context.Context, a *API, list string, f ProxyFilter, q collections.Query,
	read func(context.Context, collections.Query) ([]Item, error), mark func(Item) collections.Bookmark,
) (_ *body[wire.Page[Item]], err error) {
	if q.ProxyID, err = a.filterProxyID(ctx, f); err != nil {
		return nil, err
	}
	return page(a, list, f.Paging, func(after *collections.Bookmark, limit int) ([]Item, error) {
		q.After, q.Limit = after, limit
		return read(ctx, q)
	}, mark)
}

func (a *API) filterProxyID(ctx context.Context, f ProxyFilter) (*string, error) {
	if f.Proxy == "" {
		return nil, nil
	}
	id, err := a.Catalog.ID(ctx, f.Proxy)
	return &id, err
}

func orZero[T any](given *T) (value T) {
	if given != nil {
		value = *given
	}
	return value
}
