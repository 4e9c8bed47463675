package retention_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

const (
	aDay      = 24 * time.Hour
	aProvider = "providers: [{name: local, kind: process}]\n"
)

func retaining(t *testing.T, yaml string) worldtest.Option {
	parsed, err := config.Parse("worldtree.yaml", []byte(aProvider+yaml))
	require.NoError(t, err)
	return worldtest.Config(func(c *config.Config) { c.Retention, c.Saves = parsed.Retention, parsed.Saves })
}

// awaitRows keeps the clock going, since what one look finds locked waits for the next.
func awaitRows(w *worldtest.World, from string, rows int) {
	w.Eventually("the rows of "+from, func() bool {
		w.Clock.Advance(5 * time.Second)
		return w.Count("SELECT count(*) FROM "+from) == rows
	})
}

func TestRetentionKeepsAllUnlessGivenAClearAge(t *testing.T) {
	t.Parallel()
	require.Equal(t, config.Retention{Characters: config.Age(14 * aDay)}, config.Default().Retention)
	for text, want := range map[string]time.Duration{"90d": 90 * aDay, "36h": 36 * time.Hour, "Forever": 0, "36500d": 36500 * aDay} {
		c, err := config.Parse("c", []byte(aProvider+"retention: {audit: "+text+"}"))
		require.NoError(t, err)
		require.Equal(t, config.Retention{Audit: config.Age(want), Characters: config.Age(14 * aDay)}, c.Retention)
	}
	for _, text := range []string{"0", "0d", "90", "6m", "120m", "-1d", "1.5d", "1y", "36501d", "999999d", "never", `""`} {
		_, err := config.Parse("c", []byte(aProvider+"retention: {history: "+text+"}"))
		require.ErrorContains(t, err, "retention.history", text)
	}
}

func TestOldHistoryIsForgottenAndWorldsAreNot(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, retaining(t, "retention: {history: 30d, audit: 90d}\nsaves: {keep_collections: 2}"))
	w.AddReplica()
	var seen wire.Admitted
	note := func(_ *worldtest.Game, ada wire.Admitted) { seen = ada }
	w.PlayOnce("1", note)
	second := w.PlayOnce("2", func(g *worldtest.Game, _ wire.Admitted) { w.PutTerrain(g, 0, worldtest.Terrain("a")) })
	w.PlayOnce("3", func(g *worldtest.Game, _ wire.Admitted) { w.PutTerrain(g, 1, worldtest.Terrain("b")) })
	w.AwaitNoContainers()
	_, err := w.DB.Exec(t.Context(), `
		INSERT INTO visits SELECT 'p' || n, proxy_id, era, id, '', uuid_send(gen_random_uuid()), created_at, ended_at
		FROM (SELECT *, row_number() OVER (ORDER BY created_at) AS era FROM game_server_instances) i, generate_series(1, 700) n;
		INSERT INTO audit_log (at, actor, role, action, detail) SELECT now(), 'a', 'admin', 'old', '{}' FROM generate_series(1, 1200)`)
	require.NoError(t, err)

	w.Advance(31 * aDay)
	awaitRows(w, "game_server_collections", 2)
	awaitRows(w, "game_server_containers", 0)
	require.Equal(t, 701, w.Count("SELECT count(*) FROM visits"), "one marker for each player")
	require.Equal(t, 1200, w.Count("SELECT count(*) FROM audit_log WHERE action = 'old'"))
	_, err = w.Admin().Restore(t.Context(), "home", second)
	require.NoError(t, err)
	require.True(t, w.ReadSave("home", "world/terrain/content") == string(worldtest.Terrain("a")))
	w.PlayOnce("4", note)
	require.Equal(t, []any{int64(4), "2"}, []any{seen.Visit, string(seen.Data)})
	w.AwaitNoContainers()

	// What is young or still live stays.
	w.Advance(45 * aDay)
	awaitRows(w, "game_server_containers", 0)
	require.Equal(t, 1, w.Count("SELECT count(*) FROM visits WHERE player = 'ada'"))
	w.PlayOnce("5", note)
	require.EqualValues(t, 5, seen.Visit)
	w.Advance(15 * aDay)
	awaitRows(w, "audit_log WHERE action = 'old'", 0)
	require.Equal(t, 1, w.Count("SELECT count(*) FROM audit_log WHERE action = 'proxy.restore'"))
	require.Equal(t, 1, w.Count("SELECT count(*) FROM game_server_instances"))
}

func TestRetentionSparesWhatStillRuns(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, retaining(t, "retention: {history: 1d}"))
	first, seat := w.Wake("ada", "home")
	first.Admit(seat.Ticket)
	first.Kill()
	w.AwaitInstance(first.Assignment.InstanceID, wire.Failed)
	g, seat := w.Wake("bob", "home")
	bob := g.Admit(seat.Ticket)
	audited := w.Count("SELECT count(*) FROM audit_log")

	w.Advance(2 * aDay)
	awaitRows(w, "game_server_containers", 1)
	g.TryAdmit(seat.Ticket).Refused(wire.BadTicket)
	_, ada := w.Enter("ada", "home")
	require.EqualValues(t, 2, ada.Visit)
	g.Leave(bob, "1").Is("left")
	require.Len(t, w.History("home"), 1)
	require.True(t, audited > 0 && audited == w.Count("SELECT count(*) FROM audit_log"))
}
