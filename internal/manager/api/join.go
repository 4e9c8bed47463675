package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const waitDoc = "How long to wait, such as 30s. At most 60s."

type givingUp struct {
	ProxyPath
	Players []string `query:"players,explode" doc:"Whose places and seats to give up. For services."`
}

func (a *API) joinRoutes() {
	// The join is the hottest route, so it skips huma's reflection.
	o := op("join", "POST /v1/proxies/{proxy}/join", signedIn, "Joining", "Get a seat, waking the world if it sleeps")
	o.Description += " Repeating the call keeps the place in the queue, or the seat and its unused ticket. " +
		"While queued, repeat it at least every 10 s."
	o.Parameters = []*huma.Param{
		{
			Name: "proxy", In: "path", Required: true, Schema: &huma.Schema{Type: "string"},
			Description: "An id or a code, in any letter case.",
		},
		{Name: "wait", In: "query", Schema: &huma.Schema{Type: "string"}, Description: waitDoc},
	}
	o.RequestBody = &huma.RequestBody{Content: jsonOf[wire.Join](a)}
	o.Responses = map[string]*huma.Response{
		"200": {Description: "A seat is held.", Content: jsonOf[wire.Joined](a)},
		"202": {Description: "A place in the queue is kept.", Content: jsonOf[wire.Joined](a)},
	}
	a.plain(o, a.join)

	route(a, op("giveUp", "DELETE /v1/proxies/{proxy}/join", signedIn, "Joining",
		"Give up a place in the queue, or a held seat"),
		func(ctx context.Context, by call, in *givingUp) (*struct{}, error) {
			r := join.Request{By: by.Caller, Proxy: in.Proxy, Join: wire.Join{Players: in.Players}}
			return nil, a.Joiner.GiveUp(ctx, r)
		})
}

func (a *API) join(c echo.Context, by call) error {
	r := join.Request{By: by.Caller, Address: by.address, Proxy: c.Param("proxy")}
	return a.seat(c, by, &r.Join, func(wait time.Duration) (any, string, error) {
		r.Wait = wait
		result, err := a.Joiner.Join(c.Request().Context(), r)
		return result.Joined(), result.Status, err
	})
}

// seat serves a call that asks for a seat. It reads the body into in, and gives ask the time for which it may wait.
func (a *API) seat(
	c echo.Context, by call, in any, ask func(wait time.Duration) (answer any, status string, err error),
) error {
	p, err := a.admit(c, joins, by.Caller, world.MaxBody)
	if err != nil {
		return err
	}
	defer p.leave()
	asked, err := onlyWait(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	if err := readJSON(c, in); err != nil {
		return err
	}
	granted := p.wait(asked)
	answer, status, err := ask(granted)
	if err != nil {
		return err
	}
	if status == wire.StatusQueued {
		setRetryAfter(c.Response().Header(), asked, granted)
		return c.JSON(http.StatusAccepted, answer)
	}
	return c.JSON(http.StatusOK, answer)
}

func onlyWait(rawQuery string) (time.Duration, error) {
	if rawQuery == "" {
		return 0, nil
	}
	query, err := url.ParseQuery(rawQuery)
	wait := query.Get("wait")
	delete(query, "wait")
	if err != nil || len(query) > 0 {
		return 0, world.Refuse(wire.Invalid, "a join's query takes only wait; the rest goes in its JSON body")
	}
	return world.ParseWait(wait)
}

// readJSON reads an optional body, and refuses unknown keys.
func readJSON(c echo.Context, into any) error {
	r := c.Request()
	if err := checkLength(r, world.MaxBody); err != nil || r.ContentLength == 0 {
		return err
	}
	text, err := readBody(r)
	if err != nil {
		return err
	}

	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return world.Invalid(wrong.Field, "has the wrong type; /openapi.json describes the route")
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return world.Refuse(wire.Invalid, "the body must be one JSON object with known keys: %s",
			world.Sanitize(strings.TrimPrefix(err.Error(), "json: ")))
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return world.Refuse(wire.Invalid, "the body must be one JSON object; remove what follows it")
	}
	return nil
}
