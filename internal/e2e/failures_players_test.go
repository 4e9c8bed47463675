package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestADeadGameHasNoPlayersAndGetsNoTickets(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	g, _ := w.Enter("ada", "home")
	w.Seat("bob", "home")
	w.AwaitPlayers("home", 1)
	g.Kill()
	w.AwaitInstance(g.Assignment.InstanceID, wire.Failed)
	w.AwaitPlayers("home", 0)
	listed, err := client.Collect(w.Player("cy").Proxies(t.Context(), client.ProxyFilter{}), 0)
	require.NoError(t, err)
	require.Len(t, listed, 2)
	require.Zero(t, listed[0].Players+listed[1].Players)
	for _, player := range []string{"bob", "ada"} {
		next, _ := w.Enter(player, "home")
		require.NotSame(t, g, next)
	}
}

func TestAJoinThatMeetsAnIdleStopGetsALiveInstance(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, strings.Replace(worldtest.Plain, "idle: 5m", "idle: 0s", 1), worldtest.Auto())
	id := w.Proxy("home").ID
	for round := range 200 {
		g, ada := w.Enter("ada", "home")
		g.Leave(ada, "").Is("left")
		require.NoError(t, w.Server.Backend.Agenda.Enqueue(t.Context(), id))
		time.Sleep(time.Duration(round%20) * 200 * time.Microsecond) // moves the next join across the stop
	}
	w.AwaitProxy("home", wire.Sleeping)
	t.Logf("%d collections", len(w.History("home")))
	require.Zero(t, w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`))
}

func TestAGlanceWakesNothing(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 4", "password: swordfish"))
	ada := w.Player("ada")
	_, err := client.Collect(ada.Proxies(t.Context(), client.ProxyFilter{}), 0)
	require.NoError(t, err)
	_, err = ada.Proxy(t.Context(), "home")
	require.NoError(t, err)
	for code, join := range map[wire.Code]wire.Join{
		wire.PasswordRequired: {}, wire.WrongPassword: {Password: "trout"},
		wire.Invalid: {Password: "swordfish", Zone: "moon"}, wire.VersionMismatch: {Password: "swordfish", Version: "old"},
	} {
		_, err = ada.Join(t.Context(), "home", join, 0)
		require.Equal(t, code, client.CodeOf(err))
	}
	require.NoError(t, w.Server.Backend.Agenda.Enqueue(t.Context(), w.Proxy("home").ID))
	w.Settle()
	require.Empty(t, w.History("home"))
}

func TestACrowdOverSeveralReplicasStartsOneCollection(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 40, max_shards: 10", ""), worldtest.Auto())
	replicas := []*worldtest.Replica{w.Replica, w.AddReplica(), w.AddReplica()}
	seats, errs := make([]wire.Joined, 100), make([]error, 100)
	var crowd sync.WaitGroup
	for n := range seats {
		c := replicas[n%3].Player(fmt.Sprint("p", n))
		crowd.Go(func() { seats[n], errs[n] = c.Join(t.Context(), "home", wire.Join{}, worldtest.Timeout) })
	}
	crowd.Wait()
	for n, seat := range seats {
		require.NoError(t, errs[n])
		require.Equal(t, wire.StatusReady, seat.Status)
		w.Game(seat.InstanceID).Admit(seat.Ticket)
	}
	require.Len(t, w.History("home"), 1)
	require.Len(t, w.Games(), 3)
	w.AwaitPlayers("home", 100)
}

func TestASeatThatNobodyTakesIsFreed(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""), worldtest.Auto())
	seat := w.Seat("ada", "home")
	w.AwaitReason("bob", "home", wire.ReasonFull)
	w.Advance(2 * time.Minute)
	w.Game(seat.InstanceID).TryAdmit(seat.Ticket).Refused(wire.BadTicket)
	require.Equal(t, seat.InstanceID, w.Seat("bob", "home").InstanceID)

	w.Advance(2 * time.Minute)
	w.Advance(5 * time.Minute)
	w.AwaitProxy("home", wire.Sleeping)
	w.AwaitNoContainers()
}

func TestAJoinThatGetsNoSeatLeavesTheOldOne(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""), worldtest.Auto())
	w.Enter("bob", "other")
	seat := w.Seat("ada", "home")
	require.Equal(t, wire.StatusQueued, w.Join("ada", "other").Status)
	_, err := w.Service().Join(t.Context(), "home", wire.Join{Players: []string{"ada", "cy"}}, 0)
	require.Equal(t, wire.PartyTooLarge, client.CodeOf(err))
	require.Equal(t, seat.Ticket, w.Join("ada", "home").Ticket)
	w.Game(seat.InstanceID).Admit(seat.Ticket)
	w.AwaitPlayers("home", 1)
	w.AwaitPlayers("other", 1)
}

func TestAPartyThatDoesNotFitKeepsItsSeats(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 2", ""), worldtest.Auto())
	w.Enter("eve", "home")
	g, ada := w.Enter("ada", "other")
	bob := w.Seat("bob", "other")
	w.FormParty("ada", "bob")
	require.Equal(t, wire.StatusQueued, w.TryJoin("ada", "home", wire.Join{Party: true}), "one seat is free, and they are two")
	require.NoError(t, w.Player("ada").GiveUp(t.Context(), "home"))
	_, err := w.Service().Join(t.Context(), "home", wire.Join{Players: []string{"ada", "bob", "cy"}}, 0)
	require.Equal(t, wire.PartyTooLarge, client.CodeOf(err))

	w.AwaitPlayers("home", 1)
	w.AwaitPlayers("other", 1)
	w.Enter("di", "home")
	g.Admit(bob.Ticket)
	g.Leave(ada, "").Is("left")
}

func TestALateGoodbyeLeavesTheNewVisitAlone(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""))
	g, seat := w.Wake("ada", "home")
	old := g.Admit(seat.Ticket)
	_, current := w.Enter("ada", "home")
	require.Equal(t, old.Visit, g.Expect("evict").Visit)
	g.Ask(`{"type":"save","scope":"player","key":"ada","visit":2,"data":"new"}`).Is("saved")

	g.Leave(old, `"old"`).Refused(wire.StaleVisit)
	require.Equal(t, wire.StatusQueued, w.Join("bob", "home").Status)
	require.Equal(t, `"new"`, string(g.Load("player", "ada").Data))
	g.Leave(current, `"last"`).Is("left")
}

func TestARosterOlderThanAnAdmissionFreesNoSeat(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""))
	g, seat := w.Wake("ada", "home")
	ada := g.Admit(seat.Ticket)
	g.Send(`{"type":"heartbeat","players":[]}`)
	g.Ask(`{"type":"save","scope":"player","key":"ada","visit":1,"data":1}`).Is("saved")
	require.Equal(t, wire.StatusQueued, w.Join("bob", "home").Status)

	// A roster that still leaves the player out later on is believed.
	g.Forget(ada.Player, ada.Visit)
	w.Advance(time.Minute)
	g.Send(`{"type":"heartbeat","players":[]}`)
	w.Enter("bob", "home")
}

func TestQuickPlayTakesAWorldThatFellAsleepFull(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""))
	w.Settle()
	_, err := w.DB.Exec(t.Context(), "INSERT INTO occupancy SELECT id, 1 FROM game_server_proxies") // counts lag by a moment
	require.NoError(t, err)
	answer := w.Do("POST", "/v1/quickplay", w.Token(auth.Player, "ada"), wire.QuickPlay{Profile: "plain"})
	require.Equal(t, 202, answer.Status, string(answer.Body))
}

func TestGamesAndPlayersAreGivenDurations(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	w.Advance(10 * time.Minute) // so the manager's clock is not theirs
	g, seat := w.Wake("ada", "home")
	require.InDelta(t, 120, seat.ExpiresIn, 30)
	told := [][]byte{
		w.Do("POST", "/v1/proxies/home/join", w.Token(auth.Player, "ada"), nil).Body,
		g.Ask(`{"type":"hello"}`).Is("start").Raw, g.TryAdmit(seat.Ticket).Is("admitted").Raw,
	}
	w.Archive("home")
	var drain wire.Drain
	message := g.Expect("drain")
	message.Into(&drain)
	require.InDelta(t, 600, drain.Seconds, 30)
	for _, text := range append(told, message.Raw) {
		require.NotRegexp(t, `\d\dT\d\d:\d\d|":\d{10}`, string(text), "it holds a time")
	}
}
