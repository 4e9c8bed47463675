package api_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	secret   = "a secret for tests, of 32 bytes or more"
	patience = 30 * time.Second
	worlds   = `builds:
  - {name: game, command: [game], ports: {game: 7777/udp}}
profiles:
  - {name: open, build: game, mode: build, player_created: true, maps: [Tundra], zones: [{name: field, max_players: 2}]}
  - {name: staff, build: game, mode: raid, zones: [{name: keep, max_players: 2}]}
proxies:
  - {code: main, name: Main, profile: open}
`
)

type object = map[string]any

func TestMain(m *testing.M) { stores.Main(m) }

// site is one replica, whose games are played by the test.
type site struct {
	t       *testing.T
	url     string
	options manager.Options
	games   *games
	// Tokens.
	admin, service, ann, bob string
}

func newSite(t *testing.T, changes ...func(*manager.Options)) *site {
	t.Helper()
	s := site{t: t, games: &games{started: make(chan wire.Assignment, 100)}}
	s.admin, s.service = token(t, auth.Admin, "root"), token(t, auth.Service, "backend")
	s.ann, s.bob = token(t, auth.Player, "ann"), token(t, auth.Player, "bob")
	s.options = manager.Options{
		DatabaseURL: stores.Migrated(t), RedisURL: stores.Redis(t), Secret: secret, Config: config.Default(),
		Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})), Clock: &clock.Clock{},
		Providers: []reconcile.Provider{{Name: "test", Provider: s.games}},
	}
	for _, change := range changes {
		change(&s.options)
	}
	first := s.replica()
	first.do(s.admin, "POST /v1/apply", worlds).is(200)
	return first
}

// replica starts another on the same stores.
func (s site) replica() *site {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	s.url = "http://" + listener.Addr().String()
	s.options.URL = s.url
	replica, err := manager.Open(s.t.Context(), s.options)
	require.NoError(s.t, err)
	served := make(chan error, 1)
	go func() { served <- replica.Serve(s.t.Context(), listener) }()
	s.t.Cleanup(func() {
		err := <-served
		replica.Close()
		require.NoError(s.t, err)
	})
	return &s
}

func token(t *testing.T, role auth.Role, sub string) string { return tokenFor(t, role, sub, time.Hour) }

func tokenFor(t *testing.T, role auth.Role, sub string, life time.Duration) string {
	tokens, err := auth.New(secret)
	require.NoError(t, err)
	minted, err := tokens.Mint(role, sub, life)
	require.NoError(t, err)
	return minted
}

type answer struct {
	t      *testing.T
	route  string
	status int
	header http.Header
	text   string
}

var client = &http.Client{Timeout: 2 * patience, Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: patience}}

// do calls "METHOD /path". A body is text, a reader (sent in chunks) or a value for JSON; headers are names and values.
func (s *site) do(token, route string, body any, headers ...string) answer {
	s.t.Helper()
	var reader io.Reader
	switch body := body.(type) {
	case nil:
	case string:
		reader = strings.NewReader(body)
	case io.Reader:
		reader = io.MultiReader(body)
	default:
		text, err := json.Marshal(body)
		require.NoError(s.t, err)
		reader = bytes.NewReader(text)
	}
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, reader)
	require.NoError(s.t, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(r)
	require.NoError(s.t, err, route)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err, route)
	return answer{s.t, route, response.StatusCode, response.Header, string(text)}
}

func (a answer) is(status int) answer {
	a.t.Helper()
	require.Equal(a.t, status, a.status, "%s: %s", a.route, a.text)
	return a
}

// refused checks for a problem, and returns its detail. A table goes on after a row that fails.
func (a answer) refused(status int, code wire.Code) string {
	a.t.Helper()
	var p wire.Problem
	_ = json.Unmarshal([]byte(a.text), &p)
	assert.Equal(a.t, []any{status, status, code, "application/problem+json"}, []any{a.status, p.Status, p.Code, a.header.Get("Content-Type")}, "%s: %.300s", a.route, a.text)
	return p.Detail
}

func as[T any](a answer) (value T) {
	a.t.Helper()
	require.Less(a.t, a.status, 300, "%s: %s", a.route, a.text)
	require.NoError(a.t, json.Unmarshal([]byte(a.text), &value))
	return value
}

func (s *site) create(token string, fields object) wire.Proxy {
	s.t.Helper()
	body := object{"name": "World", "profile": "open"}
	maps.Copy(body, fields)
	return as[wire.Proxy](s.do(token, "POST /v1/proxies", body).is(201))
}

func (s *site) proxy(token, ref string) wire.Proxy {
	s.t.Helper()
	return as[wire.Proxy](s.do(token, "GET /v1/proxies/"+ref, nil))
}

// list follows the cursors of a path that ends in a query.
func list[T any](s *site, token, path string) (items []T) {
	s.t.Helper()
	for cursor := ""; ; {
		page := as[wire.Page[T]](s.do(token, "GET "+path+cursor, nil))
		if items = append(items, page.Items...); page.NextCursor == nil {
			return items
		}
		require.Less(s.t, len(items), 1000, "the cursors go round")
		cursor = "&cursor=" + *page.NextCursor
	}
}

func (s *site) until(what string, done func() bool) {
	s.t.Helper()
	for began := time.Now(); !done(); time.Sleep(25 * time.Millisecond) {
		require.Less(s.t, time.Since(began), patience, "waiting until %s", what)
	}
}
