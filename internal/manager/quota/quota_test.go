package quota_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

const (
	campus    = "203.0.113.7"
	elsewhere = "198.51.100.9"
	// chargedFor is the seat_hold and idle of manyWorlds.
	chargedFor = 7 * time.Minute
)

// withQuotas lets a test name the caller's address in X-Forwarded-For.
const oneProvider = "providers: [{name: local, kind: process}]\n"

func withQuotas(edit func(*config.Limits)) worldtest.Option {
	return worldtest.Config(func(c *config.Config) { c.TrustedProxies = []string{"127.0.0.0/8"}; edit(&c.Limits) })
}

func joinFrom(w *worldtest.World, at *worldtest.Replica, address, player string, world int, body any) worldtest.Response {
	return at.Do("POST", fmt.Sprintf("/v1/proxies/world%d/join", world), w.Token(auth.Player, player), body, "X-Forwarded-For", address)
}

func awake(w *worldtest.World) int {
	w.Settle()
	return w.Count("SELECT count(*) FROM game_server_collections WHERE state <> 'archived'")
}

func TestQuotaOfWakesHoldsByDefaultAcrossReplicas(t *testing.T) {
	t.Parallel()
	const worlds = 50
	w := worldtest.New(t, worldtest.ManyWorlds(worlds))
	replicas, most := []*worldtest.Replica{w.Replica, w.AddReplica()}, config.Default().Limits.WakesPerPlayer
	answers := make([]worldtest.Response, worlds)
	var joining sync.WaitGroup
	for n := range worlds {
		joining.Go(func() { answers[n] = joinFrom(w, replicas[n%2], campus, "greedy", n, nil) })
	}
	joining.Wait()
	var queued, refused []int
	for n, answer := range answers {
		if answer.Status == 202 {
			queued = append(queued, n)
			continue
		}
		refused = append(refused, n)
		require.Equal(t, wire.RateLimited, answer.Problem().Code, string(answer.Body))
		wait, _ := strconv.Atoi(answer.Header.Get("Retry-After"))
		require.InDelta(t, chargedFor.Seconds(), wait, 60)
	}
	require.Len(t, queued, most)
	require.Equal(t, most, awake(w))

	require.Equal(t, 202, joinFrom(w, w.Replica, campus, "greedy", queued[0], nil).Status, "a place that they have is kept")
	require.NoError(t, w.Player("greedy").GiveUp(t.Context(), fmt.Sprint("world", queued[0])))
	require.Equal(t, 429, joinFrom(w, w.Replica, campus, "greedy", refused[0], nil).Status, "giving up puts no world back to sleep")
	require.Equal(t, 202, joinFrom(w, w.Replica, campus, "honest", refused[0], nil).Status)
	for _, n := range refused[1 : most+2] {
		_, err := w.Service().Join(t.Context(), fmt.Sprint("world", n), wire.Join{Players: []string{"greedy"}}, 0)
		require.NoError(t, err, "a service has no quota")
	}
	w.Clock.Advance(chargedFor + time.Second)
	require.Equal(t, 202, joinFrom(w, w.Replica, campus, "greedy", refused[len(refused)-1], nil).Status)
}

func TestQuotaOfAnAddressCountsWorldsAndNotPlayers(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.ManyWorlds(6), withQuotas(func(l *config.Limits) { l.WakesPerAddress, l.WakesPerPlayer = 2, 1 }))
	for n := range 10 {
		require.Equal(t, 202, joinFrom(w, w.Replica, campus, fmt.Sprint("student", n), n%2, nil).Status)
	}
	require.Contains(t, joinFrom(w, w.Replica, campus, "fresh", 2, nil).Problem().Detail, "this address has woken too many worlds")
	require.Equal(t, 2, awake(w))
	require.Equal(t, 202, joinFrom(w, w.Replica, elsewhere, "fresh", 3, nil).Status, "the refusal cost the player nothing")
	for _, address := range []string{"10.1.2.3", "::1"} {
		for n := range 3 {
			require.Equal(t, 202, joinFrom(w, w.Replica, address, fmt.Sprint(address, "bot", n), n, nil).Status)
		}
	}
}

func TestQuotaCountsTheDungeonOfEachNewParty(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.ManyWorlds(1), withQuotas(func(l *config.Limits) { l.WakesPerPlayer = 2 }))
	var statuses []int
	for range 3 {
		party := w.Player("leader").Party()
		_, err := party.Create(t.Context())
		require.NoError(t, err)
		statuses = append(statuses, joinFrom(w, w.Replica, campus, "leader", 0, wire.Join{Party: true, Zone: "crypt"}).Status)
		require.NoError(t, w.Player("leader").GiveUp(t.Context(), "world0"))
		require.NoError(t, party.Leave(t.Context()))
	}
	require.Equal(t, []int{202, 202, 429}, statuses)
}

func TestQuotaOfSeatsInRunningWorlds(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.ManyWorlds(7), worldtest.Auto(), withQuotas(func(l *config.Limits) { l.WorldsPerPlayer, l.WakesPerPlayer = 4, 1 }))
	for n := range 7 {
		w.Seat(fmt.Sprint("host", n), fmt.Sprint("world", n))
	}
	var statuses []int
	for _, n := range []int{0, 1, 2, 3, 4, 5, 6, 0, 4} {
		statuses = append(statuses, joinFrom(w, w.Replica, campus, "greedy", n, nil).Status)
	}
	require.Equal(t, []int{200, 200, 200, 200, 200, 429, 429, 200, 200}, statuses, "a quarter of the limit is free on each replica")
	other := w.AddReplica()
	require.Equal(t, 200, joinFrom(w, other, campus, "greedy", 5, nil).Status)
	require.Equal(t, 429, joinFrom(w, other, campus, "greedy", 6, nil).Status)
}

func TestQuotaOfCreationsCountsEndedWorldsAndNewModes(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.ManyWorlds(1), withQuotas(func(l *config.Limits) {
		l.ProxiesPerPlayer, l.CreatesPerDay, l.AddressCreatesPerDay, l.WakesPerPlayer = 1, 3, 4, 2
	}))
	other := w.AddReplica()
	create := func(at *worldtest.Replica, player string) int {
		return at.Do("POST", "/v1/proxies", w.Token(auth.Player, player), wire.NewProxy{Name: "Mine", Profile: "open"}, "X-Forwarded-For", campus).Status
	}
	play := func(address, player, mode string) int {
		return w.Do("POST", "/v1/quickplay", w.Token(auth.Player, player), wire.QuickPlay{Profile: "open", Mode: mode}, "X-Forwarded-For", address).Status
	}
	for n, at := range []*worldtest.Replica{w.Replica, other, w.Replica} {
		require.Equal(t, 201, create(at, "ada"))
		if n == 0 {
			require.Equal(t, 403, create(at, "ada"), "a refused creation, which is not counted")
		}
		var id string
		require.NoError(t, w.DB.QueryRow(t.Context(), "SELECT id::text FROM game_server_proxies WHERE owner = 'ada' AND ended_at IS NULL").Scan(&id))
		require.NoError(t, w.Player("ada").EndProxy(t.Context(), id))
	}
	require.Equal(t, 429, create(other, "ada"))
	require.Equal(t, 429, play(campus, "ada", "new"))
	require.Equal(t, 202, play(campus, "ada", ""), "the profile's own mode is for everybody")
	require.Equal(t, []int{202, 429, 429}, []int{play(campus, "bob", "a"), play(campus, "cy", "b"), create(other, "cy")})
	require.Equal(t, []int{202, 202, 429}, []int{play(elsewhere, "dee", "c"), play(elsewhere, "dee", "d"), play(elsewhere, "dee", "e")})
	require.Equal(t, 3, w.Count("SELECT count(*) FROM quick_proxies"), "no world is made that could not be woken")
	w.Clock.Advance(24*time.Hour + time.Second)
	require.Equal(t, 201, create(other, "ada"))
}

func TestQuotaOfGuessesIsNotRenewedByNewTokens(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, strings.ReplaceAll(worldtest.ManyWorlds(2), "profile: open}", "profile: open, password: sesame}"),
		withQuotas(func(l *config.Limits) { l.AddressGuessesPerMinute = 1 }))
	guess := func(address, player string, world int, password string) int {
		return joinFrom(w, w.Replica, address, player, world, wire.Join{Password: password}).Status
	}
	require.Equal(t, 202, guess(campus, "friend", 0, "sesame"))
	var statuses []int
	for n, password := range []string{"a", "b", "c", "sesame"} {
		statuses = append(statuses, guess(campus, fmt.Sprint("guest", n), 0, password))
	}
	require.Equal(t, []int{403, 403, 429, 429}, statuses)
	require.Equal(t, 202, guess(campus, "friend", 0, "sesame"), "who has given the password is not guessing")
	require.Equal(t, 202, guess(campus, "neighbour", 1, "sesame"), "other worlds stay open to the address")
	require.Equal(t, 202, guess(elsewhere, "stranger", 0, "sesame"))
}

func TestQuotaOfAnonymousSocketsKeepsNoPageOut(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "", withQuotas(func(l *config.Limits) { l.EventSockets = 2 }))
	ctx, cancel := context.WithTimeout(t.Context(), worldtest.Timeout)
	defer cancel()
	// A replica that has just started sends resync when it subscribes to Redis, which may be after a socket has opened.
	next := func(conn *websocket.Conn) (wire.Event, error) {
		for {
			var e wire.Event
			if err := wsjson.Read(ctx, conn, &e); err != nil || e.Type != wire.EventResync {
				return e, err
			}
		}
	}
	open := func() *websocket.Conn {
		conn, answer := worldtest.TrySocket(t, w.URL+"/v1/events", "")
		require.Equal(t, 101, answer.Status)
		_, err := next(conn)
		require.NoError(t, err)
		return conn
	}
	signIn := func(conn *websocket.Conn, player string) wire.Event {
		require.NoError(t, wsjson.Write(ctx, conn, map[string]string{"type": "auth", "token": w.Token(auth.Player, player)}))
		e, err := next(conn)
		require.NoError(t, err)
		return e
	}
	ada := open()
	require.Equal(t, "ada", signIn(ada, "ada").Player)
	oldest, younger := open(), open()
	w.Clock.Advance(time.Minute)

	require.Equal(t, "bob", signIn(open(), "bob").Player)
	_, err := next(oldest)
	require.Error(t, err)
	require.NoError(t, ctx.Err(), "the oldest anonymous socket was closed")
	require.Equal(t, wire.Unavailable, signIn(younger, "cy").Code, "the players' tier has its own limit")
	require.Equal(t, "ada", signIn(ada, "ada").Player, "a renewal needs no more room")
}

func TestQuotaOfSocketsForAnAddress(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "", withQuotas(func(l *config.Limits) { l.SocketsPerAddress, l.ExemptNetworks = 1, nil }))
	first, _ := worldtest.TrySocket(t, w.URL+"/v1/events", "")
	_, answer := worldtest.TrySocket(t, w.URL+"/v1/events", w.Token(auth.Player, "ada"))
	worldtest.RequireShed(t, answer, 429)
	_, answer = worldtest.TrySocket(t, w.URL+"/v1/events", w.Token(auth.Service, "backend"))
	require.Equal(t, 101, answer.Status)
	require.NoError(t, first.CloseNow())
	w.Eventually("its room to be free", func() bool { conn, _ := worldtest.TrySocket(t, w.URL+"/v1/events", ""); return conn != nil })
}

func TestQuotaExemptionsAreReadStrictly(t *testing.T) {
	t.Parallel()
	c, err := config.Parse("c", []byte(oneProvider+`limits: {exempt_networks: [203.0.113.7, "2001:db8::/32"]}`))
	require.NoError(t, err)
	for address, want := range map[string]bool{campus: true, "2001:db8:1::/64": true, elsewhere: false, "10.0.0.1": false, "": false} {
		require.Equal(t, want, c.Limits.Exempts(address), address)
	}
	c, err = config.Parse("c", []byte(oneProvider+"limits: {exempt_networks: []}"))
	require.NoError(t, err)
	require.False(t, c.Limits.Exempts("127.0.0.1"))
	_, err = config.Parse("c", []byte(oneProvider+"limits: {exempt_networks: [10.0.0.0/33]}"))
	require.ErrorContains(t, err, "is not a network")
}
