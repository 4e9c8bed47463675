package messages_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/messages"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { worldtest.Main(m) }

const worlds = `
builds: [{name: game, command: [game], ports: {game: 7777/tcp}}]
profiles:
  - {name: north, build: game, realm: north, zones: [{name: main, max_players: 4, min_shards: 2}]}
  - {name: plain, build: game, zones: [{name: main, max_players: 4}]}
proxies:
  - {code: town, name: Town, profile: north, always_on: true}
  - {code: isle, name: Isle, profile: north, always_on: true}
  - {code: plain, name: Plain, profile: plain, always_on: true}
`

// start links each world's first game to one replica, and its second to another.
func start(t *testing.T, perSecond int) (*worldtest.World, map[string][]*worldtest.Game) {
	t.Parallel()
	w := worldtest.New(t, worlds, worldtest.Config(func(c *config.Config) { c.Limits.MessagesPerSecond = perSecond }))
	urls, games := []string{w.URL, w.AddReplica().URL}, map[string][]*worldtest.Game{}
	for range 5 {
		g := w.NextGame()
		name := g.Hello().Proxy.Name
		g.HelloAt(urls[len(games[name])])
		games[name] = append(games[name], g)
	}
	// A replica subscribes to Redis a moment after it starts.
	for _, pair := range [][2]int{{0, 1}, {1, 0}} {
		from, to := games["Town"][pair[0]], games["Town"][pair[1]]
		subscribe(to, "world", "probe")
		w.Eventually("the replicas to hear each other", func() bool {
			publish(from, "world", "probe", `0`)
			return to.Link().Has("message")
		})
	}
	return w, games
}

func subscribe(g *worldtest.Game, scope, topic string) worldtest.Message {
	return g.Ask(fmt.Sprintf(`{"type":"subscribe","scope":%q,"topic":%q}`, scope, topic))
}

func publish(g *worldtest.Game, scope, topic, data string) worldtest.Message {
	return g.Ask(fmt.Sprintf(`{"type":"publish","scope":%q,"topic":%q,"data":%s}`, scope, topic, data))
}

func next(g *worldtest.Game) (m wire.Message) {
	for m.Name == "" || m.Name == "probe" {
		m = wire.Message{}
		g.Expect("message").Into(&m)
	}
	return m
}

func TestMessagesReachTheOtherSubscribersOfTheirScopeInOrder(t *testing.T) {
	w, games := start(t, 1000)
	sender, shard, island, plain := games["Town"][0], games["Town"][1], games["Isle"][1], games["Plain"][0]
	for _, g := range []*worldtest.Game{sender, shard, island} {
		subscribe(g, "world", "chat").Is("subscribed")
		subscribe(g, "realm", "chat").Is("subscribed")
		subscribe(g, "realm", "chat").Is("subscribed")
	}
	subscribe(plain, "world", "chat").Is("subscribed")
	subscribe(plain, "realm", "chat").Refused(wire.Invalid)

	publish(sender, "world", "chat", `18446744073709551615`).Is("published")
	require.Equal(t, wire.Message{
		Header: wire.Header{Type: "message"}, Topic: wire.Topic{Scope: "world", Name: "chat"},
		Data: []byte(`18446744073709551615`), From: sender.Assignment.InstanceID, ProxyID: w.Proxy("town").ID,
		Channel: w.AwaitInstance(sender.Assignment.InstanceID, wire.Starting).Channel,
	}, next(shard))
	for n := range 100 {
		sender.Send(fmt.Sprintf(`{"type":"publish","scope":"realm","topic":"chat","data":%d}`, n))
	}
	for _, g := range []*worldtest.Game{shard, island} {
		for n := range 100 {
			require.Equal(t, fmt.Sprint(n), string(next(g).Data))
		}
	}

	island.Ask(`{"type":"unsubscribe","scope":"realm","topic":"chat"}`).Is("unsubscribed")
	tell := func(scope, to string) {
		require.NoError(t, w.Service().Publish(t.Context(), scope, to, wire.NewMessage{Topic: "chat", Data: []byte(`"` + to + `"`)}))
	}
	tell("realm", "north")
	tell("world", "isle")
	tell("world", "plain")
	for g, want := range map[*worldtest.Game]string{sender: `"north"`, shard: `"north"`, island: `"isle"`, plain: `"plain"`} {
		m := next(g)
		require.Equal(t, "service "+want, m.From+" "+string(m.Data))
	}
}

func TestMessagesAreBounded(t *testing.T) {
	w, games := start(t, 5)
	g, shard := games["Isle"][0], games["Isle"][1]
	subscribe(shard, "world", "chat").Is("subscribed")
	huge := `"` + strings.Repeat("x", wire.MaxMessageData) + `"`
	publish(g, "world", "chat", huge).Refused(wire.TooLarge)
	publish(g, "zone", "chat", `0`).Refused(wire.Invalid)
	publish(g, "world", "", `0`).Refused(wire.Invalid)
	g.Ask(`{"type":"publish","scope":"world","topic":"chat"}`).Refused(wire.Invalid)
	service := w.Token(auth.Service, "shop")
	require.Equal(t, 413, w.Do("POST", "/v1/proxies/isle/messages", service, `{"topic":"chat","data":`+huge+`}`).Status)
	require.Equal(t, 422, w.Do("POST", "/v1/realms/west/messages", service, `{"topic":"chat","data":0}`).Status)
	w.Eventually("the rate to be passed", func() bool { return publish(g, "world", "other", `0`).Code == wire.RateLimited })
	w.Clock.Advance(time.Second)
	publish(g, "world", "chat", `"first"`).Is("published")
	require.Equal(t, `"first"`, string(next(shard).Data))

	for n := range wire.MaxTopics - 1 {
		shard.Send(fmt.Sprintf(`{"type":"subscribe","scope":"world","topic":"t%d"}`, n))
	}
	subscribe(shard, "world", "more").Refused(wire.TooManyTopics)
	subscribe(shard, "world", "chat").Is("subscribed")
}

func TestASubscriberThatDoesNotReadLosesMessagesAndHoldsUpNobody(t *testing.T) {
	w, games := start(t, 1_000_000)
	sender, reader, slow := games["Town"][0], games["Isle"][0], games["Isle"][1]
	conn, _, err := websocket.Dial(t.Context(), w.URL+"/v1/link", &websocket.DialOptions{
		HTTPHeader: http.Header{"Authorization": {"Bearer " + slow.Assignment.Token}},
	})
	require.NoError(t, err)
	defer conn.CloseNow()
	ask := func(request, reply string) (before int) {
		require.NoError(t, conn.Write(t.Context(), websocket.MessageText, []byte(request)))
		for ; ; before++ {
			_, frame, err := conn.Read(t.Context())
			require.NoError(t, err)
			if bytes.HasPrefix(frame, []byte(`{"type":"`+reply)) {
				return before
			}
		}
	}
	ask(`{"type":"hello"}`, "start")
	ask(`{"type":"subscribe","scope":"realm","topic":"chat"}`, "subscribed")
	subscribe(reader, "realm", "chat").Is("subscribed")

	dropped := func() bool {
		scraped := httptest.NewRecorder()
		w.Server.Backend.Metrics.Handler().ServeHTTP(scraped, httptest.NewRequest("GET", "/metrics", nil))
		return regexp.MustCompile(`messages_dropped_total [1-9]`).Match(scraped.Body.Bytes())
	}
	sent, data := 0, `"`+strings.Repeat("x", 16_000)+`"`
	for ; sent%100 > 0 || !dropped(); sent++ {
		require.Less(t, sent, 10_000)
		publish(sender, "realm", "chat", data).Is("published")
		next(reader)
	}
	require.Less(t, ask(`{"type":"load","scope":"world","key":"k"}`, "loaded"), sent, "and its link is still up")
}

func TestAMessageFromAReplacedLinkIsDroppedOnceANewerHasCome(t *testing.T) {
	t.Parallel()
	topic, m := wire.Topic{Scope: "world", Name: "chat"}, messages.New(worldtest.New(t, "").Server.Backend, 100)
	var got []string
	stop, err := m.Subscribe(messages.Member{ID: "reader"}, topic, func(frame []byte) { got = append(got, string(frame)) })
	require.NoError(t, err)
	defer stop()
	for _, link := range []int{1, 2, 1} {
		require.NoError(t, m.Publish(messages.Member{ID: "sender", Link: link}, topic, fmt.Append(nil, link)))
	}
	require.Contains(t, got[len(got)-1], `"data":2`)
}
