package godot_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// exchange is a call that a test expects, and its answer. With no status, the connection is cut.
type exchange struct {
	call       string
	status     int
	body       string
	retryAfter string

	at  time.Time
	key string
}

// runAgainst runs a scenario against exactly these exchanges, and returns what it printed.
func runAgainst(t *testing.T, p project, scenario string, script []exchange) []string {
	var mu sync.Mutex
	var next int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if !assert.Less(t, next, len(script), "one call too many: %s", r.RequestURI) {
			return
		}
		e := &script[next]
		next++
		assert.Equal(t, e.call, r.Method+" "+r.RequestURI)
		e.at, e.key = time.Now(), r.Header.Get("Idempotency-Key")
		if e.status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", cmp.Or(e.retryAfter, "0"))
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(e.status)
		fmt.Fprint(w, e.body)
	}))
	defer server.Close()
	lines := p.probe(t, server.URL, scenario).finish()
	mu.Lock()
	defer mu.Unlock()
	require.Len(t, script, next)
	return lines
}

func testPages(t *testing.T, p project) {
	const filter = "&q=a%26b%20%C3%A9&has_room=true"
	const two, one = "GET /v1/proxies?limit=2" + filter, "GET /v1/proxies?limit=1" + filter
	script := []exchange{
		{call: two, status: 200, body: `{"items":[],"next_cursor":"a+"}`},
		{call: two + "&cursor=a%2B", status: 200, body: `{"items":[{"players":1}],"next_cursor":"b"}`},
		{call: one + "&cursor=b", status: 200, body: `{"items":[{"players":2}],"next_cursor":"c"}`},
		{call: "GET /v1/proxies?limit=2&cursor=same", status: 200, body: `{"items":[],"next_cursor":"same"}`},
		{call: "POST /v1/parties", status: 502, body: "<html>"},
		{call: "POST /v1/parties", status: 201, body: `{"code":"K7"}`},
		{call: "GET /v1/party", status: 302},
		{call: "POST /v1/proxies/a%2Fb/join?wait=250ms", status: 403, body: `{"code":"banned"}`},
	}
	require.Equal(t, []string{
		`[{ "players": 1 }, { "players": 2 }] c`, "stuck: internal", "party: K7",
		"redirect: internal", "refused: banned",
		"invalid: the manager's URL must have the form http://host:port or https://host/prefix",
	}, runAgainst(t, p, "pages", script))
	require.NotEmpty(t, script[4].key)
	require.Equal(t, script[4].key, script[5].key)
}

func testQueue(t *testing.T, p project) {
	const first, again = "POST /v1/proxies/main/join?wait=250ms", "POST /v1/proxies/main/join?wait=2000ms"
	const second = `{"status":"queued","position":2,"reason":"full"}`
	const silent = "POST /v1/proxies/silent/join?wait="
	script := []exchange{
		{call: first, status: 429, body: `{"code":"rate_limited"}`, retryAfter: "1"},
		{call: again, status: 202, body: second, retryAfter: "1"},
		{call: again, status: 202, body: second},
		{call: again}, {call: again}, {call: again}, {call: again},
		{call: again, status: 202, body: `{"status":"queued","position":1,"reason":"full"}`},
		{call: "DELETE /v1/proxies/main/join", status: 204},
		{call: silent + "250ms"}, {call: silent + "2000ms"}, {call: silent + "2000ms"}, {call: silent + "2000ms"},
	}
	require.Equal(t, []string{
		"queued 0 rate_limited", "queued 2 full", "queued 0 unavailable", "queued 1 full",
		"second: conflict", "join: cancelled", "queued 0 unavailable", "never answered: unreachable",
	}, runAgainst(t, p, "queue", script))
	for i := range 2 {
		require.Greater(t, script[i+1].at.Sub(script[i].at), 990*time.Millisecond, "Retry-After is honoured")
	}
}

func testShownWorlds(t *testing.T, p project) {
	named := make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if !assert.NoError(t, err) {
			return
		}
		defer conn.CloseNow()
		_ = conn.Write(r.Context(), websocket.MessageText, []byte(`{"type":"hello","player":"ann"}`))
		for {
			_, frame, err := conn.Read(r.Context())
			if err != nil {
				return
			}
			if !strings.Contains(string(frame), `"watch"`) {
				continue
			}
			switch named <- string(frame); len(named) {
			case 1:
				return // so that it dials again
			case 3:
				_ = conn.Write(r.Context(), websocket.MessageText, []byte(`{"type":"resync"}`))
			}
		}
	}))
	defer server.Close()
	p.probe(t, server.URL, "shown_worlds").finish()
	for _, proxies := range []string{`["a"]`, `["a"]`, `null`} {
		require.JSONEq(t, `{"type":"watch","proxies":`+proxies+`}`, <-named)
	}
}
