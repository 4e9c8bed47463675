package deploy_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const gameURL = "wss://{host.label}-{port.game}." + domain

const worlds = `
builds:
  - {name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}, url: "` + gameURL + `"}
profiles:
  - {name: sandbox, build: demo, zones: [{name: commons, max_players: 10}]}
proxies:
  - {code: stays, name: Stays, profile: sandbox}
  - {code: passes, name: Passes, profile: sandbox}
`

func TestASocketStaysOpenWhileOtherServersComeAndGo(t *testing.T) {
	t.Parallel()
	g := fromChart(t, "127.0.0.1/32", 32768, 65535) // the demo games take whichever port the system gives
	w := worldtest.New(t, worlds, worldtest.Demo())
	ctx, cancel := context.WithTimeout(t.Context(), 2*worldtest.Timeout)
	defer cancel()
	ask := func(conn *websocket.Conn, request protocol.Request) (event protocol.Event) {
		require.NoError(t, wsjson.Write(ctx, conn, request))
		for {
			require.NoError(t, wsjson.Read(ctx, conn, &event))
			require.NotEqual(t, protocol.Error, event.Type, event.Detail)
			if event.ID == request.ID {
				return event
			}
		}
	}
	enter := func(player, proxy string) (*websocket.Conn, wire.Joined) {
		seat := w.Seat(player, proxy)
		require.Equal(t, fmt.Sprintf("wss://127-0-0-1-%d.%s", seat.Connection.Ports["game"], domain), seat.Connection.URL)
		conn, _, err := websocket.Dial(ctx, seat.Connection.URL, &websocket.DialOptions{HTTPClient: g.client})
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.CloseNow() })
		conn.SetReadLimit(-1)
		ask(conn, protocol.Request{Type: protocol.Join, Ticket: seat.Ticket})
		return conn, seat
	}
	staying, _ := enter("ann", "stays")
	var count int64
	stillPlays := func() {
		count++
		require.Equal(t, &count, ask(staying, protocol.Request{Type: protocol.Count, ID: count}).Counter)
	}

	for range 3 {
		passing, seat := enter("bob", "passes")
		stillPlays()
		_, err := w.Admin().Archive(ctx, seat.CollectionID, wire.Stop{}, worldtest.Timeout)
		require.NoError(t, err)
		w.Game(seat.InstanceID).AwaitStop()
		for err == nil {
			_, _, err = passing.Read(ctx)
		}
		require.NoError(t, ctx.Err(), "a socket ends with its game")
		g.renew(t) // the next player trusts only the new certificate
		stillPlays()
	}

	// As when its Pod is replaced: it takes no new socket, and ends with its last one.
	require.NoError(t, g.Signal(syscall.SIGQUIT))
	w.Eventually("nginx to stop listening", func() bool {
		conn, err := net.Dial("tcp", g.address)
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
	stillPlays()
	require.NoError(t, staying.CloseNow())
	w.Eventually("nginx to end", g.Ended)
}

// target is a listener that takes any WebSocket, and counts who connects.
type target struct {
	port  int
	dials atomic.Int32
	last  atomic.Pointer[http.Request]
}

func listen(t *testing.T, host string, port int) (*target, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, fmt.Sprint(port)))
	if err != nil {
		return nil, err
	}
	to := &target{port: listener.Addr().(*net.TCPAddr).Port}
	server := &httptest.Server{Listener: listener, Config: &http.Server{
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context { to.dials.Add(1); return ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			to.last.Store(r)
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				_ = conn.CloseNow()
			}
		}),
	}}
	server.Start()
	t.Cleanup(server.Close)
	return to, nil
}

// consecutivePorts listens on four ports in a row, such as 8198 to 8201.
func consecutivePorts(t *testing.T) []*target {
	t.Helper()
	for first := 8198; first < 9900; first += 100 {
		var row []*target
		for port := first; port < first+4; port++ {
			if to, err := listen(t, "127.0.0.1", port); err == nil {
				row = append(row, to)
			}
		}
		if len(row) == 4 {
			return row
		}
	}
	require.FailNow(t, "no four ports in a row are free")
	return nil
}

// handshake dials a WebSocket, and returns the answer's status.
func (g *nginx) handshake(t *testing.T, url string) int {
	t.Helper()
	options := &websocket.DialOptions{HTTPClient: g.client, HTTPHeader: http.Header{"Cookie": {"session=1"}, "X-Forwarded-For": {"192.0.2.1"}}}
	conn, answer, err := websocket.Dial(t.Context(), url, options)
	require.NotNil(t, answer, "%s: %v", url, err)
	if err == nil {
		_ = conn.CloseNow()
	}
	return answer.StatusCode
}

func urlOf(host string, to *target) string {
	return providers.Build{URL: gameURL}.Connection(host, map[string]int{"game": to.port}).URL
}

func TestWSSReachesOnlyTheGames(t *testing.T) {
	t.Parallel()
	row := consecutivePorts(t)
	below, low, high, above := row[0], row[1], row[2], row[3]
	for name, start := range map[string]func(t *testing.T, network string) *nginx{
		"chart": func(t *testing.T, network string) *nginx { return fromChart(t, network, low.port, high.port) },
		"files": func(t *testing.T, network string) *nginx {
			return fromFiles(t, network+" 1;\n", fmt.Sprintf("0.0.%d.99-0.0.%d.00 1;\n", low.port/100, high.port/100))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, elsewhere := start(t, "127.0.0.1/32"), start(t, "127.0.0.2/32")
			for _, host := range []string{"127.0.0.1", "ip-127-0-0-1.ec2.internal", "ec2-127-0-0-1.compute-1.amazonaws.com"} {
				assert.Equal(t, http.StatusSwitchingProtocols, g.handshake(t, urlOf(host, low)), host)
			}
			require.Equal(t, http.StatusSwitchingProtocols, g.handshake(t, urlOf("127.0.0.1", high)+"/room?ticket=precious"))
			got := high.last.Load()
			assert.Equal(t, "/room?ticket=precious", got.RequestURI)
			assert.Equal(t, []string{"127.0.0.1"}, got.Header["X-Forwarded-For"])
			assert.Empty(t, got.Header["Cookie"])

			allowed := low.dials.Load()
			assert.Equal(t, http.StatusForbidden, g.handshake(t, urlOf("127.0.0.1", below)))
			assert.Equal(t, http.StatusForbidden, g.handshake(t, urlOf("127.0.0.1", above)))
			assert.Equal(t, http.StatusForbidden, elsewhere.handshake(t, urlOf("127.0.0.1", low)))
			for label, status := range map[string]int{
				fmt.Sprint("localhost-", low.port):                               http.StatusNotFound,
				fmt.Sprint("127-0-0-01-", low.port):                              http.StatusNotFound,
				fmt.Sprint("127-0-0-1-", low.port, "-", above.port):              http.StatusNotFound,
				fmt.Sprint("127-0-0-1-0", low.port):                              http.StatusForbidden,
				fmt.Sprint("127-0-0-1-", low.port+65536):                         http.StatusForbidden,
				fmt.Sprint("0000-0000-0000-0000-0000-ffff-7f00-0001-", low.port): http.StatusForbidden,
			} {
				through := g
				if strings.Contains(label, "ffff") {
					through = elsewhere
				}
				assert.Equal(t, status, through.handshake(t, "wss://"+label+"."+domain), label)
			}
			for method, status := range map[string]int{http.MethodGet: http.StatusUpgradeRequired, http.MethodPost: http.StatusForbidden} {
				request, err := http.NewRequest(method, strings.Replace(urlOf("127.0.0.1", low), "wss", "https", 1), nil)
				require.NoError(t, err)
				answer, err := g.client.Do(request)
				require.NoError(t, err)
				require.NoError(t, answer.Body.Close())
				assert.Equal(t, status, answer.StatusCode, method)
			}
			assert.Equal(t, allowed, low.dials.Load())
			assert.Zero(t, below.dials.Load()+above.dials.Load())

			log := filepath.Join(g.dir, "wss.log")
			require.NoError(t, g.Await(t.Context(), func(context.Context) error {
				if !strings.Contains(read(t, log), fmt.Sprintf(`"target":"127.0.0.1:%d"`, high.port)) {
					return errors.New("the socket is not in the log")
				}
				return nil
			}))
			assert.NotContains(t, read(t, log), "precious")
		})
	}

	t.Run("as shipped, nothing", func(t *testing.T) {
		assert.Equal(t, http.StatusForbidden, fromFiles(t, "", "0.0.10.24-0.6.55.35 1;\n").handshake(t, urlOf("127.0.0.1", low)))
		assert.Equal(t, http.StatusForbidden, fromFiles(t, "127.0.0.1/32 1;\n", "").handshake(t, urlOf("127.0.0.1", low)))
	})
}

func TestWSSReachesIPv6(t *testing.T) {
	t.Parallel()
	to, err := listen(t, "::1", 0)
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	assert.Equal(t, http.StatusForbidden, fromChart(t, "127.0.0.1/32", to.port, to.port).handshake(t, urlOf("::1", to)))
	assert.Zero(t, to.dials.Load())
	assert.Equal(t, http.StatusSwitchingProtocols, fromChart(t, `"::1/128"`, to.port, to.port).handshake(t, urlOf("::1", to)))
}
