package localapi

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// guard lets only the game through: a page sends Origin, and no other program knows the path.
func (a *API) guard(next http.Handler) http.Handler {
	next = http.StripPrefix("/"+a.Secret, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "":
			a.refuse(w, world.Refuse(wire.Forbidden, "the local API answers no web page; call it from the game server"))
		case subtle.ConstantTimeCompare([]byte(secret), []byte(a.Secret)) != 1:
			a.refuse(w, world.Refuse(wire.NotFound, "there is no such route; begin with all of %s", wire.KeyLocalURL))
		default:
			a.called.set()
			next.ServeHTTP(w, r)
		}
	})
}

func (a *API) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			defer a.calls.begin()()
			if err := serve(w, r); err != nil {
				a.refuse(w, err)
			}
		})
	}
	route("POST /{type}", a.post)
	route("GET /messages", a.messages)
	for _, prefix := range []string{"", "/v1/link"} {
		route("PUT "+prefix+"/saves/{scope}/{key}", a.upload)
		route("GET "+prefix+"/saves/{scope}/{key}", a.download)
	}
	mux.HandleFunc("GET /v1/link", a.serveSocket)
	route("/", func(http.ResponseWriter, *http.Request) error {
		return world.Refuse(wire.NotFound,
			"there is no such route; use POST /TYPE, GET /messages, or GET or PUT /saves/SCOPE/KEY")
	})
	return mux
}

func (a *API) post(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, wire.MaxFrame+1))
	if len(body) > wire.MaxFrame {
		_, _ = io.Copy(io.Discard, r.Body) // or a client that is still sending would not read the refusal
		return world.Refuse(wire.TooLarge, "the message is too large: a save holds at most %d bytes (8 MiB); "+
			"PUT a larger one to /saves/SCOPE/KEY", wire.MaxSave)
	} else if err != nil {
		return world.Refuse(wire.Invalid, "the body did not arrive whole; send it again")
	}
	kind := r.PathValue("type")
	fields, err := parse(body)
	if given := fields["type"]; given != nil && string(given) != strconv.Quote(kind) {
		return world.Invalid("type", "is %.40s in the body and %.40q in the path; leave it out of the body", given, kind)
	}
	if err := cmp.Or(world.CheckText("the type", kind, world.MaxName), err); err != nil {
		return err
	}
	reply, err := a.handle(r.Context(), kind, fields)
	if err == nil {
		answer(w, reply)
	}
	return err
}

func (a *API) messages(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	after, afterErr := strconv.ParseInt(cmp.Or(query.Get("after"), "0"), 10, 64)
	wait, err := world.ParseWait(query.Get("wait"))
	query.Del("after")
	query.Del("wait")
	if afterErr != nil || len(query) > 0 {
		return world.Refuse(wire.Invalid, "the query takes after, a whole number, and wait, such as ?after=0&wait=10s")
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	var page struct {
		Items []json.RawMessage `json:"items"`
		Next  int64             `json:"next"`
	}
	if page.Items, page.Next, err = a.inbox.read(ctx, after); err == nil {
		answer(w, page)
	}
	return err
}

func answer(w http.ResponseWriter, value any) {
	text := socket.Encode(value)
	w.Header().Set("Content-Length", strconv.Itoa(len(text))) // so that the simplest client can read it
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	if problem, refused := value.(wire.Problem); refused {
		w.WriteHeader(problem.Status)
	}
	_, _ = w.Write(text) // the game may be gone
}

func (a *API) refuse(w http.ResponseWriter, err error) {
	refusal := a.refusal(err)
	status := world.StatusOf(refusal.Code)
	w.Header().Set("Content-Type", "application/problem+json")
	answer(w, wire.Problem{
		Title: http.StatusText(status), Status: status, Code: refusal.Code, Detail: refusal.Detail, Field: refusal.Field,
	})
}
