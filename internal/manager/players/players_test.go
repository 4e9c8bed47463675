package players_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { worldtest.Main(m) }

func TestAChosenNameIsShownBesideTheID(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, worldtest.Worlds("max_players: 4", "owner: olga")), t.Context()
	for _, bad := range []string{"", "  ", "two\nlines", strings.Repeat("n", 33)} {
		_, err := w.Player("ada").Rename(ctx, bad)
		assert.Equal(t, wire.Invalid, client.CodeOf(err), "%q", bad)
	}
	me, err := w.Player("ada").Rename(ctx, " <b>Ada</b> ")
	require.NoError(t, err)
	require.Equal(t, "<b>Ada</b>", me.Name)

	g, seat := w.Wake("ada", "home")
	ada := g.Admit(seat.Ticket)
	on, err := client.Collect(w.Player("olga").Players(ctx, "home"), 0)
	require.NoError(t, err)
	require.Equal(t, me.Name, on[0].Name)
	where, err := client.Collect(w.Service().Locate(ctx, "nobody", "ada"), 0)
	require.NoError(t, err)
	require.Empty(t, where[0].Playing)
	require.Equal(t, []string{me.Name, "Home"}, []string{where[1].Name, where[1].Playing[0].ProxyName})

	g.Leave(ada, "").Is("left")
	recent, err := client.Collect(w.Player("olga").Recent(ctx, "home"), 0)
	require.NoError(t, err)
	require.Len(t, recent, 1)
	require.Equal(t, []string{"ada", me.Name}, []string{recent[0].Player, recent[0].Name})
	require.NoError(t, w.Player("olga").Ban(ctx, "home", "ada", ""))
	require.Equal(t, "banned", w.TryJoin("ada", "home", wire.Join{}))
}

func TestAVisitorFindsAPrivateWorldAgain(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 4", "public: false"))
	w.PlayOnce("1", func(*worldtest.Game, wire.Admitted) {})
	for player, worlds := range map[string]int{"ada": 1, "bob": 0} {
		visited, err := client.Collect(w.Player(player).Proxies(t.Context(), client.ProxyFilter{Visited: true}), 0)
		require.NoError(t, err)
		require.Len(t, visited, worlds, player)
	}
}

func TestErasingAPlayerLeavesNothingOfThemInAnyTable(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, worldtest.Worlds("max_players: 4", "owner: olga")), t.Context()
	_, err := w.Player("ada").Rename(ctx, "Lovelace")
	require.NoError(t, err)
	require.NoError(t, w.Player("olga").AddCoOwner(ctx, "home", "ada"))
	first := w.PlayOnce(`"Lovelace 1"`, func(g *worldtest.Game, _ wire.Admitted) {
		g.Save("world", "map", 0, "7").Is("saved")
		require.Equal(t, wire.Conflict, client.CodeOf(w.Service().ErasePlayer(ctx, "ada")), "she is playing")
	})
	w.PlayOnce(`"Lovelace 2"`, func(*worldtest.Game, wire.Admitted) {})
	_, err = w.Admin().KeepSnapshot(ctx, "home", wire.NewSnapshot{Name: "Kept"})
	require.NoError(t, err)
	require.Equal(t, wire.Conflict, client.CodeOf(w.Service().ErasePlayer(ctx, "olga")), "she owns a world")

	tablesWithHer := func() int {
		return w.Count(`SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND
			query_to_xml(format('SELECT * FROM %I', tablename), false, false, '')::text ~ '[>":]ada[<"/]|Lovelace'`)
	}
	require.Greater(t, tablesWithHer(), 3)
	require.NoError(t, w.Service().ErasePlayer(ctx, "ada"))
	require.Zero(t, tablesWithHer())

	_, err = w.Admin().Restore(ctx, "home", first)
	require.NoError(t, err)
	require.Zero(t, tablesWithHer())
	require.JSONEq(t, `{"revision": 1, "data": 7}`, w.ReadSave("home", "world/map"))
}
