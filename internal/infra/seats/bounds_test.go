package seats_test

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// meter runs scripts one at a time on a Redis of its own, and notes what they declare and cost.
type meter struct {
	redis.Client
	direct *goredis.Client

	mu           sync.Mutex
	declared     map[string]bool
	mostCommands int
}

var commandsProcessed = regexp.MustCompile(`total_commands_processed:(\d+)`)

func (m *meter) commands(ctx context.Context) int {
	found := commandsProcessed.FindStringSubmatch(m.direct.Info(ctx, "stats").Val() + "total_commands_processed:0")
	n, _ := strconv.Atoi(found[1])
	return n
}

func (m *meter) Run(ctx context.Context, calls []*redis.Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx = context.WithoutCancel(ctx) // metering is slow
	for _, call := range calls {
		for _, key := range call.Keys {
			m.declared[key] = true
		}
		before := m.commands(ctx)
		m.Client.Run(ctx, []*redis.Call{call})
		m.mostCommands = max(m.mostCommands, m.commands(ctx)-before)
	}
}

// crowd is enough players that work which grew with them would pass mostCommands several times over.
const crowd, mostCommands = 2000, 4000

type large struct {
	*seats.Seats
	t     *testing.T
	clock *clock.Clock
	terms seats.AccessState
	zones world.Profile
}

// queue has enough joins under way to fill a script's run. With all at once, starting their goroutines on a busy machine
// can outlast the timeout of the first dial.
func (l *large) queue(players int, zone func(n int) string) {
	var joins errgroup.Group
	joins.SetLimit(128)
	for n := range players {
		joins.Go(func() error {
			id := fmt.Sprint("p", n)
			ask := alone(l.terms, id, "", id, zone(n), &seats.Last{})
			ask.Describe(l.zones, zone(n))
			_, err := l.Join(l.t.Context(), "proxy", ask)
			return err
		})
	}
	require.NoError(l.t, joins.Wait())
}

func (l *large) renew(id string, size int, edit func(*seats.Offer)) {
	offer := seats.Offer{Where: wire.Joined{InstanceID: id}, Zone: "town", Link: 1, MaxPlayers: size, Joinable: true, Life: 10 * time.Hour}
	edit(&offer)
	require.NoError(l.t, l.Renew(l.t.Context(), "proxy", offer, &seats.Match{}))
}

func (l *large) expect(used, queued int, live ...string) {
	l.t.Helper()
	seen, err := l.Observe(l.t.Context(), "proxy", l.terms, l.zones, live, l.clock.Now().Add(time.Second), false)
	require.NoError(l.t, err)
	var got [2]int
	for _, shard := range seen.Shards {
		got[0] += shard.Used
	}
	for _, queue := range seen.Queues {
		got[1] += queue.Players
	}
	require.Equal(l.t, [2]int{used, queued}, got, "seats used, and players queued")
	require.Len(l.t, seen.Shards, len(live))
}

func TestNoScriptGrowsWithTheWorldOrMakesAnUndeclaredKey(t *testing.T) {
	town, plain := func(int) string { return "town" }, func(*seats.Offer) {}
	url := stores.OwnRedis(t).URL
	for name, story := range map[string]func(*large){
		"closing voids places and tickets": func(l *large) {
			l.renew("a", crowd/2, plain)
			l.queue(crowd, town)
			l.expect(crowd/2, crowd/2, "a")
			require.NoError(l.t, l.Revise(l.t.Context(), "proxy", seats.AccessState{Revision: 2, Access: 2}))
			lines, err := l.Queues(l.t.Context(), "proxy")
			require.NoError(l.t, err)
			require.Empty(l.t, lines)
			l.expect(0, 0, "a")
		},
		"a cap is lifted, a large shard opens, and its tickets run out": func(l *large) {
			l.terms.Cap = 1
			l.queue(crowd, town)
			l.terms = seats.AccessState{Revision: 2}
			l.renew("a", crowd, plain)
			l.expect(crowd, 0, "a")
			l.clock.Advance(2 * time.Hour)
			l.expect(0, 0, "a")
		},
		"a large roster is refilled and withdrawn": func(l *large) {
			l.renew("a", crowd, func(o *seats.Offer) {
				o.Unticketed = crowd / 2
				for n := range crowd / 2 {
					o.Roster = append(o.Roster, seats.Occupant{Player: fmt.Sprint("p", n), Visit: 1, Character: new("")})
				}
			})
			l.expect(crowd, 0, "a")
			l.renew("a", crowd, func(o *seats.Offer) { o.Unticketed = crowd / 4 })
			l.expect(crowd/4, 0, "a")
			require.NoError(l.t, l.Withdraw(l.t.Context(), "proxy", "a"))
			l.expect(0, 0)
		},
		"many instances and lines are reported, and then leave the profile": func(l *large) {
			var live []string
			for n := range crowd / 2 {
				l.zones.Zones = append(l.zones.Zones, world.Zone{Name: fmt.Sprint("z", n), Kind: world.Area, MaxPlayers: 1})
				live = append(live, fmt.Sprint("i", n))
				l.renew(live[n], 1, plain)
			}
			l.queue(crowd/2, func(n int) string { return fmt.Sprint("z", n) })
			l.expect(0, crowd/2, live...)
			lines, err := l.Queues(l.t.Context(), "proxy")
			require.NoError(l.t, err)
			require.Len(l.t, lines, crowd/2)
			l.zones.Zones = l.zones.Zones[:1]
			l.expect(0, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, err := redis.Connect(url)
			require.NoError(t, err)
			defer client.Close()
			options, err := goredis.ParseURL(url)
			require.NoError(t, err)
			m := &meter{Client: client, direct: goredis.NewClient(options), declared: map[string]bool{}}
			defer m.direct.Close()
			require.NoError(t, m.direct.FlushAll(t.Context()).Err())

			clk := &clock.Clock{}
			story(&large{
				seats.New(m, uuid.NewString(), clk, func(string) {}), t, clk, seats.AccessState{Revision: 1},
				world.Profile{Zones: []world.Zone{{Name: "town", Kind: world.Area, MaxPlayers: crowd}}},
			})
			require.Greater(t, m.mostCommands, mostCommands/4, "the meter sees the commands of scripts")
			require.Less(t, m.mostCommands, mostCommands)
			require.Subset(t, slices.Collect(maps.Keys(m.declared)), m.direct.Keys(t.Context(), "*").Val())
		})
	}
}
