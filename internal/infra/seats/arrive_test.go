package seats_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var withDungeon = seats.DescribeZones(world.Profile{Zones: []world.Zone{
	{Name: "town", MaxPlayers: shardSize, Open: true}, {Name: "cave", MaxPlayers: shardSize, Open: true}, {Name: "crypt", MaxPlayers: 2, Kind: world.Dungeon},
}})

func openSeats(t *testing.T, url string, due func(string)) *seats.Seats {
	client, err := redis.Connect(url)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return seats.New(client, uuid.NewString(), &clock.Clock{}, due)
}

func alone(terms seats.AccessState, player, character, ticket, zone string, last *seats.Last) *seats.Request {
	return &seats.Request{AccessState: terms, Zones: withDungeon, First: "town", Last: last, Claim: world.SoloClaim(player), Entry: seats.Entry{
		Players: []seats.Member{{ID: player, Ticket: ticket, Character: &character}}, By: player, Zone: zone, Revision: terms.Revision, HoldMS: 3_600_000,
	}}
}

// story plays seeded steps with one way of joining, and returns all that it was told.
func story(t *testing.T, url string, seed uint64, steps int, join func(*seats.Seats, context.Context, string, *seats.Request) (seats.Answer, error)) (told []string) {
	s := openSeats(t, url, func(string) { told = append(told, "due") })
	dice := rand.New(rand.NewPCG(seed, 0))
	m := &model{Seats: s, t: t, terms: seats.AccessState{Revision: 1, Cap: int(seed%2) * 7}, inside: map[string]visit{}}
	pick := func(from ...string) string { return from[dice.IntN(len(from))] }
	for _, id := range []string{"town-0", "town-1", "cave-0"} {
		m.renew(id)
	}
	for n := range steps {
		player := pick(append(players, `a "quoted" \ Ünï/code`)...)
		var err error
		m.status, err = m.Status(t.Context(), "proxy", player)
		require.NoError(t, err)
		switch step := dice.IntN(12); {
		case step < 4:
			last := []*seats.Last{nil, {}, {Zone: "town"}, {Zone: "town", Instance: "town-1"}, {Zone: "cave"}, {Zone: "crypt"}, {Zone: "gone"}}[dice.IntN(7)]
			ask := alone(m.terms, player, pick("", "", `"mage"`), fmt.Sprint("t", n), pick("", "", "", "", "town", "cave", "crypt"), last)
			answer, err := join(s, t.Context(), "proxy", ask)
			require.NoError(t, err)
			answer.TTL = (answer.TTL + 599_999) / 600_000
			told = append(told, fmt.Sprintf("%d: %+v", n, answer))
			if hold := m.redeem(answer.Joined("").InstanceID, answer.Ticket); hold != nil {
				told = append(told, fmt.Sprintf("%+v", hold))
			}
		case step < 6:
			m.admit(player)
		case step < 11:
			m.leave(player)
			require.NoError(t, m.Cancel(t.Context(), "proxy", player))
		case dice.IntN(2) == 0:
			require.NoError(t, m.Pause(t.Context(), "proxy", pick("town-0", "cave-0"), 1))
		default:
			m.renew("town-0")
			m.renew("cave-0")
		}
	}
	return told
}

func TestTheShortWayOfJoiningEndsAsTheFullOneDoes(t *testing.T) {
	same := func(url string, seed uint64, steps int) {
		require.Equal(t, story(t, url, seed, steps, seats.JoinInFull), story(t, url, seed, steps, (*seats.Seats).Join), "seed %d", seed)
	}
	for seed := range uint64(6) {
		same(stores.Redis(t), seed, 300)
	}
	same("redis://"+miniredis.RunT(t).Addr(), 1, 30)
}

func TestJoinsThatShareAScriptNeitherOversellNorSeatTwice(t *testing.T) {
	for limit, want := range map[int]int{0: 2 * shardSize, 4: 4} {
		m := &model{Seats: openSeats(t, stores.Redis(t), func(string) {}), t: t, terms: seats.AccessState{Revision: 1, Cap: limit}}
		m.renew("town-0")
		m.renew("town-1")
		require.NoError(t, m.Revise(t.Context(), "proxy", m.terms))
		var tickets sync.Map
		var crowd sync.WaitGroup
		for n := range 4 * len(players) {
			crowd.Go(func() {
				answer, err := m.Join(t.Context(), "proxy", alone(m.terms, players[n/4], "", fmt.Sprint("t", n), "town", &seats.Last{}))
				if assert.NoError(t, err) && answer.Status == wire.StatusReady {
					first, _ := tickets.LoadOrStore(players[n/4], answer.Ticket)
					assert.Equal(t, first, answer.Ticket)
				}
			})
		}
		crowd.Wait()
		seen, err := m.Observe(t.Context(), "proxy", m.terms, profile, []string{"town-0", "town-1"}, time.Now(), false)
		require.NoError(t, err)
		require.Equal(t, want, seen.Shards["town-0"].Used+seen.Shards["town-1"].Used)
		require.Equal(t, len(players)-want, seen.Queues["town"].Players+seen.Queues["*"].Players)
	}
}
