package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestWorldsThatLoseSomeRedisKeysHeal(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 2", ""), worldtest.Auto(), worldtest.Redis(stores.RealRedis(t)))
	random, proxies := rand.New(rand.NewPCG(1, 0)), []string{"home", "other"}
	some := func(keys []string) []string {
		random.Shuffle(len(keys), func(a, b int) { keys[a], keys[b] = keys[b], keys[a] })
		return keys[:1+random.IntN(min(3, len(keys)))]
	}
	requireQueues := func(proxy string) {
		require.Equal(t, http.StatusOK, w.Do("GET", "/v1/proxies/"+proxy+"/queues", w.Token(auth.Admin, "admin"), nil).Status)
	}
	for _, proxy := range proxies {
		w.Enter("ada", proxy)
	}
	for round := range 6 {
		proxy, inside, waits := proxies[round%2], fmt.Sprint("inside", round), fmt.Sprint("waits", round)
		g, visit := w.Enter(inside, proxy)
		w.AwaitReason(waits, proxy, wire.ReasonFull)
		w.LoseKeys(proxy, some)
		requireQueues(proxy)
		require.Equal(t, 1, w.AwaitReason(waits, proxy, wire.ReasonFull).Position)
		g.Leave(visit, "").Is("left")
		g, visit = w.Enter(waits, proxy)
		g.Leave(visit, "").Is("left")
	}
	require.Len(t, w.Games(), len(proxies), "no game was replaced")

	w.Seat("bob", "home")
	w.AwaitReason("cy", "home", wire.ReasonFull)
	w.LoseKeys("home", func(keys []string) []string {
		return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, ":records") })
	})
	w.Do("POST", "/v1/collections/"+*w.Proxy("home").CollectionID+"/archive", w.Token(auth.Admin, "admin"), nil)
	w.AwaitProxy("home", wire.Sleeping)
	requireQueues("home")
}

func TestAClosedVisitIsNobodysOwnSeat(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.RealmYAML("max_players: 4", ""))
	r := worldtest.Realm{World: w, T: t}
	town, seat := w.Wake("ada", "realm")
	town.Admit(seat.Ticket)
	_, err := w.Player("bob").Join(t.Context(), "realm", wire.Join{Zone: "field"}, 0)
	require.NoError(t, err)
	field := w.NextGame()
	field.Boot()

	_, tickets := r.Tickets(town, `"players":["ada"],"zone":"field"`)
	field.Leave(field.Admit(tickets.Tickets["ada"]), "").Is("left") // and town has still not sent its leave
	require.Equal(t, field.Assignment.InstanceID, w.Seat("ada", "realm").InstanceID)
}

func TestAQueuedGroupThatNoLongerFitsBlocksNobody(t *testing.T) {
	for name, change := range map[string][4]string{
		"zone": {"max_players: 3", "", "max_players: 2", ""},
		"cap":  {"max_players: 9", "max_players: 3", "max_players: 9", "max_players: 2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := worldtest.NewRealm(t, change[0], change[1])
			r.Arrive("ada", wire.Join{})
			_, err := r.Service().Join(t.Context(), "realm", wire.Join{Players: []string{"x", "y", "z"}}, 0)
			require.NoError(t, err)
			require.Equal(t, 2, r.Join("bob", "realm").Position)
			r.Apply(worldtest.RealmYAML(change[2], change[3]))
			r.Settle()
			require.Equal(t, []string{"none", wire.StatusReady}, []string{r.Standing("x"), r.Standing("bob")})
		})
	}
}

func TestAZoneThatChangesItsKindSeatsNewcomers(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	dungeon := r.Arrive("ada", wire.Join{Zone: "crypt"})
	r.Apply(strings.Replace(worldtest.RealmYAML("max_players: 4", ""), ", kind: dungeon", "", 1))
	require.Equal(t, wire.ReasonStarting, firstAnswer(r, "bob", "crypt").Reason)
	area := r.Arrive("bob", wire.Join{Zone: "crypt"})
	require.NotEqual(t, dungeon.Instance(), area.Instance())
	require.Equal(t, area.Instance(), r.Arrive("cy", wire.Join{Zone: "crypt"}).Instance())
	dungeon.Leave()

	r.Arrive("di", wire.Join{Zone: "crypt"})
	require.Equal(t, wire.ReasonFull, firstAnswer(r, "eve", "crypt").Reason)
	r.Apply(worldtest.RealmYAML("max_players: 4", ""))
	require.NotEqual(t, area.Instance(), r.Arrive("eve", wire.Join{Zone: "crypt"}).Instance())
}

func firstAnswer(r worldtest.Realm, player, zone string) wire.Joined {
	joined, err := r.Player(player).Join(r.T.Context(), "realm", wire.Join{Zone: zone}, 0)
	require.NoError(r.T, err)
	return joined
}

func TestPostgreSQLRefusesSomebodyTakenOffTheAllowList(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "allow_list: true, owner: olga")
	for _, player := range []string{"ada", "bob"} {
		require.Equal(t, http.StatusNoContent, r.Do("PUT", "/v1/proxies/realm/allowed/"+player, r.Token(auth.Admin, "admin"), nil).Status)
	}
	ada, bob := r.Arrive("ada", wire.Join{}), r.Seat("bob", "realm")
	_, err := r.DB.Exec(t.Context(), `DELETE FROM access_rules`) // as a removal that never reached Redis
	require.NoError(t, err)
	ada.Game.TryAdmit(bob.Ticket).Refused(wire.BadTicket)
	r.Arrive("olga", wire.Join{})
	r.Travel(ada, "field", "null")
}

func TestAJoinSendsRedisOnlyTheZonesThatItNeeds(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	counted := meddledRedis(t, func(_ *goredis.Client, command []string) {
		if text := strings.Join(command, ""); command[0] == "evalsha" && strings.Contains(text, "max_shards") {
			sent.Store(max(sent.Load(), int64(len(text))))
		}
	})
	var zones strings.Builder
	for n := range 2000 {
		fmt.Fprintf(&zones, "\n      - {name: zone%d, max_players: 2}", n)
	}
	r := worldtest.Realm{World: worldtest.New(t, strings.Replace(worldtest.RealmYAML("max_players: 4", ""), "\nproxies:", zones.String()+"\nproxies:", 1),
		worldtest.Auto(), worldtest.Redis(counted)), T: t}
	r.Arrive("cy", wire.Join{})
	far := r.Arrive("ada", wire.Join{Zone: "zone1999"})
	require.Equal(t, far.Instance(), r.Arrive("bob", wire.Join{With: "ada"}).Instance())
	far.Leave()
	require.Equal(t, far.Instance(), r.Arrive("ada", wire.Join{}).Instance(), "her last area")
	require.Positive(t, sent.Load())
	require.Less(t, sent.Load(), int64(2000), "bytes in the largest script call that describes zones")
}
