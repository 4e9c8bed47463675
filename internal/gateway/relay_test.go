package gateway_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/gateway"
	"github.com/worldtree/worldtree/internal/gateway/handshake"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAClientWakesItsWorldAndItsBytesWait(t *testing.T) {
	for _, network := range []string{"tcp", "udp"} {
		t.Run(network, func(t *testing.T) {
			s := newSite(t, worlds(raw, ""))
			s.StartGateway("one", patient)
			address := s.Proxy("home").Address
			require.NotEqual(t, address, s.Proxy("other").Address)

			c := s.dial(network, "home").send(hello)
			g := s.NextGame()
			c.send("more")
			g.Boot()
			c.expect(hello).expect("more").echoes("playing")
			require.Equal(t, wire.Sleeping, s.Proxy("other").State)

			seat := s.Seat("ada", "home")
			require.Equal(t, address, seat.Connection.URL, "a join by REST must not give the game's own address away")
			require.NotContains(t, seat.Connection.Ports, "admin")

			s.Archive("home")
			g.Expect("drain")
			c.echoes("saving")
			g.Done()
			s.awaitTraffic("home", func(got wire.Traffic) bool {
				return got.Open == 0 && got.Connections == 1 && got.BytesIn == 19 && got.BytesOut == 19
			})
			s.awaitMetric(`gateway_bytes_total{direction="out"}`, 19)
			s.awaitMetric("gateway_connections", 0)
			if s.AwaitProxy("home", wire.Sleeping); network == "tcp" {
				c.closed()
			}

			s.Restart()
			require.Equal(t, address, s.Proxy("home").Address)
			again := s.dial(network, "home").send(hello)
			s.NextGame().Boot()
			again.expect(hello)
		})
	}
}

func TestWhatACutClientGoesOnSendingWakesNothing(t *testing.T) {
	s := serving(t, worlds(raw, ""))
	c := s.dial("udp", "home").echoes(hello)
	s.Archive("home")
	s.Eventually("the connection to be cut", func() bool {
		c.send(hello)
		return s.Count(`SELECT count(*) FROM gateway_connections`) == 0
	})
	c.send(hello)
	s.dial("udp", "other").echoes(hello)
	require.Len(t, s.History("home"), 1)
}

func TestConnectionsAloneCountThePlayers(t *testing.T) {
	s := serving(t, worlds(raw, ""))
	ada, bob := s.dial("tcp", "home").echoes(hello), s.dial("tcp", "home").echoes(hello)
	s.AwaitPlayers("home", 2)
	s.awaitRunning("127.0.0.1", "home")
	s.dial("tcp", "home").echoes("a query")
	s.Advance(10 * time.Minute) // past seat_hold and idle
	s.Advance(10 * time.Minute)
	require.Equal(t, []any{wire.Running, 2}, []any{s.Proxy("home").State, s.Proxy("home").Players})

	cat := s.dial("tcp", "home").echoes(hello)
	dan := s.dial("tcp", "home").send(hello)
	s.Eventually("the fourth to be queued", func() bool { return s.Count(`SELECT queued FROM gauges`) == 1 })
	require.NoError(t, ada.Close())
	dan.expect(hello)

	for _, c := range []client{bob, cat, dan} {
		require.NoError(t, c.Close())
	}
	s.AwaitPlayers("home", 0)
	s.Eventually("the world to fall asleep", func() bool {
		s.Advance(10 * time.Minute)
		return s.Proxy("home").State == wire.Sleeping
	})
	require.Equal(t, []any{"idle", 3}, []any{s.History("home")[0].Reason, s.History("home")[0].PeakPlayers})
}

func TestAPlayerOnBothNetworksCountsOnce(t *testing.T) {
	s := serving(t, worlds(raw, ""))
	s.dial("tcp", "home").echoes(hello)
	s.dial("udp", "home").echoes(hello)
	require.Equal(t, 1, s.Count(`SELECT unticketed FROM game_server_instances`))
}

func TestASilentClientOverUDPHasLeft(t *testing.T) {
	s := serving(t, worlds(`wake_on: "6869", udp_timeout: 1s`, ""))
	c := s.dial("udp", "home")
	play := func(connections int64) {
		s.awaitTraffic("home", func(got wire.Traffic) bool { c.send(hello); return got.Connections >= connections })
		s.awaitTraffic("home", func(got wire.Traffic) bool { return got.Open == 0 })
		require.Zero(t, s.Count(`SELECT unticketed FROM game_server_instances`))
	}
	play(1)
	play(2) // from the same port
}

func TestAGameThatCountsItsPlayersIsBelieved(t *testing.T) {
	counting := strings.Replace(worlds(raw, ""), "wrap: {", "wrap: {players: {joined: '^(?P<name>.+) in', left: '^(?P<name>.+) out'}, ", 1)
	s := newSite(t, counting)
	s.StartGateway("one", patient)
	c := s.dial("tcp", "home").send(hello)
	g := s.NextGame()
	g.Boot()
	c.expect(hello)
	require.Zero(t, s.Count(`SELECT unticketed FROM game_server_instances`))
	g.Report(2, "ada", "bob")
	s.AwaitPlayers("home", 2)
}

func TestEveryPortIsRelayedWithItsNeighbour(t *testing.T) {
	s := serving(t, worlds(raw, ""))
	game, voice := netip.MustParseAddrPort(s.port("home", "game")), netip.MustParseAddrPort(s.port("home", "voice"))
	require.Equal(t, game.Port()+1, voice.Port())
	s.dialFrom("127.0.0.1", "tcp", s.port("home", "map")).closed()
	s.requireNothingWoke()

	s.dial("udp", "home").echoes(hello)
	s.awaitRunning("127.0.0.1", "home").echoes("tiles")
	s.dialFrom("127.0.0.1", "udp", voice.String()).echoes("song")
	require.Equal(t, []string{"hi", "song", "?tiles"}, []string{s.gameHeard("udp game"), s.gameHeard("udp voice"), s.gameHeard("tcp map")})

	// A client may ask a question and then join, from one socket.
	s.dial("udp", "home").echoes("who is there").echoes(hello)
	s.AwaitPlayers("home", 2)
}

func TestBulkAndHalfCloseComeThroughWhole(t *testing.T) {
	s := serving(t, worlds(raw, ""))
	sent := make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(sent)
	copy(sent, hello)
	c := s.dial("tcp", "home")
	go func() {
		_, _ = c.Write(sent)
		_ = c.Conn.(*net.TCPConn).CloseWrite()
	}()
	got := sha256.New()
	_, err := io.Copy(got, c)
	require.NoError(t, err)
	require.Equal(t, sha256.Sum256(sent), [32]byte(got.Sum(nil)))
	s.awaitTraffic("home", func(got wire.Traffic) bool { return got.BytesIn == 20<<20 && got.BytesOut == 20<<20 })

	s.dial("udp", "home").echoes(hello).echoes(string(sent[:65_000])).echoes("")
}

func TestBothFamiliesAreAnsweredFromTheAddressThatTheyDialled(t *testing.T) {
	// On every address it needs ports that no other test has.
	s := newSite(t, "", worldtest.Auto(), worldtest.Config(func(c *config.Config) { c.Gateway.Ports = config.PortRange{Low: 6610, High: 6619} }))
	s.Apply(strings.Replace(worlds(raw+", proxy_protocol: true", ""), "max_players: 3", "max_players: 9", 1))
	s.StartGateway("one", patient, func(o *gateway.Options) { o.Bind = "" })
	_, port, _ := net.SplitHostPort(s.Proxy("home").Address)
	routes := [][2]string{{"127.0.0.1", s.Site().Host}}
	if probe, err := net.Listen("tcp", "[::1]:0"); err == nil { // a container may have no IPv6
		require.NoError(t, probe.Close())
		routes = append(routes, [2]string{"::1", "::1"})
	}
	for _, route := range routes {
		for _, network := range []string{"tcp", "udp"} {
			c := s.dialFrom(route[0], network, net.JoinHostPort(route[1], port)).send(hello)
			from, to := netip.MustParseAddrPort(c.LocalAddr().String()), netip.MustParseAddrPort(c.RemoteAddr().String())
			c.expect(string(handshake.ProxyHeader(network, from, to)) + hello).echoes("no header")
		}
	}
}

func TestNginxReadsThePlayersAddressFromTheProxyHeader(t *testing.T) {
	nginx, err := exec.LookPath("/usr/sbin/nginx")
	if err != nil {
		t.Skip("nginx is not installed")
	}
	host, dir := worldtest.Loopback(), t.TempDir()
	s := serving(t, worlds(`wake_on: "474554", proxy_protocol: true`, ""),
		worldtest.Address(func(c *providers.Container) { c.Host, c.Ports = host, gamePorts }))
	temp := strings.ReplaceAll("client_body_temp_path D; proxy_temp_path D; fastcgi_temp_path D; uwsgi_temp_path D; scgi_temp_path D;", "D", dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, `daemon off; master_process off; pid %s/pid; events {}
http { access_log off; %s server { listen %s:%d proxy_protocol; return 200 "$proxy_protocol_addr:$proxy_protocol_port $proxy_protocol_server_addr:$proxy_protocol_server_port"; } }`,
		dir, temp, host, gamePorts["game"]), 0o600))
	server, err := child.Start(filepath.Join(dir, "log"), nil, nginx, "-e", "stderr", "-c", filepath.Join(dir, "nginx.conf"))
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	s.Eventually("nginx to listen", func() bool { _, err := os.Stat(filepath.Join(dir, "pid")); return err == nil })

	c := s.dialFrom("127.0.0.77", "tcp", s.Proxy("home").Address).send("GET / HTTP/1.0\r\n\r\n")
	answer, err := io.ReadAll(c)
	require.NoError(t, err)
	require.True(t, bytes.HasSuffix(answer, fmt.Append(nil, c.LocalAddr(), c.RemoteAddr())), "%s", answer)
}
