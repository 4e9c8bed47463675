package link_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestALinkFromHelloToDone(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 4", "data: {seed: 7}"))
	w.Join("ada", "home")
	g := w.NextGame()
	start := g.Hello()
	require.Equal(t, []any{g.Assignment.InstanceID, "main:alpha", "Meadow", "Meadow", 4}, []any{start.InstanceID, start.Channel, start.Map, g.Assignment.Map, start.MaxPlayers})
	require.JSONEq(t, `{"seed":7}`, string(start.Proxy.Data))
	require.Equal(t, wire.StatusQueued, w.Join("ada", "home").Status)

	g.Send(`{"type":"ready","ports":{"game":4242}}`)
	seat := w.Seat("ada", "home")
	require.Equal(t, "ws://127.0.0.1:4242", seat.Connection.URL)
	g.Ask(`{"type":"heartbeat"}`).Is("heartbeat")
	ada := g.Admit(seat.Ticket)
	require.Equal(t, []any{"ada", int64(1), "null"}, []any{ada.Player, ada.Visit, string(ada.Data)})
	g.Ask(`{"type":"save","scope":"player","key":"ada","visit":1,"data":{"gold":1},"position":[1,2]}`).Is("saved")
	g.Leave(ada, "").Is("left")
	_, ada = w.Enter("ada", "home")
	require.Equal(t, []any{int64(2), `{"gold":1}`, `[1,2]`}, []any{ada.Visit, string(ada.Data), string(ada.Position)})

	w.Archive("home")
	var drain wire.Drain
	g.Expect("drain").Into(&drain)
	require.Equal(t, "test", drain.Reason)
	require.InDelta(t, 600, drain.Seconds, 60)
	g.Done()
	require.Equal(t, wire.CloseOver, g.Link().Closed())
	w.AwaitProxy("home", wire.Sleeping)
	require.Equal(t, wire.InstanceOver, w.Do("GET", "/v1/link", g.Assignment.Token, nil).Problem().Code)
}

func TestALeaveThatIsSentAgainSaysWhetherItWasSaved(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, seat := w.Wake("ada", "home")
	ada := g.Admit(seat.Ticket)
	g.Leave(ada, `{"gold":1}`).Is("left")
	_, back := w.Enter("ada", "home")
	g.Ask(`{"type":"save","scope":"player","key":"ada","visit":2,"data":{"gold":2}}`).Is("saved")

	g.Leave(ada, `{"gold":1}`).Is("left")
	g.Leave(ada, `{"gold":9}`).Refused(wire.StaleVisit)
	_, last := w.Enter("ada", "home")
	require.Equal(t, `{"gold":2}`, string(last.Data))
	g.Leave(back, `{"gold":3}`).Refused(wire.StaleVisit)
}

func TestALinkMustSayWhoItIs(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	admin := w.Token(auth.Admin, "admin")
	for _, token := range []string{"", "broken", admin} {
		require.Equal(t, http.StatusUnauthorized, w.Do("GET", "/v1/link", token, nil).Status)
	}
	for _, first := range []string{`{"type":"hello"}`, `nonsense`, `{"type":"auth","token":"` + admin + `"}`} {
		l := g.Dial(w.URL, "")
		l.Send(first)
		l.Expect("error").Refused(wire.Unauthenticated)
		require.Equal(t, wire.CloseUnauthenticated, l.Closed())
	}
	g.Load("world", "k").Is("loaded")

	older, l := g.Link(), g.Dial(w.URL, "")
	l.Send(wire.Auth{Header: wire.Header{Type: "auth"}, Token: g.Assignment.Token})
	require.Contains(t, l.Ask(`{"type":"ready"}`).Refused(wire.Invalid).Detail, "hello first")
	l.Ask(`{"type":"hello"}`).Is("start")
	require.Equal(t, wire.CloseReplaced, older.Closed())
}

func TestANewerLinkTakesOverWithItsPlayers(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, seat := w.Wake("ada", "home")
	ada, older := g.Admit(seat.Ticket), g.Link()
	g.HelloAt(w.AddReplica().URL)
	require.Equal(t, wire.CloseReplaced, older.Closed())
	w.Enter("bob", "home")
	g.Leave(ada, `"kept"`).Is("left")
	require.Len(t, w.Games(), 1)
}

func TestABadMessageLeavesTheLinkAlive(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	for _, message := range []string{
		``, `{`, `[]`, `null`, `{}`, `{"type":7}`, `{"type":"dance"}`, "{\"type\":\"load\",\"scope\":\"world\",\"key\":\"\xff\"}",
		`{"type":"load","id":"` + strings.Repeat("x", 300) + `"}`,
		`{"type":"load","scope":"galaxy","key":"k"}`, `{"type":"load","scope":"world"}`, `{"type":"load","scope":"world","key":"\u0000"}`,
		`{"type":"save","scope":"world","key":"k"}`, `{"type":"save","scope":"world","key":"k","data":1,"revision":"one"}`,
		`{"type":"save","scope":"player","key":"ada","data":1}`, `{"type":"leave","player":"\u0000","visit":1}`,
		`{"type":"heartbeat","players":["ada"]}`, `{"type":"heartbeat","players":[{"player":"\u0000","visit":1}]}`,
		`{"type":"ready","ports":{"game":70000}}`,
	} {
		g.Send(message)
		require.Equal(t, wire.Invalid, g.Expect("error").Code, message)
	}
	for _, ticket := range []string{"", "unknown", "\x00", strings.Repeat("x", 100)} {
		g.TryAdmit(ticket).Refused(wire.BadTicket)
	}
	g.Load("world", "k").Is("loaded")
}

func TestAnOversizedSaveIsRefusedByItsID(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	for _, size := range []int{wire.MaxSave, wire.MaxFrame} {
		g.Ask(`{"type":"save","scope":"world","key":"k","data":"` + strings.Repeat("x", size) + `"}`).Refused(wire.TooLarge)
	}
	require.Zero(t, g.Load("world", "k").Is("loaded").Revision)
}

func TestSavesComeBackAsTheyWereSent(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, seat := w.Wake("ada", "home")
	const data = `{"z":18446744073709551617,"a":1.10,"nul":"\u0000","html":"<>&","é":"\ud83c` + "\u2028" + `","a":1e400}`
	for _, scope := range []string{"world", "zone"} {
		require.EqualValues(t, 1, g.Save(scope, "k", 0, data).Is("saved").Revision)
		require.Contains(t, g.Save(scope, "k", 0, "2").Refused(wire.Conflict).Detail, "revision 1")
		require.Equal(t, data, string(g.Load(scope, "k").Data))
		save, err := w.Admin().Save(t.Context(), "home", scope, "k")
		require.NoError(t, err)
		require.Equal(t, data, string(save.Data))
	}
	g.Admit(seat.Ticket)
	g.Ask(fmt.Sprintf(`{"type":"leave","player":"ada","visit":1,"data":%s,"position":%[1]s}`, data)).Is("left")
	_, ada := w.Enter("ada", "home")
	require.Equal(t, []string{data, data}, []string{string(ada.Data), string(ada.Position)})

	elsewhere, _ := w.Wake("ada", "other")
	require.Zero(t, elsewhere.Load("world", "k").Is("loaded").Revision, "each proxy has its own saves")
}

func TestOtherShardsHearOfASave(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 4, min_shards: 2", "always_on: true"))
	a, b := w.NextGame(), w.NextGame()
	a.Boot()
	b.Boot()
	a.Save("world", "k", 0, "1").Is("saved")
	require.EqualValues(t, 1, b.Expect("changed").Revision)
	b.Save("world", "k", 1, "2").Is("saved")
	require.EqualValues(t, 2, a.Expect("changed").Revision, "a shard does not hear of its own save")
}

func TestATicketAdmitsOnceAndOnlyWhereItPoints(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, seat := w.Wake("ada", "home")
	elsewhere, _ := w.Wake("bob", "other")
	elsewhere.TryAdmit(seat.Ticket).Refused(wire.BadTicket)

	for range 8 {
		g.Send(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: seat.Ticket})
	}
	g.Expect("admitted")
	for range 7 {
		g.Expect("error").Refused(wire.BadTicket)
	}
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM visits`))
}

func TestMaxPlayersHolds(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{"zone": worldtest.Worlds("max_players: 2", ""), "proxy": worldtest.Worlds("max_players: 9", "max_players: 2")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, file, worldtest.Auto())
			g, ada := w.Enter("ada", "home")
			w.Enter("bob", "home")
			require.Equal(t, 1, w.AwaitReason("cy", "home", wire.ReasonFull).Position)
			g.Leave(ada, "").Is("left")
			w.Enter("cy", "home")
			require.Len(t, w.Games(), 1)
		})
	}
}

func TestASilentGameFails(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Config(func(c *config.Config) { c.LinkTimeout = wire.Duration(time.Minute) }))
	g, _ := w.Wake("ada", "home")
	g.Silence()
	// A link times its silence on the real clock, so a refresh that is under way undoes one move of the manager's.
	w.Eventually("the game to be given up", func() bool {
		w.Clock.Advance(time.Minute)
		w.Settle()
		return w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`) > 0
	})
	require.Contains(t, w.AwaitInstance(g.Assignment.InstanceID, wire.Failed).Reason, "silent")
	g.AwaitStop()
}
