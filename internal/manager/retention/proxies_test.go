package retention_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestRetentionDeletesAnEndedWorldWhole(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, retaining(t, "retention: {ended: 30d}"))
	other := w.AddReplica()
	w.PlayOnce("1", func(g *worldtest.Game, _ wire.Admitted) { w.PutTerrain(g, 0, worldtest.Terrain("a")) })
	w.PlayOnce("2", func(g *worldtest.Game, _ wire.Admitted) { w.PutTerrain(g, 1, worldtest.Terrain("b")) })
	w.AwaitNoContainers()
	home, err := other.Admin().Proxy(t.Context(), "home")
	require.NoError(t, err)
	create := func(code string) string {
		p, err := w.Admin().CreateProxy(t.Context(), wire.NewProxy{Code: code, Name: "Other", Profile: "plain"})
		require.NoError(t, err)
		return p.ID
	}
	kept, young := create("kept"), create("young")
	_, err = w.DB.Exec(t.Context(), `
		INSERT INTO saves (proxy_id, scope, key, revision, era) SELECT id, 'player', 'p' || n, 1, 0 FROM game_server_proxies, generate_series(1, 600) n;
		UPDATE saves SET data = convert_to(repeat('1', 8 << 20), 'UTF8') WHERE key IN ('p2', 'p3', 'p4') AND proxy_id = '`+home.ID+`';
		INSERT INTO visits SELECT 'p1', id, 7, '00000000-0000-0000-0000-000000000000', '', uuid_send(id), 'epoch', 'epoch' FROM game_server_proxies;
		INSERT INTO access_rules SELECT id, 'ban', 'eve', '', now() FROM game_server_proxies`)
	require.NoError(t, err)

	require.NoError(t, w.Admin().EndProxy(t.Context(), "home"))
	w.Advance(20 * aDay)
	require.NoError(t, w.Admin().EndProxy(t.Context(), young))
	w.Advance(11 * aDay)
	awaitRows(w, "game_server_proxies", 3)
	awaitRows(w, "chunks", 0)
	require.Equal(t, 1200, w.Count("SELECT count(*) FROM saves WHERE proxy_id IN ($1, $2)", kept, young))

	// The schema says where to look, so that a new table is not forgotten. The others here are bounded by themselves.
	var tables []string
	require.NoError(t, w.DB.QueryRow(t.Context(), `SELECT array_agg(table_name::text) FROM information_schema.columns
		WHERE table_schema = current_schema() AND column_name = 'proxy_id' AND table_name NOT IN ('audit_log', 'webhook_events')`).Scan(&tables))
	require.Contains(t, tables, "visits")
	for _, table := range tables {
		require.Zero(t, w.Count("SELECT count(*) FROM "+table+" WHERE proxy_id::text = $1", home.ID), table)
	}

	again := create("home")
	w.Eventually("the code to name the new proxy", func() bool { p, _ := other.Admin().Proxy(t.Context(), "home"); return p.ID == again })
}

func TestRetentionEndsOnlyUnusedQuickPlayWorlds(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.ManyWorlds(1), worldtest.Auto(), retaining(t, "retention: {quickplay: 7d}"))
	ids := map[string]string{}
	for _, mode := range []string{"unused", "owned", "busy"} {
		seat, err := w.Player(mode).QuickSeat(t.Context(), wire.QuickPlay{Profile: "open", Mode: mode}, nil)
		require.NoError(t, err)
		if ids[mode] = seat.ProxyID; mode == "busy" {
			w.Game(seat.InstanceID).Admit(seat.Ticket)
			continue
		}
		w.Archive(seat.ProxyID)
		w.AwaitProxy(seat.ProxyID, wire.Sleeping)
	}
	_, err := w.Admin().UpdateProxy(t.Context(), ids["owned"], wire.ProxyPatch{Owner: new("ada")})
	require.NoError(t, err)

	w.Advance(8 * aDay)
	awaitRows(w, "game_server_proxies WHERE ended_at IS NOT NULL", 1)
	require.Equal(t, wire.Ended, w.Proxy(ids["unused"]).State)
	require.Equal(t, 2, w.Count("SELECT count(*) FROM quick_proxies"))
}
