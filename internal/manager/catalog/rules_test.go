package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var olgasWorld = worldtest.Worlds("max_players: 4", "owner: olga")

func joinRefusal(t *testing.T, c *client.Client, players ...string) wire.Code {
	t.Helper()
	_, err := c.Join(t.Context(), "home", wire.Join{Players: players}, 0)
	return client.CodeOf(err)
}

func TestABannedPlayersJoinWakesNothing(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, olgasWorld, worldtest.Auto())
	other, olga := w.AddReplica(), w.Player("olga")
	const mal = "steam|7/6 ü"
	_, err := other.Player(mal).Join(t.Context(), "home", wire.Join{Zone: "moon"}, 0) // fills the other replica's cache
	require.Equal(t, wire.Invalid, client.CodeOf(err))
	for range 2 {
		require.NoError(t, olga.Ban(t.Context(), "home", mal, "griefing"))
		require.Equal(t, wire.Banned, joinRefusal(t, other.Player(mal)))
	}
	require.Equal(t, wire.Banned, joinRefusal(t, other.Service(), "ada", mal))
	w.Settle()
	require.Empty(t, w.History("home"))
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM audit_log WHERE action = 'player.ban' AND actor = 'olga'`))
	bans, err := client.Collect(olga.Bans(t.Context(), "home"), 0)
	require.NoError(t, err)
	require.Len(t, bans, 1)
	require.Equal(t, []string{mal, "griefing"}, []string{bans[0].Player, bans[0].Reason})
	w.Enter(mal, "other")

	require.NoError(t, olga.Unban(t.Context(), "home", mal))
	require.Empty(t, joinRefusal(t, other.Player(mal)))
	w.Enter(mal, "home")
}

func TestABanVoidsOnlyThatPlayersTicket(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, olgasWorld)
	olga := w.AddReplica().Player("olga")
	g, ada := w.Wake("ada", "home")
	mal := w.Seat("mal", "home")
	require.NoError(t, olga.Ban(t.Context(), "home", "mal", ""))
	require.NoError(t, olga.Unban(t.Context(), "home", "mal"))
	g.TryAdmit(mal.Ticket).Refused(wire.BadTicket)
	g.Admit(ada.Ticket)

	require.NoError(t, olga.Ban(t.Context(), "home", "ada", "cheating"))
	require.Equal(t, "banned: cheating", g.Expect("evict").Reason)
}

func TestTheOwnerIsNeverBanned(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, olgasWorld, worldtest.Auto())
	require.Equal(t, wire.Invalid, client.CodeOf(w.Admin().Ban(t.Context(), "home", "olga", "")))
	require.NoError(t, w.Admin().Ban(t.Context(), "home", "heir", ""))
	_, err := w.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Owner: new("heir")})
	require.NoError(t, err)
	w.Enter("heir", "home")
}

func TestTheAllowList(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, olgasWorld)
	other, olga := w.AddReplica(), w.Player("olga")
	g, early := w.Wake("stranger", "home")
	w.Apply(worldtest.Worlds("max_players: 4", "owner: olga, allow_list: true"))
	require.True(t, w.Proxy("home").AllowList)
	g.TryAdmit(early.Ticket).Refused(wire.BadTicket)
	require.Equal(t, wire.Forbidden, joinRefusal(t, other.Player("ada")))
	require.Equal(t, wire.Forbidden, joinRefusal(t, other.Service(), "ada"))
	w.Enter("olga", "home")

	require.NoError(t, olga.Allow(t.Context(), "home", "ada"))
	require.NoError(t, olga.Allow(t.Context(), "home", "bob"))
	ada, bob := other.Seat("ada", "home"), other.Seat("bob", "home")
	require.NoError(t, olga.Disallow(t.Context(), "home", "bob"))
	require.Equal(t, wire.Forbidden, joinRefusal(t, other.Player("bob")))
	g.TryAdmit(bob.Ticket).Refused(wire.BadTicket)
	g.Admit(ada.Ticket)

	_, err := olga.UpdateProxy(t.Context(), "home", wire.ProxyPatch{AllowList: new(false)})
	require.NoError(t, err)
	g.Admit(other.Seat("bob", "home").Ticket)
}

func TestRulesAreBoundedCheckedAndPaged(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, olgasWorld)
	olga := w.Player("olga")
	require.Equal(t, wire.Invalid, client.CodeOf(olga.Ban(t.Context(), "home", "a\x00b", "")))
	require.Equal(t, wire.Invalid, client.CodeOf(olga.Ban(t.Context(), "home", "mal", strings.Repeat("x", 201))))
	_, err := w.DB.Exec(t.Context(), `INSERT INTO access_rules SELECT $1, 'allow', 'p' || n, '', now() FROM generate_series(1, 9999) n`, w.Proxy("home").ID)
	require.NoError(t, err)
	require.NoError(t, olga.Ban(t.Context(), "home", "mal", ""))
	require.NoError(t, olga.Ban(t.Context(), "home", "mal", "a repeat needs no room"))
	require.Equal(t, wire.Conflict, client.CodeOf(olga.Allow(t.Context(), "home", "one too many")))

	allowed, err := client.Collect(olga.Allowed(t.Context(), "home"), 0)
	require.NoError(t, err)
	distinct := map[string]bool{}
	for _, rule := range allowed {
		distinct[rule.Player] = true
	}
	require.Equal(t, []int{9999, 9999}, []int{len(allowed), len(distinct)})
}

func TestAReplayedCreationCostsNoRate(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, strings.Replace(worldtest.Plain, "idle: 5m", "player_created: true", 1),
		worldtest.Config(func(c *config.Config) { c.Limits.CreatesPerMinute = 1 }))
	create := func(key int) int {
		return w.Do("POST", "/v1/proxies", w.Token(auth.Player, "ada"), wire.NewProxy{Name: "Mine", Profile: "plain"}, "Idempotency-Key", fmt.Sprint(key)).Status
	}
	require.Equal(t, []int{201, 201, 201, 429}, []int{create(1), create(1), create(1), create(2)})
}
