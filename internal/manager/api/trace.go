package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// refusalsPerMinute is how many refusals of each code are logged above debug, so that a flood cannot fill a disk.
	refusalsPerMinute = 120
	// cancelled is the outcome of a call whose caller hung up.
	cancelled = "cancelled"
	trailKey  = "trail"
)

// pattern is a route as Echo names it. The zero one stands for the pages, and for all that matches no route.
type pattern struct{ method, path string }

// traced is how metrics and the log name a route. They never use a request's own path, which may hold a private code.
type traced struct {
	name      string
	succeeded func()
	// Joins are timed by the overview and not here. Probes are logged only for an internal error.
	join, probe bool
}

var parameter = regexp.MustCompile(`:(\w+)`)

func (a *API) traceRoutes() {
	a.debug = a.log.Enabled(context.Background(), slog.LevelDebug)
	a.refusals = auth.NewLimiter(refusalsPerMinute, a.clock.Now)
	a.traced = map[pattern]*traced{{}: {name: "other", succeeded: a.metrics.Successes("other")}}
	for _, r := range a.echo.Routes() {
		name := r.Method + " " + parameter.ReplaceAllString(strings.TrimSuffix(r.Path, "/"), "{$1}")
		a.traced[pattern{r.Method, r.Path}] = &traced{
			name: name, succeeded: a.metrics.Successes(name),
			join:  name == "POST /v1/proxies/{proxy}/join" || name == "POST /v1/quickplay",
			probe: r.Path == "/healthz" || r.Path == "/readyz",
		}
	}
}

// trail collects what the log says of a request. A join that succeeds has none, to save the allocation.
type trail struct {
	backend.Trail
	by  auth.Caller
	err error
}

func trailOf(c echo.Context) *trail {
	t, ok := c.Get(trailKey).(*trail)
	if !ok {
		t = &trail{}
		c.Set(trailKey, t)
	}
	return t
}

// trace gives a request its id, answers its error, and then counts and logs it.
func (a *API) trace(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		c.Response().Header().Set(requestHeader, requestID(r))
		route := a.traced[pattern{r.Method, c.Path()}]
		if route == nil {
			route = a.traced[pattern{}]
		}
		if route.join && !a.debug {
			if err := recovering(next, c); err != nil {
				a.answerError(err, c)
				a.record(c, route, time.Time{})
			} else {
				route.succeeded()
			}
			return nil
		}

		c.SetRequest(r.WithContext(backend.WithTrail(r.Context(), &trailOf(c).Trail)))
		defer a.record(c, route, time.Now()) // also of an answer that is cut off
		if err := recovering(next, c); err != nil {
			a.answerError(err, c)
		}
		return nil
	}
}

func (a *API) record(c echo.Context, route *traced, began time.Time) {
	t, status := trailOf(c), c.Response().Status
	outcome := outcomeOf(t.err, status)
	a.metrics.Requests.WithLabelValues(route.name, outcome).Inc()
	if !route.join && status != http.StatusSwitchingProtocols {
		a.metrics.RequestTime.WithLabelValues(route.name).Observe(time.Since(began).Seconds())
	}

	level, message := slog.LevelDebug, "request refused"
	switch dryRun, _ := strconv.ParseBool(c.QueryParam("dry_run")); {
	case outcome == string(wire.Internal):
		level, message = slog.LevelError, "could not answer a request"
		a.metrics.Errors.Inc()
	case route.probe:
		return
	case outcome != metrics.OK:
		if level = refusalLevel(wire.Code(outcome), t.by, c.Request().Method); level > slog.LevelDebug {
			if _, ok := a.refusals.Take(outcome); !ok {
				level = slog.LevelDebug
			}
		}
	case t.Action != "" && !dryRun:
		level, message = slog.LevelInfo, "change made"
	case c.Request().Method == http.MethodGet:
		return
	default:
		message = "request served"
	}
	if ctx := c.Request().Context(); a.log.Enabled(ctx, level) {
		a.log.LogAttrs(ctx, level, message, a.describeRequest(c, route, outcome)...)
	}
}

func outcomeOf(err error, status int) string {
	switch {
	case errors.Is(err, context.Canceled):
		return cancelled
	case err != nil || status < http.StatusBadRequest:
		return metrics.Outcome(err)
	// What follows was refused by a library, which leaves only its status.
	case status == http.StatusRequestEntityTooLarge:
		return string(wire.TooLarge)
	case status == http.StatusInternalServerError:
		return string(wire.Internal)
	}
	return string(wire.Invalid)
}

// refusalLevel leaves at debug what is the everyday business of players.
func refusalLevel(code wire.Code, by auth.Caller, method string) slog.Level {
	switch {
	case code == wire.Unavailable:
		return slog.LevelWarn
	case code == wire.Unauthenticated, code == wire.Forbidden, code == wire.Banned,
		code == wire.WrongPassword, code == wire.RateLimited,
		by.Staff() && method != http.MethodGet && code != cancelled:
		return slog.LevelInfo
	}
	return slog.LevelDebug
}

// describeRequest leaves out the path, the query and a refusal's detail, since each may repeat a secret.
func (a *API) describeRequest(c echo.Context, route *traced, outcome string) []slog.Attr {
	t := trailOf(c)
	attrs := []slog.Attr{slog.Int("status", c.Response().Status)}
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	add("request", c.Response().Header().Get(requestHeader))
	add("route", route.name)
	add("outcome", outcome)
	if outcome == metrics.OK {
		add("action", t.Action)
	}
	add("actor", t.by.ID)
	add("role", string(t.by.Role))
	add("address", c.RealIP())
	add("proxy", cmp.Or(t.Proxy, a.knownProxy(c.Param("proxy"))))
	add("collection", cmp.Or(t.Collection, idUnder(c, "/v1/collections/")))
	add("instance", cmp.Or(t.Instance, idUnder(c, "/v1/instances/")))
	add("container", idUnder(c, "/v1/containers/"))
	if t.err != nil && (outcome == string(wire.Internal) || outcome == string(wire.Unavailable)) {
		add("error", t.err.Error())
	}
	return attrs
}

// knownProxy turns a code into an id only if the catalog has it cached: the cancelled context prevents a query.
func (a *API) knownProxy(ref string) string {
	if ref == "" {
		return ""
	}
	over, cancel := context.WithCancel(context.Background())
	cancel()
	id, _ := a.Catalog.ID(over, ref)
	return id
}

func idUnder(c echo.Context, prefix string) string {
	if id := strings.ToLower(c.Param("id")); strings.HasPrefix(c.Path(), prefix) && world.IsID(id) {
		return id
	}
	return ""
}
