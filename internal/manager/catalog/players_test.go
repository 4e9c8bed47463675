package catalog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAKickKeepsTheLastSave(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, olgasWorld)
	olga := w.AddReplica().Player("olga")
	g, seat := w.Wake("ada", "home")
	ada := g.Admit(seat.Ticket)
	on, err := client.Collect(olga.Players(t.Context(), "home"), 0)
	require.NoError(t, err)
	require.Len(t, on, 1)
	require.NotZero(t, on[0].Since)
	require.Equal(t, wire.Visitor{Player: "ada", Channel: seat.Channel, InstanceID: seat.InstanceID, Visit: ada.Visit, Since: on[0].Since}, on[0])

	kicked := make(chan error, 1)
	go func() { kicked <- olga.Kick(t.Context(), "home", "ada", "") }()
	require.Equal(t, "kicked", g.Expect("evict").Reason)
	g.Leave(ada, `{"gold":7}`).Is("left")
	require.NoError(t, <-kicked)
	require.NoError(t, olga.Kick(t.Context(), "home", "ada", ""), "a repeat does no harm")
	_, again := w.Enter("ada", "home")
	require.JSONEq(t, `{"gold":7}`, string(again.Data))
}

func TestAGameThatIgnoresAKickIsToldAgain(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, olgasWorld)
	olga := w.AddReplica().Player("olga")
	g, seat := w.Wake("ada", "home")
	ada := g.Admit(seat.Ticket)
	require.NoError(t, olga.Kick(t.Context(), "home", "ada", "idle"))
	on, err := client.Collect(olga.Players(t.Context(), "home"), 0)
	require.NoError(t, err)
	require.Empty(t, on)
	require.Equal(t, "kicked: idle", g.Expect("evict").Reason)
	g.Send(wire.Roster{Header: wire.Header{Type: "heartbeat"}, Players: []wire.Presence{{Player: "ada", Visit: ada.Visit}}})
	require.Equal(t, "visit_closed", g.Expect("evict").Reason)
	g.Leave(ada, `{"gold":7}`).Refused(wire.StaleVisit)
}

func TestAKickFreesAHeldSeat(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1, max_shards: 1", "owner: olga"))
	g, ada := w.Wake("ada", "home")
	require.Equal(t, wire.StatusQueued, w.Join("bob", "home").Status)
	require.NoError(t, w.Player("olga").Kick(t.Context(), "home", "ada", ""))
	g.TryAdmit(ada.Ticket).Refused(wire.BadTicket)
	g.Admit(w.Seat("bob", "home").Ticket)
}

func TestAnAnnouncementReachesEveryShardOnce(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1, max_shards: 2", "owner: olga"), worldtest.Auto())
	other := w.AddReplica()
	announce := func(message, key string) int {
		return other.Do("POST", "/v1/proxies/home/announce", w.Token(auth.Player, "olga"), wire.Announcement{Message: message}, "Idempotency-Key", key).Status
	}
	require.Equal(t, 409, announce("anyone?", ""))
	w.Settle()
	require.Empty(t, w.History("home"))

	first, _ := w.Enter("ada", "home")
	second, _ := w.Enter("bob", "home")
	stranger, _ := w.Enter("eve", "other")
	require.Equal(t, []int{422, 422}, []int{announce(" ", ""), announce(strings.Repeat("x", 1001), "")})
	require.Equal(t, []int{204, 204, 204}, []int{announce("<b>one</b>", "k"), announce("<b>one</b>", "k"), announce("two", "")})
	for _, g := range []*worldtest.Game{first, second} {
		for _, want := range []string{"<b>one</b>", "two"} {
			var heard wire.Announce
			g.Expect("announce").Into(&heard)
			require.Equal(t, []string{want, "olga"}, []string{heard.Message, heard.From})
		}
	}
	require.False(t, stranger.Link().Has("announce"))

	status := 204
	for n := 0; n < 100 && status == 204; n++ {
		status = announce("again", "")
	}
	require.Equal(t, 429, status)
	require.NoError(t, other.Admin().Announce(t.Context(), "home", "admins have no limit"))
}
