package gateway_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	demo "github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/gateway"
	"github.com/worldtree/worldtree/internal/testkit/querytest"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const minecraftWorlds = `
builds: [{name: game, command: [game], version: 1.12.2, ports: {game: 25565/tcp}, wrap: {}, gateway: {protocol: minecraft}}]
profiles: [{name: plain, build: game, start_timeout: 1h, zones: [{name: main, max_players: 8}]}]
proxies:
  - {code: North, name: The North, profile: plain}
  - {code: south, name: The South, profile: plain}
  - {code: vault, name: The Vault, profile: plain, password: sesame}
`

func (s *site) npm(mode, address string, args ...string) *querytest.Peer {
	return querytest.Start(s.t, querytest.Dial(s.t, mode, address, args...))
}

func TestMinecraftWorldsShareAPortByName(t *testing.T) {
	port := querytest.FreePort(t)
	server := querytest.Start(t, querytest.Server(t, "minecraft", port)).Await("listening")
	number, _ := strconv.Atoi(port)
	s := newSite(t, minecraftWorlds, worldtest.Address(func(c *providers.Container) { c.Ports["game"] = number }))
	s.StartGateway("one", patient)
	require.Equal(t, "north.play.test:6500", s.Proxy("north").Address)
	shared := s.Site().Host + ":6500"
	list := func(name string) string {
		var status struct {
			Description struct{ Text string }
			Version     struct{ Protocol int }
			Players     struct{ Max int }
			Latency     *int
		}
		line := s.npm("list", shared, name).Line()
		require.NoError(t, json.Unmarshal([]byte(line), &status), line)
		require.Equal(t, []any{340, 8, true}, []any{status.Version.Protocol, status.Players.Max, status.Latency != nil})
		return status.Description.Text
	}
	require.Equal(t, "The North (asleep)", list("NORTH.play.test."))
	require.Equal(t, "The South (asleep)", list("south.play.test"))
	require.Equal(t, `"ended"`, s.npm("login", shared, "vault.play.test", "eve").Line())
	s.requireNothingWoke()

	ann := s.npm("login", shared, "south.play.test", "ann")
	s.NextGame().Boot()
	server.Await("joined ann")
	ann.Await("welcome")
	s.AwaitPlayers("south", 1)
	require.Equal(t, "The South", list("south.play.test"))
	require.Equal(t, wire.Sleeping, s.Proxy("north").State)
	require.Equal(t, "south.play.test:6500", s.Seat("bob", "south").Connection.URL)
}

func TestAMinecraftClientIsToldToComeBackBeforeItGivesUp(t *testing.T) {
	querytest.Dial(t, "", "") // which skips the test if it must
	s := newSite(t, minecraftWorlds)
	s.StartGateway("one", gateway.Within(worldtest.Timeout, time.Second))
	s.Eventually("a refusal that knows of the start", func() bool { // the first join may take the whole second
		line := s.npm("login", s.Site().Host+":6500", "north.play.test", "ann").Line()
		require.Contains(t, line, "refused: ")
		return line == "refused: The world is waking up. Come back in a minute."
	})
	s.NextGame().Boot()
	s.AwaitProxy("north", wire.Running)
}

func TestGamedigReadsASleepingWorld(t *testing.T) {
	querytest.Dial(t, "", "")
	s := newSite(t, everyProtocol(""))
	s.StartGateway("one", patient)
	type state struct {
		Name, Map, Version, Connect string
		NumPlayers, MaxPlayers      int
		Raw                         struct {
			AppID           int
			ProtocolVersion string
		}
	}
	ask := func(kind, address string) (got state) {
		require.NoError(t, json.Unmarshal([]byte(s.npm("gamedig", address, kind).Line()), &got))
		return got
	}
	want := state{Name: "A; world (asleep)", Map: "Meadow", Version: "1.4", MaxPlayers: 8, Connect: s.Proxy("a2s").Address}
	want.Raw.AppID = 892970
	require.Equal(t, want, ask("protocol-valve", s.port("a2s", "query")))
	want.Name, want.Connect, want.Raw.AppID, want.Raw.ProtocolVersion = "A  world (asleep)", s.Proxy("raknet").Address, 0, "766"
	require.Equal(t, want, ask("protocol-minecraftbedrock", s.Proxy("raknet").Address))
	s.requireNothingWoke()
}

func TestOnlyWhoHasJoinedIsToldOfARestrictedWorld(t *testing.T) {
	s := newSite(t, everyProtocol("password: sesame"))
	s.StartGateway("one", patient)
	const minecraftStatus = "\x19\x00\x2f\x13minecraft.play.test\x19\x64\x01" + "\x01\x00"
	s.dialFrom("127.0.0.1", "tcp", s.Site().Host+":6500").send(minecraftStatus).closed()
	s.TryJoin("ada", "raknet", wire.Join{Password: "sesame"})
	stranger := s.dialFrom(elsewhere, "udp", s.Proxy("raknet").Address).send(rakNetPing)
	s.dial("udp", "raknet").send(rakNetPing).expect("\x1c")
	s.TryJoin("ada", "minecraft", wire.Join{Password: "sesame"})
	status := s.dialFrom("127.0.0.1", "tcp", s.Site().Host+":6500").send(minecraftStatus + "\x09\x0112345678")
	answer, err := io.ReadAll(status)
	require.NoError(t, err)
	require.Contains(t, string(answer), "A; world")
	stranger.unanswered()
}

func TestABrowserGamePlaysOverWSSUnderOneCertificate(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, `
builds: [{name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}", gateway: {protocol: websocket}}]
profiles: [{name: sandbox, build: demo, zones: [{name: commons, max_players: 1, max_shards: 2}]}]
proxies: [{code: home, name: Home, profile: sandbox, password: sesame}]`, worldtest.Demo(), worldtest.Gateway(),
		worldtest.Config(func(c *config.Config) { c.Gateway.WebSocketURL = "wss://" + c.Gateway.Host + ":6501" }))
	files := stores.NewCertificates(t)
	w.StartGateway("one", patient, func(o *gateway.Options) { o.CertFile, o.KeyFile = files.Cert, files.Key })
	dial := func(url string, trusted *stores.Certificates) (*websocket.Conn, error) {
		authority, err := os.ReadFile(trusted.CA)
		require.NoError(t, err)
		settings := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
		settings.RootCAs.AppendCertsFromPEM(authority)
		conn, _, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{
			HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}},
		})
		if err == nil {
			t.Cleanup(func() { _ = conn.CloseNow() })
			conn.SetReadLimit(-1)
		}
		return conn, err
	}
	ask := func(conn *websocket.Conn, request demo.Request) (event demo.Event) {
		require.NoError(t, wsjson.Write(t.Context(), conn, request))
		for first := true; first || event.ID != request.ID; first = false {
			require.NoError(t, wsjson.Read(t.Context(), conn, &event))
			require.NotEqual(t, demo.Error, event.Type, event.Detail)
		}
		return event
	}
	enter := func(player string, trusted *stores.Certificates) (conn *websocket.Conn) {
		seat, err := w.Player(player).Seat(t.Context(), "home", wire.Join{Password: "sesame"}, nil)
		require.NoError(t, err)
		require.Equal(t, w.Site().WebSocketURL+"/home/"+seat.InstanceID, seat.Connection.URL)
		w.Eventually("the certificate", func() bool {
			conn, err = dial(seat.Connection.URL, trusted)
			require.True(t, err == nil || strings.Contains(err.Error(), "certificate"), err)
			return err == nil
		})
		ask(conn, demo.Request{Type: demo.Join, Ticket: seat.Ticket, ID: 1})
		return conn
	}
	ann := enter("ann", files)
	renewed := stores.NewCertificates(t)
	require.NoError(t, os.Rename(renewed.Cert, files.Cert))
	require.NoError(t, os.Rename(renewed.Key, files.Key))
	enter("bob", renewed) // in the other shard
	require.NotNil(t, ask(ann, demo.Request{Type: demo.Count, ID: 2}).Counter)
	w.AwaitPlayers("home", 2)
	require.Zero(t, w.Count(`SELECT count(*) FROM grants`), "a ticket needs no grant")

	for _, path := range []string{"/home", "/nowhere"} {
		_, err := dial(w.Site().WebSocketURL+path, renewed)
		require.ErrorContains(t, err, "but got 404", path)
	}
}

func TestAStockWebSocketGameIsWokenAndToldThePlayersAddress(t *testing.T) {
	host := worldtest.Loopback()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(gamePorts["game"])))
	require.NoError(t, err)
	var last atomic.Pointer[http.Request]
	game := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if last.Store(r); r.URL.Path != "/room/a b" {
			return
		}
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Close(websocket.StatusNormalClosure, "welcome")
		}
	})}
	go func() { _ = game.Serve(listener) }()
	t.Cleanup(func() { _ = game.Close() })
	s := serving(t, everyProtocol(""), worldtest.Address(func(c *providers.Container) { c.Host, c.Ports = host, gamePorts }))
	address := s.Proxy("websocket").Address

	forged := http.Header{"Cookie": {"session=1"}, "X-Forwarded-For": {"203.0.113.7"}, "Forwarded": {"for=203.0.113.7"}}
	conn, _, err := websocket.Dial(t.Context(), address+"/room/a%20b?name=ann", &websocket.DialOptions{HTTPHeader: forged})
	require.NoError(t, err)
	_, _, err = conn.Read(t.Context())
	require.ErrorContains(t, err, "welcome")
	r := last.Load()
	require.Equal(t, []any{"/room/a%20b?name=ann", []string{"127.0.0.1"}, ""},
		[]any{r.RequestURI, r.Header["X-Forwarded-For"], r.Header.Get("Cookie") + r.Header.Get("Forwarded")})

	_, answer := worldtest.TrySocket(t, address+"/admin", "")
	require.Equal(t, http.StatusBadGateway, answer.Status, "no other page of the game's is relayed")
	_, answer = worldtest.TrySocket(t, address+"/"+s.Seat("ada", "websocket").InstanceID+"/room/a%20b", "")
	require.Equal(t, http.StatusNotFound, answer.Status, "an instance's id must not stand in for a grant or a seat")
}
