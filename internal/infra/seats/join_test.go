package seats_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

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
