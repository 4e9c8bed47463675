package gateway_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/gateway"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestConnectionsOutliveTheManagerAndItsStores(t *testing.T) {
	for name, fault := range map[string]func(*site) (begin, end func()){
		"manager":    func(s *site) (func(), func()) { return s.Stop, s.Start },
		"PostgreSQL": func(s *site) (func(), func()) { return s.DatabaseWire.Cut, s.DatabaseWire.Restore },
		"Redis":      func(s *site) (func(), func()) { return s.RedisWire.Cut, s.RedisWire.Restore },
	} {
		t.Run(name, func(t *testing.T) {
			s := serving(t, worlds(raw, ""), worldtest.Relayed())
			other := s.Proxy("other").Address
			tcp, udp := s.dial("tcp", "home").echoes(hello), s.dial("udp", "home").echoes(hello)
			leaving := s.dial("tcp", "home").echoes(hello)
			s.AwaitPlayers("home", 2)

			begin, end := fault(s)
			begin()
			tcp.echoes("during")
			udp.echoes("during")
			require.NoError(t, leaving.echoes("bye").Close())
			late := s.dialFrom("127.0.0.1", "tcp", other).send(hello)
			end()

			late.expect(hello)
			s.AwaitPlayers("home", 1)
			tcp.echoes("after")
			udp.echoes("after")
			s.awaitTraffic("home", func(got wire.Traffic) bool {
				return got.Open == 2 && got.Connections == 3 && got.BytesIn == 31 && got.BytesOut == 31
			})
		})
	}
}

func TestALostRedisLearnsTheCountAgain(t *testing.T) {
	s := serving(t, strings.Replace(worlds(raw, ""), "max_players: 3", "max_players: 1", 1), worldtest.Redis(stores.RealRedis(t)))
	c := s.dial("tcp", "home").echoes(hello)
	s.LoseKeys("home", func(keys []string) []string { return keys })
	s.AwaitReason("ada", "home", wire.ReasonFull)
	c.echoes("still here")
}

func TestAnyGatewayServesAnyWorldAndOneThatStopsDrains(t *testing.T) {
	s := newSite(t, worlds(raw, ""), worldtest.Auto())
	second, replica := worldtest.Loopback(), s.AddReplica()
	old := s.StartGateway("old", patient)
	s.StartGateway("second", patient, func(o *gateway.Options) { o.Bind, o.URL = second, replica.URL })
	address := s.Proxy("home").Address
	tcp, udp := s.dial("tcp", "home").echoes(hello), s.dial("udp", "home").echoes(hello)
	s.dialFrom("127.0.0.2", "tcp", strings.Replace(address, s.Site().Host, second, 1)).echoes(hello)
	s.AwaitPlayers("home", 2)

	old.Drain()
	s.AwaitGateway("old", func(g wire.Gateway) bool { return g.State == wire.Draining && g.Connections == 2 })
	_, err := net.Dial("tcp", address)
	require.ErrorContains(t, err, "refused")

	// Its replacement gets every port but the one on which a client plays over UDP.
	s.StartGateway("new", patient)
	s.AwaitGateway("new", func(g wire.Gateway) bool { return strings.HasPrefix(g.Fault, "1 of its ports cannot be opened") })
	s.dial("udp", "other").echoes(hello)
	tcp.echoes("draining")
	udp.echoes("draining")

	require.NoError(t, tcp.Close())
	s.Archive("home")
	old.Wait()
	s.AwaitGateway("new", func(g wire.Gateway) bool { return g.Fault == "" })
	s.dial("udp", "home").echoes(hello)
	s.Eventually("the old one to be off the list", func() bool {
		listed, err := s.Admin().Gateways(t.Context())
		require.NoError(t, err)
		return len(listed.Items) == 2 && listed.Busiest[0].Code == "home" && listed.Busiest[0].BytesIn == 24
	})
}

func TestASilentGatewayCountsNoMoreUntilItIsBack(t *testing.T) {
	const timeout = 20 * time.Minute
	s := newSite(t, strings.Replace(worlds(raw, ""), "idle: 5m", "idle: 100h", 1), worldtest.Auto(),
		worldtest.Config(func(c *config.Config) { c.LinkTimeout = wire.Duration(timeout) }))
	cable := stores.Relay(t, s.URL)
	s.StartGateway("one", patient, func(o *gateway.Options) { o.URL = cable.URL })
	c := s.dial("tcp", "home").echoes(hello)
	s.AwaitPlayers("home", 1)

	cable.Cut()
	s.awaitMetric("gateways", 0)
	s.Advance(timeout / 2)
	// The game has the same timeout, and must not be taken for silent.
	_, err := s.DB.Exec(t.Context(), `UPDATE game_server_instances SET seen_at = $1`, s.Clock.Now().Add(timeout/2))
	require.NoError(t, err)
	s.Advance(timeout/2 + time.Minute)
	s.AwaitGateway("one", func(g wire.Gateway) bool { return g.State == wire.Failed })
	s.AwaitPlayers("home", 0)
	c.echoes("unseen")

	cable.Restore()
	s.AwaitPlayers("home", 1)
	c.echoes("seen")
}

func TestWorldsComeAndGoWhileTheGatewayRunsOrIsCutOff(t *testing.T) {
	s := newSite(t, worlds(raw, ""), worldtest.Auto())
	cable := stores.Relay(t, s.URL)
	s.StartGateway("one", patient, func(o *gateway.Options) { o.URL = cable.URL })
	const portsEach = 4
	listening := func(worlds int) {
		s.AwaitGateway("one", func(g wire.Gateway) bool { return g.Listening == worlds*portsEach })
	}
	made, err := s.Admin().CreateProxy(t.Context(), wire.NewProxy{Name: "New", Profile: "plain"})
	require.NoError(t, err)
	listening(3)
	c := s.dial("tcp", made.Code).echoes(hello)
	require.NoError(t, s.Admin().EndProxy(t.Context(), made.Code))
	c.closed()
	listening(2)

	cable.Cut()
	s.awaitMetric("gateways", 0)
	require.NoError(t, s.Admin().EndProxy(t.Context(), "other"))
	cable.Restore()
	listening(1)
}

func TestAGatewayIsToldWhatItsManagerLacks(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "")
	_, refusal := worldtest.TrySocket(t, w.URL+"/v1/gateways/link", w.Token("gateway", "one"))
	require.Contains(t, refusal.Problem().Detail, "add gateway: {host: NAME}")
}
