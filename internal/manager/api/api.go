// Package api is the HTTP edge: routes, roles, status codes and the OpenAPI document.
package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/characters"
	"github.com/worldtree/worldtree/internal/manager/collections"
	"github.com/worldtree/worldtree/internal/manager/console"
	"github.com/worldtree/worldtree/internal/manager/events"
	"github.com/worldtree/worldtree/internal/manager/gateways"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/manager/link"
	"github.com/worldtree/worldtree/internal/manager/messages"
	"github.com/worldtree/worldtree/internal/manager/overview"
	"github.com/worldtree/worldtree/internal/manager/party"
	people "github.com/worldtree/worldtree/internal/manager/players"
	"github.com/worldtree/worldtree/internal/manager/quickplay"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/manager/saves"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
	"github.com/worldtree/worldtree/web"
)

// Services are what the routes call.
type Services struct {
	Tokens      *auth.Tokens
	Catalog     *catalog.Catalog
	Parties     *party.Parties
	Joiner      *join.Joiner
	Matcher     *quickplay.Matcher
	Regions     *quickplay.Regions
	Collections *collections.Collections
	Saves       *saves.Saves
	Games       *saves.Games
	Loop        *reconcile.Loop
	Links       *link.Hub
	Events      *events.Hub
	Overview    *overview.Overview
	Gateways    *gateways.Gateways
	Players     *people.Players
	Characters  *characters.Characters
	Messages    *messages.Messages
	Quotas      *quota.Quotas
	Console     *console.Console
	Hosts       Hosts
	Registry    Registry
}

// Options is what the routes must know of their replica.
type Options struct {
	Config config.Config
	// URL is where games reach the manager.
	URL     string
	Version string
	// Serving ends when the replica begins to stop.
	Serving context.Context
	// Leaving is closed before that, when /readyz begins to refuse.
	Leaving <-chan struct{}
	// Restoring ends when the restores that still run must give up.
	Restoring context.Context
}

// API is the routes of one replica.
type API struct {
	store        *postgres.Store
	seats        *seats.Seats
	clock        *clock.Clock
	log          backend.Log
	metrics      *metrics.Metrics
	installation db.Installation
	health       *backend.Health
	delays       *backend.Delays
	Services
	Options

	echo    *echo.Echo
	huma    huma.API
	guests  *auth.Limiter
	load    *load
	trusted trusted

	traced   map[pattern]*traced
	refusals *auth.Limiter
	// debug says that debug logging is enabled.
	debug bool
}

// New registers the routes.
func New(b *backend.Backend, services Services, o Options) http.Handler {
	a := &API{
		store: b.Store, seats: b.Seats, clock: b.Clock, log: b.Log, metrics: b.Metrics,
		installation: b.Installation, health: b.Health, delays: b.Delays,
		Services: services, Options: o,
	}
	a.guests = auth.NewLimiter(a.Config.Limits.GuestsPerMinute, a.clock.Now)
	a.echo = echo.New()
	a.echo.HTTPErrorHandler = a.answerError
	a.load, a.trusted = newLoad(a.Config.Limits), trust(a.Config.TrustedProxies)
	a.echo.IPExtractor = func(r *http.Request) string { return a.trusted.addressOf(r).String() }
	// Echo would wrap these around the route anew for each request.
	handle := func(c echo.Context) error { return c.Handler()(c) }
	chain := a.trace(limitBody(a.crossOrigin(a.pages(web.Handler(), decodeURL(handle)))))
	a.echo.Use(func(echo.HandlerFunc) echo.HandlerFunc { return chain })
	a.huma = humaecho.NewV4(a.echo, describe())
	a.routes()
	a.serveOpenAPI()
	a.traceRoutes()
	a.metrics.Collect(a.load.measure)
	return a.echo
}

func (a *API) routes() {
	a.proxyRoutes()
	a.joinRoutes()
	a.partyRoutes()
	a.ownerRoutes()
	a.playerRoutes()
	a.characterRoutes()
	a.messageRoutes()
	a.consoleRoutes()
	a.snapshotRoutes()
	a.storeRoutes()
	a.operatorRoutes()
	a.collectionRoutes()
	a.saveRoutes()
	a.buildRoutes()
	a.blueprintRoutes()
	a.installationRoutes()
	a.overviewRoutes()
	a.registryRoutes()
	a.hostRoutes()
	a.gatewayRoutes()
	a.quickplayRoutes()
	a.socketRoutes()
}

// pages serves the web pages. A wildcard route would blur the API's 404s and 405s.
func (a *API) pages(site http.Handler, next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
		if strings.HasPrefix(r.URL.Path, "/v1/") || !isRead || !web.Has(r.URL.Path) {
			return next(c)
		}
		return a.within(files, unauthenticated, func() error {
			site.ServeHTTP(c.Response(), r)
			return nil
		})
	}
}

// decodeURL decodes the path's parameters, which Echo leaves encoded whenever it routed by the raw path,
// and refuses a query of which net/url would silently drop a part.
func decodeURL(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		u := c.Request().URL
		if u.RawPath != "" {
			values := c.ParamValues()
			for i, value := range values {
				values[i], _ = url.PathUnescape(value) // net/http has refused a broken escape
			}
			c.SetParamValues(values...)
		}
		if u.RawQuery == "" {
			return next(c)
		}
		query, err := url.ParseQuery(u.RawQuery)
		if err != nil {
			return world.Refuse(wire.Invalid,
				"the query cannot be read; percent-encode its values, and join them with &")
		}
		for key, values := range query {
			if len(values) > 1 && key != "players" {
				return world.Refuse(wire.Invalid, "the query gives %.40q more than once; give it once", key)
			}
		}
		return next(c)
	}
}

func describe() huma.Config {
	c := huma.DefaultConfig("worldtree", "1")
	c.Info.Description = "An open world manager for multiplayer games. " +
		"Refusals are RFC 9457 problems with a stable `code`."
	c.Info.License = &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"}
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"bearer": {Type: "http", Scheme: "bearer", BearerFormat: "JWT"},
	}
	// Answers have no $schema, and no docs page loads scripts from another site.
	c.CreateHooks, c.OpenAPIPath, c.DocsPath, c.SchemasPath = nil, "", "", ""
	c.RejectUnknownQueryParameters = true
	return c
}

func bearer(r *http.Request) string {
	header := r.Header.Get("Authorization")
	if scheme, token, ok := strings.Cut(header, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return header // refused as a broken token, unless it is one
}
