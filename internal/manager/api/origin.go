package api

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// crossOrigin lets the pages of the configured sites call the API, and keeps other sites from its WebSockets.
func (a *API) crossOrigin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r, header := c.Request(), c.Response().Header()
		origin := r.Header.Get("Origin")
		if len(a.Config.CORSOrigins) > 0 {
			header.Add("Vary", "Origin") // also without one, or a cache would give that answer to a site
		}
		if origin == "" {
			return next(c)
		}
		matches := func(allowed string) bool { return allowed == "*" || strings.EqualFold(allowed, origin) }
		if !slices.ContainsFunc(a.Config.CORSOrigins, matches) {
			if r.URL.Path == "/v1/events" && !sameSite(origin, r.Host) {
				return world.Refuse(wire.Forbidden, "this site may not open the socket; "+
					"add it to cors_origins in worldtree.yaml, or have any proxy on the way pass Host on")
			}
			return next(c)
		}
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Expose-Headers", "Retry-After, Location, "+requestHeader)
		if r.Method != http.MethodOptions {
			return next(c)
		}
		header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		header.Set("Access-Control-Allow-Headers",
			"Authorization, Content-Type, Idempotency-Key, Prefer, "+requestHeader)
		header.Set("Access-Control-Max-Age", "3600")
		return c.NoContent(http.StatusNoContent)
	}
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// sameSite reports whether a page came from the host that it calls. A Host with no port matches any,
// since nginx's $host drops the port. That gives nothing away: a socket is signed in by a token, never by a cookie.
func sameSite(origin, host string) bool {
	from, err := url.Parse(origin)
	to := url.URL{Host: host}
	if err != nil || from.Hostname() == "" || !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	return to.Port() == "" || to.Port() == cmp.Or(from.Port(), defaultPorts[from.Scheme])
}
