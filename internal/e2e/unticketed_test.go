package e2e_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// wrapped gives the build of worlds a wrap, with more keys.
func wrapped(file, keys string) string {
	return strings.Replace(file, "command: [game],", "command: [game], wrap: {ready: {log: up}, "+
		"players: {joined: '^(?P<name>.+) joined', left: '^(?P<name>.+) left'}, "+keys+"},", 1)
}

// report has a game report so many players without tickets, and waits until both stores have that.
func report(g *worldtest.Game, count int, names ...string) {
	g.Report(count, names...)
	g.Load(wire.ScopeWorld, "any").Is("loaded") // which is answered after all that was sent before it
}

func requireInvalid(t *testing.T, err error, words string) {
	t.Helper()
	require.Equal(t, wire.Invalid, client.CodeOf(err), "%v", err)
	require.ErrorContains(t, err, words)
}

func TestPlayersWithoutTicketsKeepAWorldAwake(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, wrapped(worldtest.Plain, ""), worldtest.Miniredis())
	g, seat := w.Wake("ada", "home")
	require.True(t, seat.Connection.Unticketed)
	require.True(t, w.Proxy("home").Unticketed)

	report(g, 2, "Ada")
	w.AwaitPlayers("home", 2)
	require.Equal(t, 2, w.AwaitInstance(seat.InstanceID, wire.Ready).Players)
	require.Equal(t, 2, w.History("home")[0].Players)
	require.Equal(t, 2, w.Count(`SELECT players FROM gauges`))
	build, err := w.Admin().Build(t.Context(), "game")
	require.NoError(t, err)
	require.Equal(t, 2, build.Revisions[0].Players)
	w.Advance(time.Hour)
	require.Equal(t, wire.Running, w.Proxy("home").State)

	report(g, 0)
	w.AwaitPlayers("home", 0)
	w.Advance(4 * time.Minute)
	g.Report(3) // who come and go between two passes
	report(g, 0)
	w.Advance(4 * time.Minute)
	require.Equal(t, wire.Running, w.Proxy("home").State)
	w.Advance(time.Minute + time.Second)
	require.Equal(t, "idle", g.Expect("drain").Reason)

	report(g, 1, "Late")
	g.Done()
	require.Zero(t, w.AwaitInstance(seat.InstanceID, wire.Stopped).Players)
	w.AwaitProxy("home", wire.Sleeping)
	require.Equal(t, 3, w.History("home")[0].PeakPlayers)
	require.True(t, w.History("home")[0].Saved)
	w.Eventually("nobody to be counted", func() bool { return w.Count(`SELECT players FROM gauges`) == 0 })
	require.Zero(t, w.Count(`SELECT count(*) FROM unticketed_names`))
}

func TestAnIdleStopGivesWayToAPlayerWithoutATicket(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, wrapped(worldtest.Plain, ""))
	g, seat := w.Wake("ada", "home")
	report(g, 1)
	report(g, 0)
	g.Silence()
	overtakePass(t, w, 6*time.Minute, `UPDATE game_server_instances SET unticketed = 1 WHERE id = $1`, seat.InstanceID)
	w.AwaitPlayers("home", 1)
	require.Equal(t, wire.Running, w.Proxy("home").State)

	g.Link().Drop()
	g.Hello() // with nobody, which a new link must record too
	w.AwaitPlayers("home", 0)
}

func TestAPlayerWithoutATicketTakesOneSeat(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"of a zone":  worldtest.Worlds("max_players: 2, max_shards: 1", ""),
		"of a proxy": worldtest.Worlds("max_players: 9", "max_players: 2"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := stores.OwnRedis(t)
			w := worldtest.New(t, wrapped(file, ""), worldtest.Redis(own.URL))
			g, _ := w.Wake("ada", "home")
			report(g, 1)
			require.Equal(t, wire.StatusReady, w.Join("bob", "home").Status, "ada's held seat became her taken one")
			require.Equal(t, wire.ReasonFull, w.Join("cy", "home").Reason)
			report(g, 2)
			require.Equal(t, wire.StatusReady, w.Join("ada", "home").Status, "she is in, however full it is")
			w.Advance(3 * time.Minute)
			require.Equal(t, wire.ReasonFull, w.Join("cy", "home").Reason)

			options, err := redis.ParseURL(own.URL)
			require.NoError(t, err)
			cache := redis.NewClient(options)
			defer cache.Close()
			require.NoError(t, cache.FlushAll(t.Context()).Err())
			report(g, 2)
			w.AwaitReason("cy", "home", wire.ReasonFull)
			report(g, 1)
			w.Seat("cy", "home")
			require.Equal(t, wire.ReasonFull, w.Join("dee", "home").Reason)
		})
	}
}

func TestPlayersWithAndWithoutTicketsShareTheRoom(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"of a zone":  worldtest.Worlds("max_players: 3, max_shards: 1", ""),
		"of a proxy": worldtest.Worlds("max_players: 9", "max_players: 3"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, file)
			g, ada := w.Wake("ada", "home")
			require.False(t, ada.Connection.Unticketed)
			bob := w.Seat("bob", "home")
			report(g, 2)
			g.Admit(ada.Ticket) // a game that takes tickets loses none to a newcomer
			require.Contains(t, g.TryAdmit(bob.Ticket).Refused(wire.BadTicket).Detail, "no room")
			w.AwaitPlayers("home", 3)
		})
	}
}

func TestPlayersWithoutTicketsReachASoftCap(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, wrapped(worldtest.Worlds("max_players: 9, soft_cap: 3, max_shards: 2", ""), ""))
	g, _ := w.Wake("ada", "home")
	report(g, 3)
	second := w.NextGame()
	second.Boot()
	w.Eventually("a seat in the second shard", func() bool {
		require.NoError(t, w.Player("bob").GiveUp(t.Context(), "home"))
		return w.Join("bob", "home").InstanceID == second.Assignment.InstanceID
	})
}

func TestAnOwnerSeesAndKicksReportedNames(t *testing.T) {
	t.Parallel()
	file := worldtest.Worlds("max_players: 9", "owner: olga")
	w := worldtest.New(t, wrapped(file, `console: {kick: 'kick {name}', announce: 'say {message}'}`))
	olga := w.AddReplica().Player("olga")
	g, _ := w.Wake("ada", "home")
	for bad, cause := range map[string]string{
		`{"count":-1}`: "unticketed.count", `{"count":10001}`: "10000", `{"count":"2"}`: "unticketed.count",
		`{"count":1,"names":[` + strings.Repeat(`"a",`, 1000) + `"a"]}`: "unticketed.names",
	} {
		require.Contains(t, g.Ask(`{"type":"heartbeat","unticketed":`+bad+`}`).Refused(wire.Invalid).Detail, cause)
	}

	report(g, 5, "..", "..", " ", "a\x00b\n", strings.Repeat("x", 300))
	on, err := client.Collect(olga.Unticketed(t.Context(), "home"), 0)
	require.NoError(t, err)
	var names []string
	for _, p := range on {
		names = append(names, p.Name)
	}
	require.ElementsMatch(t, []string{"..", "a b", strings.Repeat("x", 100)}, names)
	visitors, err := client.Collect(olga.Players(t.Context(), "home"), 0)
	require.NoError(t, err)
	require.Empty(t, visitors)
	_, err = client.Collect(w.Player("ada").Unticketed(t.Context(), "home"), 0)
	require.Equal(t, wire.Forbidden, client.CodeOf(err))

	require.Equal(t, wire.Forbidden, client.CodeOf(w.Player("ada").KickUnticketed(t.Context(), "home", "..", "")))
	require.Equal(t, wire.NotFound, client.CodeOf(olga.KickUnticketed(t.Context(), "home", "nobody", "")))
	require.NoError(t, olga.KickUnticketed(t.Context(), "home", "..", "rude"))
	require.JSONEq(t, `{"type":"kick","name":"..","reason":"rude"}`, string(g.Expect("kick").Raw))
	require.NoError(t, olga.Announce(t.Context(), "home", "hello"))
	g.Expect("announce")

	w.Apply(wrapped(file, ""))
	g, _ = w.Wake("ada", "other")
	report(g, 1, "Ada")
	requireInvalid(t, w.Admin().KickUnticketed(t.Context(), "other", "Ada", ""), "add wrap.console.kick")
	requireInvalid(t, w.Admin().Announce(t.Context(), "other", "hello"), "add wrap.console.announce")
}

func TestNothingIsPromisedWithoutTickets(t *testing.T) {
	t.Parallel()
	const mixed = `
builds:
  - {name: game, command: [game], ports: {game: 7777/tcp}}
  - {name: stock, ports: {game: 7777/tcp}, command: [game],}
profiles:
  - {name: plain, build: game, zones: [{name: main, map: Meadow, max_players: 4}]}
  - {name: stock, build: stock, zones: [{name: main, map: Meadow, max_players: 4}]}
proxies:
  - {code: home, name: Home, profile: plain}
  - {code: open, name: Open, profile: stock}
`
	builds, rest, _ := strings.Cut(mixed, "  - {name: stock, ports")
	file := builds + wrapped("  - {name: stock, ports"+rest, "")
	w := worldtest.New(t, file)
	admin, ctx := w.Admin(), t.Context()
	const cause = "whose players bring no ticket"
	apply := func(file string) error {
		_, err := admin.Apply(ctx, "worlds.yaml", []byte(file), false)
		return err
	}

	for _, n := range []wire.NewProxy{{Password: "x"}, {AllowList: true}} {
		n.Name, n.Profile = "New", "stock"
		_, err := admin.CreateProxy(ctx, n)
		requireInvalid(t, err, cause)
	}
	for _, patch := range []wire.ProxyPatch{{Password: new("x")}, {AllowList: new(true)}} {
		_, err := admin.UpdateProxy(ctx, "open", patch)
		requireInvalid(t, err, cause)
	}
	requireInvalid(t, admin.Ban(ctx, "open", "ada", ""), cause)
	requireInvalid(t, admin.Allow(ctx, "open", "ada"), cause)
	requireInvalid(t, apply(strings.Replace(file, "profile: stock}", "profile: stock, password: x}", 1)), cause)
	require.NoError(t, admin.Unban(ctx, "open", "ada"))
	_, err := admin.UpdateProxy(ctx, "open", wire.ProxyPatch{Password: new(""), AllowList: new(false)})
	require.NoError(t, err)

	importAsStock := func() error {
		var export bytes.Buffer
		require.NoError(t, admin.Export(ctx, "home", &export))
		_, err := admin.Import(ctx, &export, client.ImportOptions{Code: "copy", Profile: "stock"})
		return err
	}
	for _, patch := range []wire.ProxyPatch{{Password: new("x")}, {Password: new(""), AllowList: new(true)}} {
		_, err = admin.UpdateProxy(ctx, "home", patch)
		require.NoError(t, err)
		requireInvalid(t, importAsStock(), cause)
	}
	require.NoError(t, apply(file))
	require.NoError(t, admin.Ban(ctx, "home", "ada", ""))
	requireInvalid(t, importAsStock(), cause)
	for _, moved := range []string{
		wrapped(builds, "") + file[len(builds):],
		strings.Replace(file, "build: game", "build: stock", 1),
		strings.Replace(file, "profile: plain", "profile: stock", 1),
	} {
		requireInvalid(t, apply(moved), `"home" has a ban`)
		require.False(t, w.Proxy("home").Unticketed)
	}
	require.NoError(t, admin.Unban(ctx, "home", "ada"))
	require.NoError(t, importAsStock())

	// A revision that has never started may yet give way to the wrapped one.
	w.Wake("ada", "open")
	require.NoError(t, apply(mixed))
	requireInvalid(t, admin.Ban(ctx, "copy", "ada", ""), cause)
}
