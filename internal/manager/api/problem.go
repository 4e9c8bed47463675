package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const problemType = "application/problem+json"

// problem is wire.Problem as huma needs it.
type problem wire.Problem

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func newProblem(code wire.Code, detail string) *problem {
	status := world.StatusOf(code)
	return &problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

// huma has no other way to be given an error type.
func init() { huma.NewError = inputProblem }

// inputProblem turns huma's validation errors into a problem. It leaves the values out, since one may be a password.
func inputProblem(status int, message string, errs ...error) huma.StatusError {
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return newProblem(wire.TooLarge, fmt.Sprintf(
			"the request body is past the limit of %d bytes (256 KiB), 4 MiB for an apply, or 8 MiB for a save", world.MaxBody))
	case status >= http.StatusInternalServerError && !strings.Contains(message, "request body"):
		return newProblem(wire.Internal, message)
	}
	var faults []string
	for _, err := range errs[:min(len(errs), 10)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			faults = append(faults, detail.Location+": "+detail.Message)
		}
	}
	if len(faults) > 0 {
		message = strings.Join(faults, "; ")
	}
	return newProblem(wire.Invalid, world.Sanitize(message)+"; /openapi.json describes the route")
}

// problemOf turns the error with which a request ends into a problem, and keeps the error for the log.
func (t *trail) problemOf(err error) (*problem, http.Header) {
	t.err = err
	if errors.Is(err, context.Canceled) { // the caller has gone, which is no fault of the manager's
		err = world.Refuse(wire.Unavailable, "the request was cancelled; send it again")
	}
	refusal, header := world.AsRefusal(err), http.Header{}
	if refusal.Code == wire.Unauthenticated {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if refusal.Code == wire.RateLimited || refusal.Code == wire.Unavailable {
		header.Set("Retry-After", seconds(refusal.RetryAfter))
	}
	p := newProblem(refusal.Code, refusal.Detail)
	p.Field = refusal.Field
	return p, header
}

func seconds(d time.Duration) string { return strconv.Itoa(max(int(math.Ceil(d.Seconds())), 1)) }

func (a *API) answerError(err error, c echo.Context) {
	failed, network := errors.AsType[*net.OpError](err)
	switch {
	case network && failed.Op == "write" && c.Response().Committed:
		return // the caller hung up, which is no fault of ours
	case errors.Is(err, echo.ErrNotFound):
		err = world.Refuse(wire.NotFound, "there is no such route; /openapi.json lists them")
	case errors.Is(err, echo.ErrMethodNotAllowed):
		err = world.Refuse(wire.MethodNotAllowed,
			"this route does not take that method; /openapi.json lists those that it does")
	}
	p, header := trailOf(c).problemOf(err)
	if c.Response().Committed {
		return
	}
	maps.Copy(c.Response().Header(), header)
	text, _ := json.Marshal(p)              // plain values cannot fail
	_ = c.Blob(p.Status, problemType, text) // the caller may have gone
}

// recovering turns a handler's panic into its error.
func recovering(handle echo.HandlerFunc, c echo.Context) (err error) {
	defer func() {
		if fault := recover(); fault == http.ErrAbortHandler { //nolint:errorlint // a panic's value is never wrapped
			panic(fault)
		} else if fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	return handle(c)
}
