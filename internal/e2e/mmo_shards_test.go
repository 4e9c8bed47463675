package e2e_test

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
	r := newRealm(t, "max_players: 4, soft_cap: 2, min_shards: 1, max_shards: 3", "")
	r.enter("zed", wire.Join{Zone: "field"})
	r.awaitShards("town", 1)
	require.Len(t, r.Games(), 2, "the other zones sleep")

	ada, bob := r.enter("ada", wire.Join{}), r.enter("bob", wire.Join{})
	r.awaitShards("town", 2)
	cy := r.enter("cy", wire.Join{With: "ada"})
	require.Same(t, ada.game, cy.game, "a friend may pass the soft cap")
	cy.leave()
	cy = r.enter("cy", wire.Join{})
	require.Same(t, ada.game, cy.game, "a player returns to their shard")

	for _, s := range []stay{ada, bob, cy} {
		s.leave()
	}
	r.Advance(6 * time.Minute)
	r.awaitShards("town", 1)
}

func TestAShardThatIsNotJoinableGetsNobodyNew(t *testing.T) {
	r := newRealm(t, "max_players: 4, max_shards: 2", "")
	ada := r.enter("ada", wire.Join{})
	ada.game.Silence()
	ada.game.Send(`{"type":"heartbeat","players":[{"player":"ada","visit":1}],"joinable":false}`)
	ada.save("1", "null").Is("saved") // after the heartbeat
	require.NotSame(t, ada.game, r.enter("bob", wire.Join{With: "ada"}).game)
}

func TestACrowdOverTwoReplicasStartsThreeShards(t *testing.T) {
	r := newRealm(t, "max_players: 40, min_shards: 1, max_shards: 10", "")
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
	r := newRealm(t, "max_players: 2", "")
	ada, group := r.enter("ada", wire.Join{}), wire.Join{Players: []string{"bob", "cy"}}
	queued, err := r.Service().Join(t.Context(), "realm", group, 0)
	require.NoError(t, err)
	require.Equal(t, wire.StatusQueued, queued.Status)
	require.Equal(t, 2, r.Join("di", "realm").Position, "the one free seat is not for a latecomer")
	ada.leave()
	seat := r.seatAs(r.Service(), group)
	for _, player := range group.Players {
		require.Equal(t, player, ada.game.Admit(seat.Tickets[player]).Player)
	}
}

func TestADroppedPlayerKeepsTheSeatForSeatHold(t *testing.T) {
	r := newRealm(t, "max_players: 1", "")
	first := r.enter("ada", wire.Join{})
	first.drop()
	require.Equal(t, wire.StatusQueued, r.Join("bob", "realm").Status)
	second := r.enter("ada", wire.Join{})
	first.save("1", "null").Refused(wire.StaleVisit)
	second.drop()
	r.Advance(2 * time.Minute)
	r.enter("bob", wire.Join{})
}

func TestAGameThatIsDoneAtOnceIsBackedOff(t *testing.T) {
	r := newRealm(t, "max_players: 4, min_shards: 1", "always_on: true", worldtest.Play((*worldtest.Game).Idle))
	for failures := 1; failures <= 2; failures++ {
		g := r.NextGame()
		g.Boot()
		g.Done()
		r.Eventually("a back-off", func() bool {
			return r.Count(`SELECT coalesce(max((backoff #>> '{town,failures}')::integer), 0) FROM agenda`) == failures
		})
	}
	r.NextGame()
	require.Equal(t, 1, r.Count(`SELECT (max(created_at) - max(ended_at) >= interval '1 second')::integer FROM game_server_instances`))
}

func TestAnExitAfterDoneIsNoFault(t *testing.T) {
	r := newRealm(t, "max_players: 4", "")
	g := r.enter("ada", wire.Join{}).game
	g.Done()
	awaitNoContainers(t, r.World)
	require.Zero(t, r.Count(`SELECT count(*) FROM game_server_containers WHERE reason <> ''`))
}
