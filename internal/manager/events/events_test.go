package events_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

var worlds = strings.Replace(worldtest.Plain, "build: game\n", "build: game\n    player_created: true\n", 1)

type watcher struct {
	*websocket.Conn
	t *testing.T
}

func watch(t *testing.T, r *worldtest.Replica, token string) watcher {
	conn, _ := worldtest.TrySocket(t, r.URL+"/v1/events", token)
	w := watcher{conn, t}
	w.await("hello")
	return w
}

func (w watcher) send(kind, token string) {
	require.NoError(w.t, wsjson.Write(w.t.Context(), w.Conn, map[string]string{"type": kind, "token": token}))
}

// await reads up to an event of a type that has all the parts, and returns all that it has read.
func (w watcher) await(kind string, parts ...string) (read string) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), worldtest.Timeout)
	defer cancel()
	parts = append(parts, `"type":"`+kind+`"`)
	for {
		_, frame, err := w.Read(ctx)
		require.NoError(w.t, err, "%q did not come among %s", parts, read)
		read += string(frame)
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(frame), part) }) {
			return read
		}
	}
}

func create(t *testing.T, w *worldtest.World, public bool) string {
	p, err := w.Player("ann").CreateProxy(t.Context(), wire.NewProxy{Name: "World", Profile: "plain", Public: &public, Data: []byte(`"treasure"`)})
	require.NoError(t, err)
	return p.ID
}

func TestEventsShowEachWatcherWhatTheyMaySee(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worlds, worldtest.Auto())
	other := w.AddReplica()
	w.Eventually("both replicas to listen", func() bool {
		listeners, err := w.Server.Backend.Seats.Listeners(t.Context())
		return err == nil && listeners == 2
	})
	public, owner, admin := watch(t, other, ""), watch(t, other, w.Token(auth.Player, "ann")), watch(t, other, w.Token(auth.Admin, "root"))

	hidden := create(t, w, false)
	owner.await("proxy", hidden, "treasure")
	admin.await("proxy", hidden, "treasure")
	w.Enter("bob", hidden)
	admin.await("collection", hidden, `"state":"running"`, `"players":1`)

	shown := create(t, w, true)
	require.NotRegexp(t, `"type":"(collection|ticket|queue)"`, owner.await("proxy", shown, "treasure"))
	require.NotRegexp(t, `treasure|"type":"collection"|`+hidden, public.await("proxy", shown))
	_, err := w.Player("ann").UpdateProxy(t.Context(), shown, wire.ProxyPatch{Public: new(false)})
	require.NoError(t, err)
	public.await("unlisted", shown)
}

func TestEventsFollowAPlaceInTheQueue(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worlds)
	ann, bob := watch(t, w.Replica, w.Token(auth.Player, "ann")), watch(t, w.Replica, "")
	bob.send("subscribe", "")
	bob.await("error", "invalid")
	bob.send("auth", "broken")
	bob.await("error", "unauthenticated")
	bob.send("auth", w.Token(auth.Player, "bob"))
	bob.await("hello", `"player":"bob"`)

	// Until the replica listens, what the scripts publish is lost.
	w.Eventually("the replica to listen", func() bool {
		listeners, err := w.Server.Backend.Seats.Listeners(t.Context())
		return err == nil && listeners == 1
	})
	w.Join("ann", "home")
	ann.await("queue", `"position":1`)
	w.Join("bob", "home")
	bob.await("queue", `"position":2`)
	require.Equal(t, 204, w.Do("DELETE", "/v1/proxies/home/join", w.Token(auth.Player, "ann"), nil).Status)
	ann.await("unqueued")
	bob.await("queue", `"position":1`)
	w.NextGame().Boot()
	require.Contains(t, bob.await("ticket"), w.Seat("bob", "home").Ticket)
}

func TestEventsDemoteAnExpiredToken(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worlds, worldtest.Auto())
	tokens, err := auth.New(worldtest.Secret)
	require.NoError(t, err)
	brief, err := tokens.Mint(auth.Admin, "root", 2*time.Second)
	require.NoError(t, err)
	demoted := watch(t, w.Replica, "")
	demoted.send("auth", brief)
	demoted.await("error", "unauthenticated")
	hidden := create(t, w, false)
	w.Enter("bob", hidden)
	require.NotRegexp(t, hidden, demoted.await("proxy", create(t, w, true)))
}

func TestAWatcherHearsOnlyOfTheWorldsThatItNames(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worlds)
	shown, other, private := create(t, w, true), create(t, w, true), create(t, w, false)
	narrow, wide := watch(t, w.Replica, ""), watch(t, w.Replica, "")
	name := func(proxies ...string) {
		require.NoError(t, wsjson.Write(t.Context(), narrow.Conn, wire.Watch{Header: wire.Header{Type: "watch"}, Proxies: proxies}))
	}
	rename := func(id, to string) {
		_, err := w.Admin().UpdateProxy(t.Context(), id, wire.ProxyPatch{Name: &to})
		require.NoError(t, err)
	}
	name(strings.ToUpper(shown), private)
	narrow.await("watching")
	name("home")
	narrow.await("error", "no codes")
	name(slices.Repeat([]string{other}, wire.MaxWatched+1)...)
	narrow.await("error", "at most 200")
	narrow.send("watch", "")
	narrow.await("error", "proxies")
	narrow.send("auth", w.Token(auth.Player, "bob"))
	narrow.await("hello")

	rename(private, "Secret")
	rename(other, "Unseen")
	wide.await("proxy", "Unseen")
	rename(shown, "Seen")
	require.NotRegexp(t, "Secret|Unseen", narrow.await("proxy", `"Seen"`))
	name()
	narrow.await("watching")
	rename(other, "Again")
	narrow.await("proxy", "Again")

	for event, err := range w.Player("cy").EventsOf(t.Context(), []string{shown}) {
		require.NoError(t, err)
		if event.Type == wire.EventWatching {
			rename(other, "Unseen by the SDK")
			wide.await("proxy", "Unseen by the SDK")
			rename(shown, "Seen by the SDK")
		} else if event.Type == wire.EventProxy {
			require.Equal(t, "Seen by the SDK", event.Proxy.Name)
			break
		}
	}
}
