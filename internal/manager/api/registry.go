package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// assignmentKey is where a keep-alive leaves the assignment that its refusal carries.
const assignmentKey = "assignment"

func (a *API) registryRoutes() {
	const tag = "Registry"
	registrants := who{auth.Registry, auth.Admin}
	address := []*huma.Param{{
		Name: "addr", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString},
		Description: "The server's ip:port. It may be percent-encoded.",
	}}

	o := op("registerServer", "POST /registry/servers/", registrants, tag, "Offer a running game server")
	o.RequestBody = &huma.RequestBody{Required: true, Content: jsonOf[wire.Registration](a)}
	a.registryRoute(o, http.StatusCreated, jsonOf[wire.Registered](a), a.registerServer)

	o = op("keepServerAlive", "POST /registry/servers/{addr}/keepalive", registrants, tag,
		"Renew a server's entry; 404 once it is allocated or has expired")
	o.Parameters, o.RequestBody = address, &huma.RequestBody{Content: jsonOf[wire.KeepAlive](a)}
	a.registryRoute(o, http.StatusNoContent, nil, a.keepServerAlive)

	o = op("deregisterServer", "DELETE /registry/servers/{addr}", registrants, tag, "Withdraw a waiting server")
	o.Parameters = address
	a.registryRoute(o, http.StatusNoContent, nil, func(c echo.Context, by call) (any, error) {
		return nil, a.Registry.Deregister(c.Request().Context(), by.Caller, strings.TrimSuffix(c.Param("addr"), "/"))
	})

	o = op("allocateServer", "POST /registry/allocate", staff, tag, "Take a registered server, with no world on it")
	o.RequestBody = &huma.RequestBody{Content: jsonOf[wire.Allocate](a)}
	a.registryRoute(o, http.StatusOK, jsonOf[wire.Allocated](a), a.allocateServer)

	route(a, op("listRegisteredServers", "GET /v1/registry/servers", admins, tag,
		"List the servers that wait to be allocated"),
		func(ctx context.Context, _ call, in *struct{ Paging }) (*body[wire.Page[wire.RegisteredServer]], error) {
			return page(a, "registry", in.Paging, func(after *string, limit int) ([]wire.RegisteredServer, error) {
				return a.Registry.Servers(ctx, orZero(after), limit)
			}, func(s wire.RegisteredServer) string { return s.Address })
		})
}

func (a *API) registerServer(c echo.Context, by call) (any, error) {
	in, err := readLeniently[wire.Registration](c)
	if err != nil {
		return nil, err
	}
	return a.Registry.Register(c.Request().Context(), by.Caller, in)
}

func (a *API) keepServerAlive(c echo.Context, by call) (any, error) {
	in, err := readLeniently[wire.KeepAlive](c)
	if err != nil {
		return nil, err
	}
	assignment, err := a.Registry.KeepAlive(c.Request().Context(), by.Caller, c.Param("addr"), in)
	c.Set(assignmentKey, assignment)
	return nil, err
}

func (a *API) allocateServer(c echo.Context, _ call) (any, error) {
	in, err := readLeniently[wire.Allocate](c)
	if err != nil {
		return nil, err
	}
	return a.Registry.Allocate(c.Request().Context(), in)
}

// registryRoute registers a route in the manner that other registries' clients expect:
// with and without a last slash, and with `error` in its problems.
func (a *API) registryRoute(
	o huma.Operation, status int, answer map[string]*huma.MediaType, handle func(echo.Context, call) (any, error),
) {
	o.Responses = map[string]*huma.Response{
		strconv.Itoa(status): {Description: http.StatusText(status), Content: answer},
		"default": {
			Description: "A refusal.",
			Content:     map[string]*huma.MediaType{problemType: {Schema: schemaOf[wire.RegistryProblem](a)}},
		},
	}
	a.huma.OpenAPI().AddOperation(&o)
	serve := func(c echo.Context) error {
		var out any
		by, err := a.identify(c, o.Metadata["roles"].(who))
		var p permit
		if err == nil {
			p, err = a.admit(c, writes, by.Caller, world.MaxBody)
		}
		defer p.leave()
		if err == nil {
			out, err = handle(c, by)
		}
		switch {
		case err != nil:
			return a.refuseRegistry(c, err)
		case answer == nil:
			return c.NoContent(status)
		}
		return c.JSON(status, out)
	}
	path := echoPath(strings.TrimSuffix(o.Path, "/"))
	a.echo.Add(o.Method, path, serve)
	a.echo.Add(o.Method, path+"/", serve)
}

func (a *API) refuseRegistry(c echo.Context, err error) error {
	p, header := trailOf(c).problemOf(err)
	if p.Code == wire.NoCapacity {
		p.Status, p.Title = http.StatusServiceUnavailable, http.StatusText(http.StatusServiceUnavailable)
		header.Set("Retry-After", "1")
	}
	maps.Copy(c.Response().Header(), header)
	assignment, _ := c.Get(assignmentKey).(*wire.Assignment)
	refusal := wire.RegistryProblem{Problem: wire.Problem(*p), Message: p.Detail, Payload: assignment}
	text, _ := json.Marshal(refusal) // plain values cannot fail
	return c.Blob(p.Status, problemType, text)
}

// readLeniently reads a JSON body that may be empty, or have unknown fields.
func readLeniently[T any](c echo.Context) (in T, err error) {
	if err := checkLength(c.Request(), world.MaxBody); err != nil {
		return in, err
	}
	text, err := readBody(c.Request())
	if err != nil {
		return in, err
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))); len(text) == 0 {
		return in, nil
	}
	err = json.Unmarshal(text, &in)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return in, world.Invalid(world.Sanitize(mistyped.Field),
			"has the wrong type; /openapi.json describes the route")
	} else if err != nil {
		return in, world.Refuse(wire.Invalid,
			"the request body is not a JSON object; /openapi.json describes the route")
	}
	return in, nil
}
