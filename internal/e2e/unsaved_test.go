package e2e_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAnArchiveSaysWhetherItIsSaved(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Config(func(c *config.Config) { c.Saves.MaxSize = 1000 }))
	huge := `"` + strings.Repeat("x", wire.MaxFrame) + `"`
	upload := func(g *worldtest.Game, size, status int) {
		answer := w.Do("PUT", "/v1/link/saves/world/map?revision=0", g.Assignment.Token, strings.Repeat("x", size))
		require.Equal(t, status, answer.Status, "%s", answer.Body)
	}
	type game = *worldtest.Game
	for n, c := range []struct {
		name string
		// last is what the game does once it is drained. It then says done, unless it has ended.
		last    func(game, wire.Admitted)
		unsaved string
	}{
		{"an upload gets 413", func(g game, _ wire.Admitted) { upload(g, 1001, 413) },
			`world "map" was refused: the save is past the limit`},
		{"a smaller one follows", func(g game, _ wire.Admitted) { upload(g, 1001, 413); upload(g, 10, 200) }, ""},
		{"another key follows", func(g game, _ wire.Admitted) {
			g.Save("world", "a", 0, "1").Is("saved")
			g.Save("world", "a", 1, huge).Refused(wire.TooLarge)
			g.Save("world", "b", 0, "1").Is("saved")
		}, `world "a" was refused: the message is too large`},
		{"a conflict", func(g game, _ wire.Admitted) { g.Save("world", "a", 7, "1").Refused(wire.Conflict) }, ""},
		{"a save has no key", func(g game, _ wire.Admitted) { g.Save("world", "\x00", 0, "1").Refused(wire.Invalid) },
			"control character"},
		{"a leave is too large", func(g game, ada wire.Admitted) { g.Leave(ada, huge).Refused(wire.TooLarge) },
			`player "ada" was refused`},
		{"it is sent again", func(g game, ada wire.Admitted) {
			g.Ask(`{"type":"leave","player":"ada","data":1}`).Refused(wire.Invalid)
			g.Leave(ada, "1").Is("left")
		}, ""},
		{"too many are refused to tell", func(g game, _ wire.Admitted) {
			for key := range 105 {
				g.Ask(fmt.Sprintf(`{"type":"save","scope":"world","key":"%d"}`, key)).Refused(wire.Invalid)
			}
			require.Equal(t, 101, w.Count(`SELECT count(*) FROM refused_saves`))
			for key := range 100 {
				g.Save("world", fmt.Sprint(key), 0, "1").Is("saved")
			}
		}, "more than 100 saves were refused"},
		{"the game says so", func(g game, _ wire.Admitted) { g.Send(`{"type":"done","failed":true,"reason":"disk full"}`) },
			"disk full"},
		{"it crashes, with a snapshot", func(g game, _ wire.Admitted) { g.Send(`{"type":"done","crashed":true}`) }, ""},
		{"the deadline passes", func(game, wire.Admitted) { w.Advance(11 * time.Minute) }, "before the drain deadline"},
		{"its container ends", func(g game, _ wire.Admitted) { g.Exit("exit status 3"); g.AwaitStop() }, "exit status 3"},
	} {
		code := fmt.Sprint("case", n)
		_, err := w.Admin().CreateProxy(t.Context(), wire.NewProxy{Name: c.name, Code: code, Profile: "plain"})
		require.NoError(t, err)
		g, seat := w.Wake("ada", code)
		ada := g.Admit(seat.Ticket)
		w.Archive(code)
		g.Expect("drain")
		c.last(g, ada)
		g.Done()
		w.AwaitProxy(code, wire.Sleeping)

		run, i := w.History(code)[0], w.AwaitInstance(seat.InstanceID, wire.Stopped)
		require.Equal(t, c.unsaved == "", run.Saved, "%s: %s", c.name, run.UnsavedReason)
		require.Contains(t, run.UnsavedReason, c.unsaved, c.name)
		require.Equal(t, []any{run.Saved, run.UnsavedReason}, []any{i.Saved, i.UnsavedReason}, c.name)
	}
	w.Eventually("a warning of each", func() bool {
		return strings.Count(w.Log(), `level=WARN msg="instance ended unsaved"`) == 8 &&
			strings.Count(w.Log(), `level=WARN msg="collection archived"`) == 8
	})
	require.Zero(t, w.Count(`SELECT count(*) FROM refused_saves`))
	scrape := httptest.NewRecorder()
	w.Server.Backend.Metrics.Handler().ServeHTTP(scrape, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
	require.Contains(t, scrape.Body.String(), "worldtree_instances_unsaved_total 8\n")
}

func TestADrainedGamesReasonIsKept(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, seat := w.Wake("ada", "home")
	w.Archive("home")
	g.Send(`{"type":"done","crashed":true,"reason":"signal: killed"}`)
	require.Equal(t, "test; signal: killed", w.AwaitInstance(seat.InstanceID, wire.Stopped).Reason)
}

func TestAFolderIsUnsavedUnlessItsGameSaysDone(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, wrapped(worldtest.Worlds("max_players: 4", "always_on: true"), "folder: {}"))
	end := func(how func(*worldtest.Game)) wire.Instance {
		g := w.NextGame() // each is the replacement of the last
		g.Boot()
		how(g)
		g.AwaitStop()
		return w.AwaitInstance(g.Assignment.InstanceID, wire.Failed)
	}
	i := end(func(g *worldtest.Game) { g.Send(`{"type":"done","crashed":true,"reason":"signal: killed"}`) })
	require.Equal(t, []any{"signal: killed", true}, []any{i.Reason, i.Saved})
	require.True(t, w.History("home")[0].Saved)
	require.Equal(t, 1, w.Count(`SELECT (backoff -> 'main' ->> 'failures')::integer FROM agenda`))

	i = end(func(g *worldtest.Game) { g.Send(`{"type":"done","crashed":true,"failed":true,"reason":"no room"}`) })
	require.Equal(t, "no room", i.UnsavedReason)
	w.Advance(time.Second)
	i = end(func(g *worldtest.Game) { g.Exit("exit status 137") })
	require.Contains(t, i.UnsavedReason, "exit status 137")
	require.Equal(t, "no room", w.History("home")[0].UnsavedReason)
}

func TestAWrappedGamesLastLinesAreForStaff(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, wrapped(worldtest.Worlds("max_players: 4", "owner: ada"), "folder: {}"))
	w.Join("ada", "home")
	g, lines := w.NextGame(), strings.Repeat("x", 493)+"hunter2"
	g.Hello()
	g.Send(wire.Done{Header: wire.Header{Type: "done"}, Reason: lines})
	i := w.AwaitInstance(g.Assignment.InstanceID, wire.Failed)
	require.Equal(t, []any{lines, true}, []any{i.Reason, i.Saved})
	require.Contains(t, w.AwaitReason("ada", "home", wire.ReasonStartFailed).Detail, "the game did not start")
	owners, err := w.Player("ada").Collection(t.Context(), i.CollectionID)
	require.NoError(t, err)
	require.NotContains(t, fmt.Sprint(owners, owners.Instances[0].Container), "xxx")
}

func TestATransferPutsOffADeadline(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, wrapped(worldtest.Worlds("max_players: 4", "always_on: true"), "folder: {}"))
	g := w.NextGame()
	id := g.Assignment.InstanceID
	const transfer = `UPDATE game_server_instances SET transfer_until = $2 WHERE id = $1`
	g.Hello()
	_, err := w.DB.Exec(t.Context(), transfer, id, w.Clock.Now().Add(20*time.Minute))
	require.NoError(t, err)
	w.Advance(15 * time.Minute)
	g.Ready()

	w.Archive("home")
	overtakePass(t, w, 11*time.Minute, transfer, id, w.Clock.Now().Add(24*time.Hour))
	w.Advance(plan.MaxTransferDelay - 5*time.Minute)
	require.Equal(t, wire.Stopping, w.Proxy("home").State)
	require.True(t, g.Running())

	w.Advance(5 * time.Minute)
	require.Contains(t, w.AwaitInstance(id, wire.Stopped).UnsavedReason, "drain deadline")
}

// overtakePass moves the clock, and commits a change to an instance once a pass that has not seen it waits for its lock.
func overtakePass(t *testing.T, w *worldtest.World, d time.Duration, change string, args ...any) {
	w.Settle()
	tx, err := w.DB.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = tx.Rollback(t.Context()) }()
	_, err = tx.Exec(t.Context(), change, args...)
	require.NoError(t, err)
	w.Clock.Advance(d)
	w.Eventually("a pass to wait", func() bool {
		return w.Count(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%InstancesLock%'`) > 0
	})
	require.NoError(t, tx.Commit(t.Context()))
}
