package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ProxyPath names a proxy in a route.
type ProxyPath struct {
	Proxy string `path:"proxy" doc:"An id or a code, in any letter case."`
}

type browsing struct {
	Paging
	Q           string `query:"q" doc:"Part of the name, in any letter case."`
	Profile     string `query:"profile"`
	Realm       string `query:"realm"`
	Mode        string `query:"mode"`
	Region      string `query:"region"`
	State       string `query:"state" enum:"sleeping,starting,running,stopping,ended" doc:"Ended proxies are listed only with all or mine."`
	HasPassword string `query:"has_password" enum:"true,false"`
	HasRoom     string `query:"has_room" enum:"true,false" doc:"Open to joins, and with fewer players than its cap and its areas can hold."`
	Mine        bool   `query:"mine" doc:"Those that the caller owns or co-owns, private ones too."`
	Visited     bool   `query:"visited" doc:"Those that the caller has been in, private ones too."`
	All         bool   `query:"all" doc:"Private and ended ones too. For admins."`
	Sort        string `query:"sort" enum:"players,name,created" default:"players" doc:"Most players first, by name, or newest first."`
}

type creating struct {
	Key  string `header:"Idempotency-Key" maxLength:"256" doc:"A repeated request with the same key returns the same proxy."`
	Body wire.NewProxy
}

type patching struct {
	ProxyPath
	Body proxyPatch
}

func (a *API) proxyRoutes() {
	const tag = "Proxies"
	browse := op("listProxies", "GET /v1/proxies", anyone, tag, "Browse the worlds, without waking any")
	browse.Description += " `setting.KEY=VALUE` keeps those that have that value for a public setting."
	browse.Middlewares = huma.Middlewares{takeSettings}
	route(a, browse, a.browse)
	route(a, withStatus(op("createProxy", "POST /v1/proxies", signedIn, tag, "Create a world"), http.StatusCreated),
		func(ctx context.Context, by call, in *creating) (*body[wire.Proxy], error) {
			r := catalog.Creation{NewProxy: in.Body, By: by.Caller, Address: by.address, Key: in.Key}
			return reply(a.Catalog.Create(ctx, r))
		})
	route(a, op("getProxy", "GET /v1/proxies/{proxy}", anyone, tag, "Read a world by its id or code"),
		func(ctx context.Context, by call, in *ProxyPath) (*body[wire.Proxy], error) {
			return reply(a.Catalog.Get(ctx, by.Caller, in.Proxy))
		})
	route(a, op("updateProxy", "PATCH /v1/proxies/{proxy}", signedIn, tag, "Change a world that you own"),
		func(ctx context.Context, by call, in *patching) (*body[wire.Proxy], error) {
			return reply(a.Catalog.Update(ctx, by.Caller, in.Proxy, wire.ProxyPatch(in.Body)))
		})
	route(a, op("endProxy", "DELETE /v1/proxies/{proxy}", signedIn, tag, "End a world that you own; its history stays"),
		func(ctx context.Context, by call, in *ProxyPath) (*struct{}, error) {
			return nil, a.Catalog.End(ctx, by.Caller, in.Proxy)
		})
	route(a, op("eraseProxy", "DELETE /v1/proxies/{proxy}/data", signedIn, tag,
		"Delete an ended world that you own, with its saves and history"),
		func(ctx context.Context, by call, in *ProxyPath) (*struct{}, error) {
			return nil, a.Catalog.Erase(ctx, by.Caller, in.Proxy)
		})
	route(a,
		op("getProfile", "GET /v1/proxies/{proxy}/profile", anyone, tag, "Read a world's profile, with its settings"),
		func(ctx context.Context, by call, in *ProxyPath) (*body[wire.Profile], error) {
			return reply(a.Catalog.ProfileOf(ctx, by.Caller, in.Proxy))
		})
	route(a, op("listProfiles", "GET /v1/profiles", anyone, tag, "List the kinds of world that you may create"),
		func(ctx context.Context, by call, _ *struct{}) (*body[wire.Page[wire.Profile]], error) {
			profiles, err := a.Catalog.Profiles(ctx, by.Caller)
			return reply(wire.Page[wire.Profile]{Items: profiles}, err)
		})
}

type settingsKey struct{}

// takeSettings moves each setting.KEY from the query to the context, since huma refuses a name that it does not know.
func takeSettings(ctx huma.Context, next func(huma.Context)) {
	u, settings := humaecho.UnwrapV4(ctx).Request().URL, map[string]string{}
	query := u.Query()
	for name := range query {
		if key, found := strings.CutPrefix(name, "setting."); found {
			settings[key] = query.Get(name)
			query.Del(name)
		}
	}
	u.RawQuery = query.Encode()
	next(huma.WithValue(ctx, settingsKey{}, settings))
}

// browseBookmark is the last world of a page, as each order sorts it.
type browseBookmark struct {
	ID        string    `json:"i"`
	Name      string    `json:"n,omitempty"`
	Players   int       `json:"p,omitempty"`
	CreatedAt time.Time `json:"t,omitzero"`
}

func (a *API) browse(ctx context.Context, by call, in *browsing) (*body[wire.Page[wire.Proxy]], error) {
	query, err := in.filter(by)
	if err == nil {
		err = a.Catalog.FilterSettings(ctx, &query, ctx.Value(settingsKey{}).(map[string]string))
	}
	if err != nil {
		return nil, err
	}
	return page(a, "proxies "+in.Sort, in.Paging, func(after *browseBookmark, limit int) ([]wire.Proxy, error) {
		if after != nil {
			query.AfterID, query.AfterName = &after.ID, after.Name
			query.AfterPlayers, query.AfterCreatedAt = after.Players, after.CreatedAt
		}
		query.Most = limit
		views, err := a.store.Browse(ctx, query)
		proxies := make([]wire.Proxy, len(views))
		for i, v := range views {
			proxies[i] = a.Catalog.Show(v, by.Caller)
		}
		return proxies, err
	}, func(p wire.Proxy) browseBookmark { return browseBookmark{p.ID, p.Name, p.Players, p.CreatedAt} })
}

func (in *browsing) filter(by call) (f db.BrowseParams, err error) {
	f = db.BrowseParams{
		Sort: in.Sort, Search: strings.TrimSpace(in.Q), Profile: in.Profile, Mode: in.Mode, Region: in.Region,
		Realm: in.Realm, State: in.State, HasPassword: optional(in.HasPassword), HasRoom: optional(in.HasRoom),
		Private: in.Mine || in.Visited || in.All, Ended: in.All || in.Mine && wire.State(in.State) == wire.Ended,
	}
	if in.Mine {
		f.Owner, err = by.ID, signedIn.check(by.Caller)
	}
	if in.Visited {
		f.Visitor, err = by.ID, signedIn.check(by.Caller)
	}
	if in.All {
		err = admins.check(by.Caller)
	}
	return f, cmp.Or(err,
		world.CheckText("q", in.Q, world.MaxName), world.CheckText("profile", in.Profile, world.MaxName),
		world.CheckText("mode", in.Mode, world.MaxName), world.CheckText("region", in.Region, world.MaxName),
		world.CheckText("realm", in.Realm, world.MaxName))
}

func optional(flag string) *bool {
	if flag == "" {
		return nil
	}
	return new(flag == "true")
}
