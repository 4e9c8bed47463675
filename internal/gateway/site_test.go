package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/gateway"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

// hello is how the clients of these tests begin to join.
const hello = "hi"

// worlds has a wrapped game that counts no players, with more keys for its gateway and for the proxy "home".
func worlds(gateway, proxy string) string {
	return fmt.Sprintf(`
builds:
  - name: game
    command: [game]
    version: "1.4"
    ports: {game: 7777/tcpudp, voice: 7778/udp, map: 8123/tcp, admin: 9000/tcp}
    wrap: {console: {rcon: admin}}
    gateway: {%s}
profiles:
  - {name: plain, build: game, idle: 5m, seat_hold: 2m, start_timeout: 1h, zones: [{name: main, map: Meadow, max_players: 3}]}
proxies:
  - {code: home, name: Home, profile: plain, %s}
  - {code: other, name: Other, profile: plain}
`, gateway, proxy)
}

// raw lets a silent client stay, since a busy machine can hold a test up.
const raw = `wake_on: "6869", udp_timeout: 10m`

// site is an installation whose games all echo, at one loopback address of their own.
type site struct {
	*worldtest.World
	t     *testing.T
	games string

	mu sync.Mutex
	// heard is all that the games were sent, by "NETWORK PORT_NAME".
	heard map[string]string
}

var gamePorts = map[string]int{"game": 6590, "voice": 6591, "map": 6592, "admin": 6593}

func newSite(t *testing.T, worlds string, options ...worldtest.Option) *site {
	t.Parallel()
	s := &site{t: t, games: worldtest.Loopback(), heard: map[string]string{}}
	for name, port := range gamePorts {
		s.echo(name, net.JoinHostPort(s.games, strconv.Itoa(port)))
	}
	at := worldtest.Address(func(c *providers.Container) { c.Host, c.Ports = s.games, gamePorts })
	s.World = worldtest.New(t, worlds, append([]worldtest.Option{worldtest.Gateway(), at}, options...)...)
	return s
}

// patient keeps a busy machine from ending a handshake.
var patient = gateway.Within(worldtest.Timeout, time.Hour)

// serving is newSite with games that run by themselves, and a gateway.
func serving(t *testing.T, worlds string, options ...worldtest.Option) *site {
	s := newSite(t, worlds, append(options, worldtest.Auto())...)
	s.StartGateway("one", patient)
	return s
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) { f(data); return len(data), nil }

func (s *site) echo(name, address string) {
	note := func(network string) writerFunc {
		return func(data []byte) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if len(s.heard[network+" "+name]) < 1<<16 {
				s.heard[network+" "+name] += string(data)
			}
		}
	}
	listener, err := net.Listen("tcp", address)
	require.NoError(s.t, err)
	packets, err := net.ListenPacket("udp", address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, errors.Join(listener.Close(), packets.Close())) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(io.MultiWriter(note("tcp"), conn), conn)
			}()
		}
	}()
	go func() {
		buffer := make([]byte, 1<<16)
		for n, from, err := packets.ReadFrom(buffer); err == nil; n, from, err = packets.ReadFrom(buffer) {
			note("udp")(buffer[:n])
			_, _ = packets.WriteTo(buffer[:n], from)
		}
	}()
}

func (s *site) gameHeard(key string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heard[key]
}

// client is a stock game's.
type client struct {
	net.Conn
	t *testing.T
}

// dialFrom sends nothing yet. The test's own calls to the API come from 127.0.0.1.
func (s *site) dialFrom(source, network, address string) client {
	s.t.Helper()
	dialer := net.Dialer{LocalAddr: &net.UDPAddr{IP: net.ParseIP(source)}}
	if network == "tcp" {
		dialer.LocalAddr = &net.TCPAddr{IP: net.ParseIP(source)}
	}
	conn, err := dialer.Dial(network, address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return client{conn, s.t}
}

func (s *site) dial(network, proxy string) client {
	s.t.Helper()
	return s.dialFrom("127.0.0.1", network, s.Proxy(proxy).Address)
}

func (c client) send(text string) client {
	c.t.Helper()
	_, err := c.Write([]byte(text))
	require.NoError(c.t, err)
	return c
}

func (c client) expect(text string) client {
	c.t.Helper()
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(worldtest.Timeout)))
	got := make([]byte, len(text))
	_, err := io.ReadFull(c, got)
	require.NoError(c.t, err)
	require.Equal(c.t, text, string(got))
	return c
}

func (c client) echoes(text string) client { c.t.Helper(); return c.send(text).expect(text) }

// closed waits for the gateway to close a TCP connection with nothing more said.
func (c client) closed() {
	c.t.Helper()
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(worldtest.Timeout)))
	rest, err := io.ReadAll(c)
	require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded)
	require.Empty(c.t, string(rest))
}

// unanswered requires that nothing has come. Call it after something that the gateway does later.
func (c client) unanswered() {
	c.t.Helper()
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
	n, err := c.Read(make([]byte, 1<<16))
	require.Error(c.t, err, "%d bytes came", n)
}

// metric reads a series of the first replica's, which is 0 until it exists.
func (s *site) metric(series string) int {
	scrape := httptest.NewRecorder()
	s.Server.Backend.Metrics.Handler().ServeHTTP(scrape, httptest.NewRequestWithContext(s.t.Context(), "GET", "/metrics", nil))
	found := regexp.MustCompile(`(?m)^worldtree_` + regexp.QuoteMeta(series) + ` (.*)$`).FindStringSubmatch(scrape.Body.String())
	if found == nil {
		return 0
	}
	value, err := strconv.ParseFloat(found[1], 64)
	require.NoError(s.t, err)
	return int(value)
}

func (s *site) awaitMetric(series string, value int) {
	s.t.Helper()
	s.Eventually(fmt.Sprint(series, " to be ", value), func() bool { return s.metric(series) == value })
}

func (s *site) awaitTraffic(proxy string, condition func(wire.Traffic) bool) {
	s.t.Helper()
	s.Eventually("the traffic of "+proxy, func() bool {
		traffic, err := s.Admin().Traffic(s.t.Context(), proxy)
		require.NoError(s.t, err)
		return condition(traffic)
	})
}

func (s *site) requireNothingWoke() {
	s.t.Helper()
	s.Settle()
	require.Zero(s.t, s.Count(`SELECT count(*) FROM game_server_collections`))
}

// port is the address of one of a world's ports, by its name.
func (s *site) port(proxy, name string) string {
	number := s.Count(`SELECT port FROM gateway_ports WHERE proxy_id = $1 AND $2 = ANY (names)`, s.Proxy(proxy).ID, name)
	return net.JoinHostPort(s.Site().Host, strconv.Itoa(number))
}

// awaitRunning waits until the gateway knows that a world runs, which it shows by relaying its map's port.
func (s *site) awaitRunning(source, proxy string) (probe client) {
	s.t.Helper()
	s.Eventually("the gateway to relay another port", func() bool {
		probe = s.dialFrom(source, "tcp", s.port(proxy, "map"))
		_, _ = probe.Write([]byte("?"))
		_, err := probe.Read(make([]byte, 1))
		return err == nil
	})
	return probe
}
