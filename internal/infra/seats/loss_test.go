package seats_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func eval(t *testing.T, client redis.Client, script, key string) string {
	call := &redis.Call{Script: redis.NewScript(script), Keys: []string{key}}
	client.Run(t.Context(), []*redis.Call{call})
	require.NoError(t, call.Err)
	return call.Reply
}

// contents lists the fields and members of the keys that exist together.
func contents(t *testing.T, client redis.Client, prefix string) (all []string) {
	for key, command := range map[string]string{
		"players": "'HKEYS', KEYS[1]", "records": "'HKEYS', KEYS[1]",
		"index": "'ZRANGE', KEYS[1], 0, -1", "open": "'ZRANGE', KEYS[1], 0, -1", "deadlines": "'ZRANGE', KEYS[1], 0, -1",
	} {
		all = append(all, strings.Split(eval(t, client, "return table.concat(redis.call("+command+"), '\\n')", prefix+key), "\n")...)
	}
	return all
}

// Each seed loses other subsets of whatever keys there are, between joins, admissions and leaves.
func TestLosingAnyKeysHealsWithOneRenewal(t *testing.T) {
	url := stores.RealRedis(t)
	client, err := redis.Connect(url)
	require.NoError(t, err)
	defer client.Close()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			clk, random, installation := &clock.Clock{}, rand.New(rand.NewPCG(seed, 1)), uuid.NewString()
			m := &model{
				Seats: seats.New(client, installation, clk, func(string) {}), t: t,
				terms: seats.AccessState{Revision: 1, Cap: int(seed%2) * 7}, inside: map[string]visit{}, lines: map[string][]string{},
			}
			m.renewAll()
			for range 8 {
				m.traffic(random, 25)
				keys := stores.Lifetimes(t, url, "wt:"+installation[:8]+":{proxy}:")
				names := make([]string, 0, len(keys))
				for key := range keys {
					names = append(names, key)
				}
				slices.Sort(names)
				for _, n := range random.Perm(len(names))[:1+random.IntN(1+random.IntN(len(names)))] {
					eval(t, client, "return tostring(redis.call('DEL', KEYS[1]))", names[n])
				}
				m.traffic(random, random.IntN(6))
				m.renewAll()
				m.requireHealed(clk.Now())
			}
		})
	}
}

func (m *model) renewAll() {
	for _, id := range []string{"town-0", "town-1", "cave-0"} {
		m.renew(id)
	}
}

// traffic asserts only that no script fails.
func (m *model) traffic(random *rand.Rand, steps int) {
	for range steps {
		var err error
		m.status, err = m.Status(m.t.Context(), "proxy", players...)
		require.NoError(m.t, err)
		n, zone := random.IntN(len(players)), []string{"town", "cave"}[random.IntN(2)]
		switch step := random.IntN(10); {
		case step < 4:
			m.join(zone, players[n])
		case step < 5:
			m.join(zone, players[n], players[(n+1)%len(players)])
		case step < 8:
			m.admit(players[n])
		case step < 9:
			m.leave(players[n])
		default:
			_, err = m.Queues(m.t.Context(), "proxy")
			require.NoError(m.t, err)
		}
	}
}

// requireHealed expects the counts to be true, and nobody to wait for a seat that is free.
func (m *model) requireHealed(now time.Time) {
	seen, err := m.Observe(m.t.Context(), "proxy", m.terms, profile, []string{"town-0", "town-1", "cave-0"}, now, false)
	require.NoError(m.t, err)
	m.status, err = m.Status(m.t.Context(), "proxy", players...)
	require.NoError(m.t, err)
	used, queued := map[string]int{}, 0
	for _, player := range players {
		used[m.inside[player].instance]++
		used[m.status[player].Joined("").InstanceID]++
		if m.status[player].Status == wire.StatusQueued {
			queued++
		}
	}
	for id := range shards {
		require.Equal(m.t, seats.Shard{Used: used[id], Offered: true, Joinable: true, Vacant: seen.Shards[id].Vacant}, seen.Shards[id], id)
	}
	lines, err := m.Queues(m.t.Context(), "proxy")
	require.NoError(m.t, err)
	for _, line := range lines {
		queued -= line.Players
	}
	require.Zero(m.t, queued, "the lines hold those who wait, and nobody else")

	// Once all who wait or hold a seat have given up, newcomers get exactly the seats that are left.
	require.NoError(m.t, m.Cancel(m.t.Context(), "proxy", players...))
	free := 2 * shardSize
	for _, v := range m.inside {
		if shards[v.instance] == "town" {
			free--
		}
	}
	if m.terms.Cap > 0 {
		free = min(free, m.terms.Cap-len(m.inside))
	}
	var newcomers []string
	for n := range free + 1 {
		newcomers = append(newcomers, fmt.Sprint("new", n))
		answer, err := m.Join(m.t.Context(), "proxy", alone(m.terms, newcomers[n], "", newcomers[n], "town", &seats.Last{}))
		require.NoError(m.t, err)
		require.Equal(m.t, n < free, answer.Status == wire.StatusReady, "newcomer %d, with %d seats free", n, free)
	}
	if len(newcomers) > 0 {
		require.NoError(m.t, m.Cancel(m.t.Context(), "proxy", newcomers...))
	}
}

func TestAJoinThatNoPassSeesLeavesNoLastingKey(t *testing.T) {
	url, installation := stores.RealRedis(t), uuid.NewString()
	client, err := redis.Connect(url)
	require.NoError(t, err)
	defer client.Close()
	s := seats.New(client, installation, &clock.Clock{}, func(string) {})
	lifetimes := func() map[string]time.Duration { return stores.Lifetimes(t, url, "wt:"+installation[:8]+":{proxy}:") }

	answer, err := s.Join(t.Context(), "proxy", &seats.Request{
		AccessState: seats.AccessState{Revision: 1}, First: "town", Last: &seats.Last{},
		Zones: seats.DescribeZones(world.Profile{Zones: []world.Zone{{Name: "town", Kind: world.Area, MaxPlayers: 1}}}),
		Entry: seats.Entry{Players: []seats.Member{{ID: "ada", Ticket: "t"}}, By: "ada", Revision: 1},
	})
	require.NoError(t, err)
	require.Equal(t, wire.StatusQueued, answer.Status)
	require.Len(t, lifetimes(), 6)
	for key, life := range lifetimes() {
		require.Positive(t, life, key)
		require.Less(t, life, time.Minute, key)
	}
	require.NoError(t, s.Cancel(t.Context(), "proxy", "ada"))
	require.Len(t, lifetimes(), 1, "only the revision is left")
}
