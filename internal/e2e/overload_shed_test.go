package e2e_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const homeJoin = "/v1/proxies/home/join"

func withLimits(edit func(*config.Limits)) worldtest.Option {
	return worldtest.Config(func(c *config.Config) { c.CORSOrigins = []string{"https://play.example"}; edit(&c.Limits) })
}

// rawCall is a connection on which a test writes HTTP by hand.
type rawCall struct {
	net.Conn
	t       *testing.T
	answers *bufio.Reader
}

func dialRaw(t *testing.T, w *worldtest.World, request string) rawCall {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(w.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(worldtest.Timeout)))
	c := rawCall{conn, t, bufio.NewReader(conn)}
	c.send(request)
	return c
}

func (c rawCall) send(text string) {
	c.t.Helper()
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
}

func (c rawCall) status() int {
	c.t.Helper()
	response, err := http.ReadResponse(c.answers, nil)
	require.NoError(c.t, err)
	require.NoError(c.t, response.Body.Close())
	return response.StatusCode
}

// holdCall returns once a route is reading a body that has yet to be sent.
func holdCall(t *testing.T, w *worldtest.World, route, token string, size int) rawCall {
	t.Helper()
	c := dialRaw(t, w, fmt.Sprintf("%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", route, token, size))
	require.Equal(t, http.StatusContinue, c.status())
	return c
}

func TestOverloadOfOneClassStarvesNoOther(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, withLimits(func(l *config.Limits) { l.Joins, l.Calls, l.Transfers = 2, 2, 1 }))
	g, _ := w.Wake("ada", "home")
	ada := w.Token(auth.Player, "ada")
	join := holdCall(t, w, "POST "+homeJoin, ada, 2)
	holdCall(t, w, "POST /v1/quickplay", ada, 2)
	holdCall(t, w, "POST /v1/proxies", ada, 20_000) // which counts as two

	pauses := map[string]bool{}
	for range 30 {
		shed := w.Do("POST", homeJoin, w.Token(auth.Player, "bob"), nil, "Origin", "https://play.example")
		worldtest.RequireShed(t, shed, 503)
		require.Contains(t, shed.Header.Get("Access-Control-Expose-Headers"), "Retry-After")
		pauses[shed.Header.Get("Retry-After")] = true
	}
	require.Greater(t, len(pauses), 1, "the crowd is spread")
	worldtest.RequireShed(t, w.Do("POST", "/v1/parties", ada, nil), 503)
	mute := dialRaw(t, w, "POST "+homeJoin+" HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer "+ada+"\r\nContent-Length: 9\r\n\r\n")
	require.Equal(t, 503, mute.status(), "a refusal comes without the body")

	for _, path := range []string{"/healthz", "/v1/proxies", "/openapi.json"} {
		require.Equal(t, 200, w.Do("GET", path, ada, nil).Status, path)
	}
	require.Equal(t, 200, w.Do("POST", homeJoin, w.Token(auth.Service, "lobby"), wire.Join{Players: []string{"cy"}}).Status)
	g.Hello()
	g.Save("world", "small", 0, `1`).Is("saved")

	upload := holdCall(t, w, "PUT /v1/link/saves/world/large?revision=0", g.Assignment.Token, 2)
	worldtest.RequireShed(t, w.Do("GET", "/v1/link/saves/world/small", g.Assignment.Token, nil), 503)
	upload.send("ok")
	require.Equal(t, 200, upload.status())
	require.Equal(t, "ok", string(w.Do("GET", "/v1/link/saves/world/large", g.Assignment.Token, nil).Body))

	join.send("{}")
	require.Equal(t, 200, join.status())
	require.Equal(t, 200, w.Do("POST", homeJoin, w.Token(auth.Player, "bob"), nil).Status, "the very next join")
}

func TestOverloadByOnePlayerIsTheirOwn(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, withLimits(func(l *config.Limits) { l.CallsPerPlayer = 1 }))
	ada := w.Token(auth.Player, "ada")
	held := holdCall(t, w, "POST "+homeJoin, ada, 2)
	worldtest.RequireShed(t, w.Do("POST", homeJoin, ada, nil), 429)
	worldtest.RequireShed(t, w.Do("GET", "/v1/proxies", ada, nil), 429)
	require.Equal(t, 200, w.Do("GET", "/healthz", ada, nil).Status)
	other := func(name string) bool { return w.Do("POST", homeJoin, w.Token(auth.Player, name), nil).Status == 202 }
	require.True(t, other("bob") || other("cy"), "one name in 65,536 shares her count")
	held.send("{}")
	require.Equal(t, 202, held.status())
	require.Equal(t, 202, w.Do("POST", homeJoin, ada, nil).Status)
}

func TestOverloadOfWaitsKeepsThePlace(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, withLimits(func(l *config.Limits) { l.WaitingCalls, l.Joins = 1, 1 }))
	ada := dialRaw(t, w, "POST "+homeJoin+"?wait=60s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer "+w.Token(auth.Player, "ada")+"\r\n\r\n")
	g := w.NextGame() // so she waits, and has left the room for joins
	for range 2 {
		bob := w.Do("POST", homeJoin+"?wait=60s", w.Token(auth.Player, "bob"), nil)
		require.Equal(t, 202, bob.Status)
		require.NotEmpty(t, bob.Header.Get("Retry-After"))
		require.Contains(t, string(bob.Body), `"position":2`)
	}
	g.Boot()
	require.Equal(t, 200, ada.status())
	next := w.Do("POST", "/v1/proxies/other/join?wait=10ms", w.Token(auth.Player, "cy"), nil)
	require.Equal(t, []any{202, ""}, []any{next.Status, next.Header.Get("Retry-After")}, "the very next call may wait")
}

func TestOverloadFromAFrozenStore(t *testing.T) {
	t.Parallel()
	for store, route := range map[string]string{"Redis": "POST " + homeJoin, "PostgreSQL": "GET /v1/proxies"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, worldtest.Plain, worldtest.Relayed(), withLimits(func(l *config.Limits) { l.Joins, l.Calls = 2, 2 }))
			g, _ := w.Wake("ada", "home")
			method, path, _ := strings.Cut(route, " ")
			ada := w.Token(auth.Player, "ada")
			frozen := map[string]*stores.Wire{"Redis": w.RedisWire, "PostgreSQL": w.DatabaseWire}[store]
			frozen.Freeze()

			var flood sync.WaitGroup
			var shed atomic.Int32
			for range 20 {
				flood.Go(func() {
					if r := w.Do(method, path, ada, nil); r.Status != 200 {
						assert.Equal(t, 503, r.Status)
						assert.NotEmpty(t, r.Header.Get("Retry-After"))
						if strings.Contains(r.Problem().Detail, "too many") {
							shed.Add(1)
						}
					}
				})
			}
			w.Eventually("calls to be shed", func() bool { return shed.Load() > 0 })
			require.Equal(t, 200, w.Do("GET", "/healthz", ada, nil).Status)
			if store == "Redis" {
				g.Save("world", "during", 0, `1`).Is("saved")
			}
			frozen.Restore()
			flood.Wait()
			w.Eventually("the stores to answer", func() bool { return w.Do("GET", "/readyz", "", nil).Status == 200 })
			require.Equal(t, 200, w.Do(method, path, ada, nil).Status, "the very next call")
			g.Save("world", "after", 0, `1`).Is("saved")
		})
	}
}

func TestOverloadOfSockets(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, withLimits(func(l *config.Limits) { l.EventSockets, l.SocketsPerPlayer, l.Links = 2, 1, 1 }))
	ctx, cancel := context.WithTimeout(t.Context(), worldtest.Timeout)
	defer cancel()
	open := func(path, token string) *websocket.Conn {
		conn, answer := worldtest.TrySocket(t, w.URL+path, token)
		require.Equal(t, 101, answer.Status)
		return conn
	}
	refused := func(path, token string, status int) {
		_, answer := worldtest.TrySocket(t, w.URL+path, token)
		worldtest.RequireShed(t, answer, status)
	}
	// A new replica's resync, or the applied world's event, may come before an answer.
	hear := func(conn *websocket.Conn) (e wire.Event) {
		for e.Type != wire.EventHello && e.Type != wire.EventError {
			e = wire.Event{}
			require.NoError(t, wsjson.Read(ctx, conn, &e))
		}
		return e
	}
	for range 3 {
		require.Equal(t, 422, w.Do("GET", "/v1/events", "", nil).Status, "a failed handshake keeps no room")
	}
	page, chatty := open("/v1/events", ""), open("/v1/events", "")
	refused("/v1/events", "", 503)

	ada := w.Token(auth.Player, "ada")
	require.Equal(t, "ada", hear(open("/v1/events", ada)).Player)
	refused("/v1/events", ada, 429)
	hear(page)
	require.NoError(t, wsjson.Write(ctx, page, map[string]string{"type": "auth", "token": ada}))
	require.Equal(t, wire.RateLimited, hear(page).Code)

	for range 121 {
		require.NoError(t, wsjson.Write(ctx, chatty, "hello?"))
	}
	var err error
	for err == nil {
		_, _, err = chatty.Read(ctx)
	}
	require.Equal(t, websocket.StatusPolicyViolation, websocket.CloseStatus(err))
	w.Eventually("its room to be free", func() bool { conn, _ := worldtest.TrySocket(t, w.URL+"/v1/events", ""); return conn != nil })
	require.NoError(t, wsjson.Write(ctx, page, "hello?"))
	require.Equal(t, wire.Invalid, hear(page).Code, "no other socket was closed for it")

	open("/v1/link", "")
	refused("/v1/link", "", 503)
	g, _ := w.Wake("bob", "home")
	refused("/v1/link", g.Assignment.Token, 503)
	g.Save("world", "k", 0, `1`).Is("saved")
}

func TestOverloadOfIdleConnections(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "", withLimits(func(l *config.Limits) { l.IdleConnections = 4 }))
	busy := holdCall(t, w, "POST "+homeJoin, w.Token(auth.Player, "ada"), 2)
	oldest := dialRaw(t, w, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
	require.Equal(t, 200, oldest.status())
	for range 6 {
		dialRaw(t, w, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
	}
	_, err := oldest.answers.ReadByte()
	require.ErrorIs(t, err, io.EOF, "long before the two minutes for which it may idle")
	require.Equal(t, 200, dialRaw(t, w, "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n").status())
	busy.send("{}")
	require.Equal(t, 404, busy.status(), "a connection in a call is kept")
}

func TestForwardingHeadersCountOnlyBehindAProxy(t *testing.T) {
	t.Parallel()
	for network, second := range map[string]int{"127.0.0.0/8": 200, "10.0.0.0/8": 429} {
		w := worldtest.New(t, "", worldtest.Config(func(c *config.Config) { c.TrustedProxies, c.Limits.GuestsPerMinute = []string{network}, 1 }))
		guest := func(hops string) worldtest.Response {
			return w.Do("POST", "/v1/guest", "", nil, "X-Forwarded-For", hops)
		}
		require.Equal(t, 200, guest("203.0.113.1").Status)
		require.Equal(t, second, guest("203.0.113.2:4711").Status)
		forged := guest("198.51.100.9, 203.0.113.1")
		require.Equal(t, 429, forged.Status)
		require.NotEmpty(t, forged.Header.Get("Retry-After"))
	}
}
