package join_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestShardsComeAtTheSoftCapAndGoWhenEmpty(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4, soft_cap: 2, min_shards: 1, max_shards: 3", "")
	r.Arrive("zed", wire.Join{Zone: "field"})
	r.AwaitShards("town", 1)
	require.Len(t, r.Games(), 2, "the other zones sleep")

	ada, bob := r.Arrive("ada", wire.Join{}), r.Arrive("bob", wire.Join{})
	r.AwaitShards("town", 2)
	cy := r.Arrive("cy", wire.Join{With: "ada"})
	require.Same(t, ada.Game, cy.Game, "a friend may pass the soft cap")
	cy.Leave()
	cy = r.Arrive("cy", wire.Join{})
	require.Same(t, ada.Game, cy.Game, "a player returns to their shard")

	for _, s := range []worldtest.Visit{ada, bob, cy} {
		s.Leave()
	}
	r.Advance(6 * time.Minute)
	r.AwaitShards("town", 1)
}

func TestAShardThatIsNotJoinableGetsNobodyNew(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4, max_shards: 2", "")
	ada := r.Arrive("ada", wire.Join{})
	ada.Game.Silence()
	ada.Game.Send(`{"type":"heartbeat","players":[{"player":"ada","visit":1}],"joinable":false}`)
	ada.Save("1", "null").Is("saved") // after the heartbeat
	require.NotSame(t, ada.Game, r.Arrive("bob", wire.Join{With: "ada"}).Game)
}

func TestACrowdOverTwoReplicasStartsThreeShards(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 40, min_shards: 1, max_shards: 10", "")
	replicas := []*worldtest.Replica{r.Replica, r.AddReplica()}
	seats, errs := make([]wire.Joined, 100), make([]error, 100)
	var crowd sync.WaitGroup
	for n := range seats {
		c := replicas[n%2].Player(fmt.Sprint("p", n))
		crowd.Go(func() { seats[n], errs[n] = c.Join(t.Context(), "realm", wire.Join{}, worldtest.Timeout) })
	}
	crowd.Wait()
	for n, seat := range seats {
		require.NoError(t, errs[n])
		r.Game(seat.InstanceID).Admit(seat.Ticket)
	}
	require.Len(t, r.Games(), 3)
}

func TestAServiceSeatsAGroupWholeOrNotAtAll(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 2", "")
	ada, group := r.Arrive("ada", wire.Join{}), wire.Join{Players: []string{"bob", "cy"}}
	queued, err := r.Service().Join(t.Context(), "realm", group, 0)
	require.NoError(t, err)
	require.Equal(t, wire.StatusQueued, queued.Status)
	require.Equal(t, 2, r.Join("di", "realm").Position, "the one free seat is not for a latecomer")
	ada.Leave()
	seat := r.SeatAs(r.Service(), group)
	for _, player := range group.Players {
		require.Equal(t, player, ada.Game.Admit(seat.Tickets[player]).Player)
	}
}

func TestADroppedPlayerKeepsTheSeatForSeatHold(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 1", "")
	first := r.Arrive("ada", wire.Join{})
	first.Drop()
	require.Equal(t, wire.StatusQueued, r.Join("bob", "realm").Status)
	second := r.Arrive("ada", wire.Join{})
	first.Save("1", "null").Refused(wire.StaleVisit)
	second.Drop()
	r.Advance(2 * time.Minute)
	r.Arrive("bob", wire.Join{})
}

func TestAGameThatIsDoneAtOnceIsBackedOff(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4, min_shards: 1", "always_on: true", worldtest.Play((*worldtest.Game).Idle))
	for failures := 1; failures <= 2; failures++ {
		g := r.NextGame()
		g.Boot()
		g.Done()
		r.Eventually("a back-off", func() bool {
			return r.Count(`SELECT coalesce(max((backoff #>> '{town,failures}')::integer), 0) FROM agenda`) == failures
		})
	}
	r.NextGame()
	// The wait counts from when a pass saw the failure, which is before it records the instance's end.
	require.Equal(t, 1, r.Count(`SELECT count(*) FROM game_server_instances, agenda
		WHERE created_at >= (backoff #>> '{town,failed_at}')::timestamptz + interval '1 second'`))
}

func TestAnExitAfterDoneIsNoFault(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	g := r.Arrive("ada", wire.Join{}).Game
	g.Done()
	r.AwaitNoContainers()
	require.Zero(t, r.Count(`SELECT count(*) FROM game_server_containers WHERE reason <> ''`))
}
