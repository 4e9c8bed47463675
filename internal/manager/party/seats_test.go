package party_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const partyWorlds = `
builds:
  - {name: game, command: [game], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}
profiles:
  - name: realm
    build: game
    idle: 5m
    seat_hold: 2m
    start_timeout: 3m
    zones:
      - {name: town, max_players: 3, max_shards: 1}
      - {name: keep, max_players: 3, open: false}
      - {name: crypt, kind: dungeon, max_players: 3, open: true}
proxies:
  - {code: home, name: Home, profile: realm}
  - {code: locked, name: Locked, profile: realm, password: swordfish}
`

func partySeat(t *testing.T, w *worldtest.World, player, proxy string, join wire.Join) wire.Joined {
	t.Helper()
	seat, err := w.Player(player).Join(t.Context(), proxy, join, worldtest.Timeout)
	require.NoError(t, err)
	require.Equal(t, wire.StatusReady, seat.Status)
	return seat
}

func TestAPartyIsSeatedAllOrNoneEachWithTheirOwnTicket(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, partyWorlds, worldtest.Auto())
	g, eve := w.Enter("eve", "home")
	w.FormParty("ada", "bob", "cy")
	bob := partyEvents(t, w, "bob")
	together := wire.Join{Party: true, Character: "mage"}
	require.Equal(t, wire.StatusQueued, w.TryJoin("ada", "home", together))
	require.Equal(t, wire.StatusQueued, w.Join("cy", "home").Status)

	g.Leave(eve, "").Is("left")
	lead := partySeat(t, w, "ada", "home", together)
	require.Empty(t, lead.Tickets)
	for player, seat := range map[string]wire.Joined{"ada": lead, "bob": bob(wire.EventTicket).Joined, "cy": w.Join("cy", "home")} {
		require.Empty(t, seat.Tickets)
		admitted := g.Admit(seat.Ticket)
		require.Equal(t, player, admitted.Player)
		require.Equal(t, player == "ada", admitted.Character == "mage")
	}
}

func TestARefusedPartyJoinWakesNothing(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, partyWorlds, worldtest.Auto())
	w.FormParty("ada", "bob", "cy", "di")
	for player, code := range map[string]wire.Code{"ada": wire.PartyTooLarge, "bob": wire.Forbidden, "eve": wire.Invalid} {
		require.EqualValues(t, code, w.TryJoin(player, "home", wire.Join{Party: true}))
	}
	_, err := w.Service().Join(t.Context(), "home", wire.Join{Party: true, Players: []string{"ada"}}, 0)
	require.ErrorContains(t, err, "together with players")
	w.Settle()
	require.Empty(t, w.History("home"))
}

func TestAPartysDungeonIsItsOwn(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, partyWorlds, worldtest.Auto())
	p := w.FormParty("ada", "bob")
	lead := partySeat(t, w, "ada", "home", wire.Join{Party: true, Zone: "crypt"})
	g := w.Game(lead.InstanceID)
	g.Admit(lead.Ticket)
	g.Leave(g.Admit(w.Join("bob", "home").Ticket), "").Is("left")
	g.Admit(partySeat(t, w, "bob", "home", wire.Join{Zone: "crypt"}).Ticket)

	require.EqualValues(t, wire.Forbidden, w.TryJoin("eve", "home", wire.Join{With: "ada"}))
	require.NotEqual(t, lead.InstanceID, partySeat(t, w, "eve", "home", wire.Join{Zone: "crypt"}).InstanceID)

	_, err := w.Player("cy").Party().Join(t.Context(), p.Code)
	require.NoError(t, err)
	g.Admit(partySeat(t, w, "cy", "home", wire.Join{With: "ada"}).Ticket)
}

func TestOnlyAPartyMemberFollowsIntoAClosedZone(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, partyWorlds, worldtest.Auto())
	w.FormParty("ada", "bob")
	seat, err := w.Service().Join(t.Context(), "home", wire.Join{Players: []string{"ada"}, Zone: "keep"}, worldtest.Timeout)
	require.NoError(t, err)
	require.EqualValues(t, wire.ZoneNotOpen, w.TryJoin("eve", "home", wire.Join{With: "ada"}))
	require.Equal(t, seat.InstanceID, partySeat(t, w, "bob", "home", wire.Join{With: "ada"}).InstanceID)
}

func TestWhoeverGoesWhileThePartyWaitsStaysOutOfItsDungeon(t *testing.T) {
	t.Parallel()
	booting := make(chan struct{})
	w := worldtest.New(t, partyWorlds, worldtest.Play(func(g *worldtest.Game) error {
		select {
		case <-booting:
		case <-t.Context().Done():
			return nil
		}
		return g.Auto()
	}))
	w.FormParty("ada", "bob", "cy")
	cy, ada, seats := partyEvents(t, w, "cy"), w.Player("ada"), make(chan wire.Joined, 1)
	join := wire.Join{Party: true, Zone: "crypt"}
	go func() {
		seat, _ := ada.Seat(t.Context(), "home", join, nil)
		seats <- seat
	}()
	cy(wire.EventQueue)
	w.Settle()
	require.NoError(t, ada.Party().Kick(t.Context(), "cy"))
	cy(wire.EventUnqueued)
	close(booting)

	lead := <-seats
	require.Equal(t, wire.StatusReady, lead.Status)
	require.Equal(t, lead.InstanceID, w.Join("bob", "home").InstanceID)
	require.EqualValues(t, wire.Forbidden, w.TryJoin("cy", "home", wire.Join{With: "ada"}))
	require.NotEqual(t, lead.InstanceID, partySeat(t, w, "cy", "home", wire.Join{Zone: "crypt"}).InstanceID)
}

func TestAPartyMemberFetchesTheirTicketWithoutThePassword(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, partyWorlds, worldtest.Auto())
	w.FormParty("ada", "bob", "cy")
	require.EqualValues(t, wire.PasswordRequired, w.TryJoin("bob", "locked", wire.Join{}))
	require.EqualValues(t, wire.PasswordRequired, w.TryJoin("ada", "locked", wire.Join{Party: true}))
	_, err := w.Player("ada").Join(t.Context(), "locked", wire.Join{Party: true, Password: "swordfish"}, 0)
	require.NoError(t, err)
	bob := partySeat(t, w, "bob", "locked", wire.Join{})
	require.Equal(t, "bob", w.Game(bob.InstanceID).Admit(bob.Ticket).Player)

	cy := w.Join("cy", "locked")
	require.NoError(t, w.Player("cy").Party().Leave(t.Context()))
	w.Game(cy.InstanceID).TryAdmit(cy.Ticket).Refused(wire.BadTicket)
	for _, player := range []string{"ada", "bob", "cy", "eve"} {
		require.EqualValues(t, wire.PasswordRequired, w.TryJoin(player, "locked", wire.Join{}), player)
	}
}

func TestAPlainJoinReadsNoParty(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	w.FormParty("ada", "bob")
	_, err := w.DB.Exec(t.Context(), `DROP TABLE party_members`)
	require.NoError(t, err)
	w.Enter("ada", "home")
}
