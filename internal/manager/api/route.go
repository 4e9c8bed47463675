package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// bodyTimeout is how long a request's body may take to arrive.
var bodyTimeout = 15 * time.Second

// who is the roles that may call a route. Where only a proxy's owner may, the service checks that.
type who []auth.Role

var (
	anyone   who
	signedIn = who{auth.Player, auth.Service, auth.Admin}
	staff    = who{auth.Service, auth.Admin}
	admins   = who{auth.Admin}
)

// call is who is calling, and from where.
type call struct {
	auth.Caller
	address string
	// permit and trail are set only for handlers that are registered with route.
	permit *permit
	trail  *trail
}

type callKey struct{}

// identify checks the request's token against the roles. A broken token is refused even where none is needed.
func (a *API) identify(c echo.Context, roles who) (call, error) {
	by := call{address: auth.AddressKey(a.trusted.addressOf(c.Request()))}
	var err error
	if token := bearer(c.Request()); token != "" {
		by.Caller, err = a.Tokens.Verify(token)
		a.Players.Note(by.Caller)
	}
	if err != nil || roles == nil {
		return by, err
	}
	return by, roles.check(by.Caller)
}

func (roles who) check(by auth.Caller) error {
	switch {
	case by.Anonymous():
		return world.Refuse(wire.Unauthenticated, "this needs a token; send Authorization: Bearer TOKEN")
	case !slices.Contains(roles, by.Role):
		return world.Refuse(wire.Forbidden, "this needs a token with the role %s, not %s", roles, by.Role)
	}
	return nil
}

func (roles who) String() string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	return strings.Join(names, " or ")
}

// op describes a route, given as "METHOD /path".
func op(id, pattern string, roles who, tag, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	o := huma.Operation{
		OperationID: id, Method: method, Path: path, Summary: summary, Tags: []string{tag},
		MaxBodyBytes: world.MaxBody, BodyReadTimeout: bodyTimeout, Metadata: map[string]any{"roles": roles},
		Security: []map[string][]string{{"bearer": {}}}, Description: "For anyone.",
		Extensions: describeCodes(codesOf(id, method, path, roles)),
	}
	if roles == nil {
		o.Security = append(o.Security, map[string][]string{})
	} else {
		o.Description = fmt.Sprintf("For the role %s.", roles)
	}
	return o
}

func withStatus(o huma.Operation, status int) huma.Operation {
	o.DefaultStatus = status
	return o
}

// body is an answer with a JSON body and the route's usual status.
type body[T any] struct{ Body T }

func reply[T any](value T, err error) (*body[T], error) { return &body[T]{value}, err }

// route registers a handler. The caller's role is checked before their input is.
func route[In, Out any](a *API, o huma.Operation, handle func(context.Context, call, *In) (*Out, error)) {
	kind := writes
	probe := o.Path == "/healthz" || o.Path == "/readyz" // probes wait for nothing, and are never shed
	if o.Method == http.MethodGet {
		kind = reads
	}
	if _, isText := any((*Out)(nil)).(*text); isText {
		o.Responses = textReply()
	}
	o.Middlewares = slices.Insert(o.Middlewares, 0, func(ctx huma.Context, next func(huma.Context)) {
		c := humaecho.UnwrapV4(ctx)
		by, err := a.identify(c, o.Metadata["roles"].(who))
		if err == nil {
			err = checkLength(c.Request(), o.MaxBodyBytes)
		}
		by.trail = trailOf(c)
		by.trail.by = by.Caller
		var p permit
		if err == nil && !probe {
			p, err = a.admit(c, kind, by.Caller, o.MaxBodyBytes)
		}
		if err != nil {
			a.answerError(err, c)
			return
		}
		defer p.leave()
		by.permit = &p
		// Tokens travel in a header, so checking the content type would prevent no forged request, and curl -d sends
		// the wrong one.
		c.Request().Header.Set("Content-Type", "application/json")
		next(huma.WithValue(ctx, callKey{}, by))
	})
	huma.Register(a.huma, o, func(ctx context.Context, in *In) (*Out, error) {
		by := ctx.Value(callKey{}).(call)
		out, err := handle(ctx, by, in)
		if err != nil {
			p, header := by.trail.problemOf(err)
			return nil, huma.ErrorWithHeaders(p, header)
		}
		return out, nil
	})
}

// readBody reads a body of at most world.MaxBody bytes.
func readBody(r *http.Request) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r.Body, world.MaxBody+1))
	if err != nil {
		return nil, world.Refuse(wire.Invalid, "the request body did not arrive whole; send it again")
	}
	return text, world.CheckSize("the request body", len(text), world.MaxBody)
}

func checkLength(r *http.Request, limit int64) error {
	return world.CheckSize("the request body", int(r.ContentLength), int(limit))
}

// plain registers a handler that bypasses huma, with a description written by hand. The handler must count itself
// against the load limits.
func (a *API) plain(o huma.Operation, handle func(echo.Context, call) error) {
	roles := o.Metadata["roles"].(who)
	a.document(o)
	a.echo.Add(o.Method, echoPath(o.Path), func(c echo.Context) error {
		by, err := a.identify(c, roles)
		if err == nil {
			err = handle(c, by)
		}
		// Other calls that succeed are not logged, so a join need not allocate a trail.
		if err != nil || a.debug || by.Role == auth.Admin {
			trailOf(c).by = by.Caller
		}
		return err
	})
}

// echoPath turns OpenAPI's {name} into Echo's :name.
func echoPath(path string) string { return strings.NewReplacer("{", ":", "}", "").Replace(path) }

func (a *API) document(o huma.Operation) {
	o.Responses["default"] = &huma.Response{
		Description: "A refusal.",
		Content:     map[string]*huma.MediaType{problemType: {Schema: schemaOf[problem](a)}},
	}
	a.huma.OpenAPI().AddOperation(&o)
}

func schemaOf[T any](a *API) *huma.Schema {
	return a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

func jsonOf[T any](a *API) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/json": {Schema: schemaOf[T](a)}}
}
