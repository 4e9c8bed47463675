package gateway_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/gateway"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// everyProtocol has a world for each, whose code is the protocol's name, with more keys for all of them.
func everyProtocol(proxy string) (text string) {
	var builds, profiles, proxies []string
	for name, keys := range map[string]string{
		"raw":       `ports: {game: 1/tcpudp}, gateway: {wake_on: "4f457403"}`,
		"a2s":       `ports: {game: 1/udp, query: 2/udp}, gateway: {protocol: a2s, wake_on: "ffffffff71", steam_app_id: 892970}`,
		"raknet":    `ports: {game: 1/udp}, gateway: {protocol: raknet, raknet_version: 766}`,
		"minecraft": `ports: {game: 1/tcp}, gateway: {protocol: minecraft}`,
		"websocket": `ports: {game: 1/tcp}, gateway: {protocol: websocket}`,
	} {
		builds = append(builds, fmt.Sprintf(`{name: %s, command: [game], version: "1.4", wrap: {}, %s}`, name, keys))
		profiles = append(profiles, fmt.Sprintf(`{name: %s, build: %[1]s, start_timeout: 1h, zones: [{name: main, map: Meadow, max_players: 8}]}`, name))
		proxies = append(proxies, fmt.Sprintf(`{code: %s, name: "A; world", profile: %[1]s, %s}`, name, proxy))
	}
	return fmt.Sprintf("builds: [%s]\nprofiles: [%s]\nproxies: [%s]", strings.Join(builds, ","), strings.Join(profiles, ","), strings.Join(proxies, ","))
}

const (
	minecraftLogin = "\x19\x00\x2f\x13minecraft.play.test\x19\x64\x02" + "\x05\x00\x03ann"
	webSocketOpen  = "GET /websocket HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\n\r\n"
	a2sQuery       = "\xff\xff\xff\xffTSource Engine Query\x00"
	rakNetPing     = "\x0112345678\x00\xff\xff\x00\xfe\xfe\xfe\xfe\xfd\xfd\xfd\xfd\x12\x34\x56\x78clientid"
)

func TestScansNoiseAndHalfHandshakesWakeNothing(t *testing.T) {
	s := newSite(t, everyProtocol(""))
	s.StartGateway("one", gateway.Within(time.Second, time.Hour), func(o *gateway.Options) { o.OpensPerMinute = 100_000 })
	noise := rand.NewChaCha8([32]byte{7})
	var held []client
	for port := 6400; port <= 6501; port++ {
		address := net.JoinHostPort(s.Site().Host, fmt.Sprint(port))
		for _, size := range []int{0, 1, 3, 40, 1400, 20_000} {
			data := make([]byte, size)
			_, _ = noise.Read(data)
			for _, network := range []string{"tcp", "udp"} {
				if conn, err := net.Dial(network, address); err == nil {
					_, _ = conn.Write(data)
					if network == "tcp" && port == 6500 {
						held = append(held, client{conn, t})
					} else {
						require.NoError(t, conn.Close())
					}
				}
			}
		}
	}
	for address, whole := range map[string]string{
		s.Proxy("raw").Address: "\x4f\x45\x74\x03", s.Site().Host + ":6500": minecraftLogin, s.Site().Host + ":6501": webSocketOpen,
	} {
		for size := range len(whole) {
			held = append(held, s.dialFrom("127.0.0.1", "tcp", address).send(whole[:size]))
		}
	}
	for _, c := range held {
		c.closed()
		require.NoError(t, c.Close())
	}
	s.Eventually("the drops to be counted", func() bool { return s.metric(`gateway_drops_total{reason="not_a_join"}`) >= len(held) })
	s.awaitMetric("gateway_connections", 0)
	s.requireNothingWoke()
}

func TestEachWholeHandshakeWakesItsWorld(t *testing.T) {
	s := newSite(t, everyProtocol(""))
	s.StartGateway("one", patient)
	s.dial("udp", "raw").send("\x4f\x45\x74\x03")
	s.dial("udp", "a2s").send("\xff\xff\xff\xffqconnect")
	s.dial("udp", "raknet").send("\x05" + rakNetPing[9:25])
	s.dialFrom("127.0.0.1", "tcp", s.Site().Host+":6500").send(minecraftLogin)
	s.dialFrom("127.0.0.1", "tcp", s.Site().Host+":6501").send(webSocketOpen)
	for _, code := range []string{"raw", "a2s", "raknet", "minecraft", "websocket"} {
		s.AwaitProxy(code, wire.Starting)
	}
}

func TestAFloodOfQueriesIsLimitedAndAmplifiesLittle(t *testing.T) {
	s := newSite(t, everyProtocol(""))
	s.StartGateway("one", patient, func(o *gateway.Options) { o.OpensPerMinute = 1 })
	answer := make([]byte, 1500)
	read := func(c client) int {
		require.NoError(t, c.SetReadDeadline(time.Now().Add(worldtest.Timeout)))
		n, err := c.Read(answer)
		require.NoError(t, err)
		return n
	}
	require.Less(t, read(s.dialFrom("127.0.0.2", "udp", s.Proxy("a2s").Address).send(a2sQuery)), len(a2sQuery))
	stolen := string(answer[5:9])
	require.Equal(t, 9, read(s.dialFrom("127.0.0.3", "udp", s.Proxy("a2s").Address).send(a2sQuery+stolen)), "a challenge is for one address")

	flood := s.dialFrom("127.0.0.4", "udp", s.Proxy("raknet").Address)
	for range 50 {
		flood.send(rakNetPing)
	}
	read(flood)
	s.awaitMetric(`gateway_drops_total{reason="rate_limited"}`, 49)
	flood.unanswered()
	read(s.dialFrom("127.0.0.5", "udp", s.Proxy("raknet").Address).send(rakNetPing))
	s.requireNothingWoke()
}

func TestOneSourceWakesOnlySoManyWorlds(t *testing.T) {
	s := serving(t, worlds(raw, ""), worldtest.Config(func(c *config.Config) { c.Limits.WakesPerPlayer = 1 }))
	s.dial("tcp", "home").echoes(hello)
	s.refuses("127.0.0.1", "other")
	require.Equal(t, 1, s.metric(`gateway_requests_total{outcome="rate_limited"}`))
	require.Empty(t, s.History("other"))
	s.dialFrom(elsewhere, "tcp", s.Proxy("other").Address).echoes(hello)
}

func TestOneAddressTakesOnlyItsShare(t *testing.T) {
	s := newSite(t, worlds(raw, ""), worldtest.Auto())
	s.StartGateway("one", patient, func(o *gateway.Options) { o.PerAddress, o.MaxConnections = 2, 3 })
	s.dial("tcp", "home").echoes(hello)
	s.dial("tcp", "other").echoes(hello)
	s.dial("tcp", "home").closed()
	s.dialFrom("127.0.0.2", "tcp", s.Proxy("home").Address).echoes(hello)
	s.dialFrom("127.0.0.3", "tcp", s.Proxy("home").Address).closed()
	s.awaitMetric(`gateway_drops_total{reason="rate_limited"}`, 1)
	s.awaitMetric(`gateway_drops_total{reason="overloaded"}`, 1)
}

func TestWhatWaitsForAGameIsBounded(t *testing.T) {
	s := newSite(t, worlds(raw, ""))
	s.StartGateway("one", patient)
	c := s.dial("udp", "home").send(hello)
	g := s.NextGame()
	for range 40 {
		c.send(strings.Repeat("x", 1000))
	}
	s.dial("udp", "home").send("after those")
	s.Eventually("the gateway to have read them", func() bool {
		return s.metric(`gateway_drops_total{reason="not_a_join"}`)+s.metric(`gateway_requests_total{outcome="conflict"}`) == 1
	})
	g.Boot()
	c.expect(hello).send("end")
	s.Eventually("the game to hear it all", func() bool { return strings.HasSuffix(s.gameHeard("udp game"), "end") })
	require.Len(t, s.gameHeard("udp game"), len(hello)+8000+len("end"))
}

func TestAClientThatHangsUpLosesItsPlace(t *testing.T) {
	for how, linger := range map[string]int{"reset": 0, "close": -1} {
		t.Run(how, func(t *testing.T) {
			s := newSite(t, worlds(raw, ""))
			s.StartGateway("one", patient)
			c := s.dial("tcp", "home").send(hello + " stale")
			g := s.NextGame()
			s.awaitMetric("gateway_connections", 1)
			require.NoError(t, c.Conn.(*net.TCPConn).SetLinger(linger))
			require.NoError(t, c.Close())
			s.awaitMetric("gateway_connections", 0)
			g.Boot()
			s.dialFrom(elsewhere, "tcp", s.Proxy("home").Address).echoes(hello)
			s.awaitTraffic("home", func(got wire.Traffic) bool { return got.Connections == 1 && got.Open == 1 })
			require.Equal(t, hello, s.gameHeard("tcp game"))
		})
	}
}
