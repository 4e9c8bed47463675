package gateway_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	api "github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const elsewhere = "127.0.0.99"

func (s *site) refuses(source, proxy string) {
	s.t.Helper()
	s.dialFrom(source, "tcp", s.Proxy(proxy).Address).send(hello).closed()
}

func (s *site) joinWith(player, password string) {
	s.t.Helper()
	_, err := s.Player(player).Seat(s.t.Context(), "home", wire.Join{Password: password}, nil)
	require.NoError(s.t, err)
}

func (s *site) visitors() (players []string) {
	listed, err := api.Collect(s.Admin().Players(s.t.Context(), "home"), 0)
	require.NoError(s.t, err)
	for _, v := range listed {
		players = append(players, v.Player)
	}
	return players
}

func TestARestrictedWorldLetsInOnlyWhoHasJoined(t *testing.T) {
	for _, keys := range []string{"password: sesame", "public: false", "allow_list: true, owner: ada"} {
		t.Run(keys, func(t *testing.T) {
			s := serving(t, worlds(raw, keys))
			s.refuses("127.0.0.1", "home")
			stranger := s.dialFrom(elsewhere, "udp", s.Proxy("home").Address).send(hello)
			s.awaitMetric(`gateway_requests_total{outcome="forbidden"}`, 2)
			s.requireNothingWoke()

			s.joinWith("ada", "sesame")
			s.dial("udp", "home").echoes(hello)
			s.awaitRunning("127.0.0.1", "home")
			require.Equal(t, []string{"ada"}, s.visitors())
			s.refuses(elsewhere, "home")
			s.dialFrom(elsewhere, "tcp", s.Proxy("home").Address).send("a query").closed()
			s.dialFrom(elsewhere, "tcp", s.port("home", "map")).closed()
			stranger.unanswered()
			require.Empty(t, s.gameHeard("tcp game"))
		})
	}
}

func TestAWrongPasswordGrantsNothing(t *testing.T) {
	s := serving(t, worlds(raw, "password: sesame"))
	require.Equal(t, string(wire.WrongPassword), s.TryJoin("eve", "home", wire.Join{Password: "guess"}))
	s.refuses("127.0.0.1", "home")
	s.requireNothingWoke()
}

func TestAKickOrABanCutsTheConnection(t *testing.T) {
	s := serving(t, worlds(raw, "password: sesame"))
	_, err := s.Service().Seat(t.Context(), "home", wire.Join{Players: []string{"bob"}, Address: elsewhere}, nil)
	require.NoError(t, err)
	bob := s.dialFrom(elsewhere, "tcp", s.Proxy("home").Address).echoes(hello)
	s.refuses("127.0.0.1", "home") // which is the service's own

	s.joinWith("ada", "sesame")
	tcp, udp := s.dial("tcp", "home").echoes(hello), s.dial("udp", "home").echoes(hello)
	side := s.awaitRunning("127.0.0.1", "home")
	require.Equal(t, []string{"ada", "bob"}, s.visitors())
	require.NoError(t, s.AddReplica().Admin().Kick(t.Context(), "home", "ada", ""))
	require.Equal(t, []string{"bob"}, s.visitors())
	tcp.closed()
	side.closed()
	s.awaitMetric("gateway_connections", 1)
	udp.send("still there?")
	bob.echoes("still here")
	udp.unanswered()
	s.AwaitPlayers("home", 1)
	s.refuses("127.0.0.1", "home")

	s.joinWith("ada", "sesame")
	tcp = s.dial("tcp", "home").echoes(hello)
	require.NoError(t, s.Admin().Ban(t.Context(), "home", "ada", ""))
	tcp.closed()
	s.refuses("127.0.0.1", "home")
	bob.echoes("still here")
}

func TestABanOnAnOpenWorldKeepsTheAddressOut(t *testing.T) {
	s := serving(t, worlds(raw, ""))
	s.joinWith("eve", "")
	eve := s.dial("tcp", "home").echoes(hello)
	require.NoError(t, s.Admin().Ban(t.Context(), "home", "eve", ""))
	eve.closed()
	s.Advance(72 * time.Hour)
	s.refuses("127.0.0.1", "home")
	s.dialFrom(elsewhere, "tcp", s.Proxy("home").Address).echoes(hello)

	s.joinWith("housemate", "")
	s.dial("tcp", "home").echoes(hello)
	require.Equal(t, []string{"housemate"}, s.visitors())
}

func TestAGrantRunsOutUnlessItsPlayerIsConnected(t *testing.T) {
	s := serving(t, worlds(raw, "password: sesame"))
	s.joinWith("ada", "sesame")
	first := s.dial("tcp", "home").echoes(hello)
	s.Advance(48 * time.Hour)
	second := s.dial("tcp", "home").echoes(hello)
	leave := func(clients ...client) {
		for _, c := range clients {
			require.NoError(t, c.Close())
		}
		s.awaitTraffic("home", func(got wire.Traffic) bool { return got.Open == 0 })
	}
	leave(first, second)
	leave(s.dial("tcp", "home").echoes(hello)) // as after a crash of the client
	s.Advance(11 * time.Minute)
	s.refuses("127.0.0.1", "home")
	s.Advance(25 * time.Hour)
	s.Eventually("the grant to be forgotten", func() bool { return s.Count(`SELECT count(*) FROM grants`) == 0 })
}

func TestAChangeOfAccessHoldsForThoseWhoHaveNotConnected(t *testing.T) {
	s := newSite(t, worlds(raw, "password: sesame"))
	s.StartGateway("one", patient)
	change := func(patch wire.ProxyPatch) {
		_, err := s.Admin().UpdateProxy(t.Context(), "home", patch)
		require.NoError(t, err)
	}
	require.Equal(t, wire.StatusQueued, s.TryJoin("ada", "home", wire.Join{Password: "sesame"}))
	change(wire.ProxyPatch{Password: new("another")})
	s.refuses("127.0.0.1", "home")

	change(wire.ProxyPatch{Password: new("")})
	waiting := s.dialFrom(elsewhere, "tcp", s.Proxy("home").Address).send(hello)
	s.awaitMetric("gateway_connections", 1)
	change(wire.ProxyPatch{Public: new(false)})
	s.NextGame().Boot()
	waiting.closed()
}

func TestAClosedWorldKeepsThoseWhoAreIn(t *testing.T) {
	s := serving(t, worlds(raw, ""))
	c := s.dial("tcp", "home").echoes(hello)
	_, err := s.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Closed: new(true)})
	require.NoError(t, err)
	s.awaitRunning("127.0.0.1", "home")
	s.refuses(elsewhere, "home")
	s.dialFrom(elsewhere, "tcp", s.Proxy("home").Address).send("no join").closed()
	c.echoes("still here")
}

func TestOnlyAServiceNamesAnAddress(t *testing.T) {
	s := newSite(t, worlds(raw, ""))
	require.Equal(t, string(wire.Forbidden), s.TryJoin("eve", "home", wire.Join{Address: elsewhere}))
	_, err := s.Service().Join(t.Context(), "home", wire.Join{Address: "1.2.3.4:5"}, 0)
	require.ErrorContains(t, err, "address is not an IP address")
	_, refusal := worldtest.TrySocket(t, s.URL+"/v1/gateways/link", s.Token("host", "east"))
	require.Equal(t, 403, refusal.Status)
	require.Equal(t, 403, s.Do("GET", "/v1/proxies/home/traffic", s.Token("player", "eve"), nil).Status)
	require.Equal(t, 403, s.Do("POST", "/v1/proxies/home/join", s.Token("gateway", "one"), nil).Status)
}

// A game that takes tickets admits its players itself, and the gateway only finds their shard.
func TestATicketLeadsToItsOwnShard(t *testing.T) {
	ticketed := strings.NewReplacer("wrap: {console: {rcon: admin}}", "", "max_players: 3", "max_players: 1, max_shards: 2").Replace(worlds(raw, ""))
	s := serving(t, ticketed)
	s.Enter("bob", "home")
	seat, err := s.Service().Seat(t.Context(), "home", wire.Join{Players: []string{"ada"}, Character: "mage", Address: elsewhere}, nil)
	require.NoError(t, err)
	s.dialFrom(elsewhere, "udp", seat.Connection.URL).echoes(hello)
	require.Equal(t, 1, s.Count(`SELECT count(*) FROM open_connections WHERE instance_id = $1 AND NOT visit`, seat.InstanceID))
	require.Equal(t, "mage", s.Game(seat.InstanceID).Admit(seat.Ticket).Character)
	s.AwaitPlayers("home", 2)
}
