package party_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

// partyInDungeon has ada and bob, in a party that ada leads, enter its dungeon.
func partyInDungeon(t *testing.T) (w *worldtest.World, bob worldtest.Visit) {
	t.Parallel()
	w = worldtest.New(t, partyWorlds, worldtest.Auto(), worldtest.Redis(stores.RealRedis(t)))
	w.FormParty("ada", "bob")
	lead := partySeat(t, w, "ada", "home", wire.Join{Party: true, Zone: "crypt"})
	g := w.Game(lead.InstanceID)
	g.Admit(lead.Ticket)
	return w, worldtest.Visit{Admitted: g.Admit(w.Join("bob", "home").Ticket), Game: g}
}

func TestSomebodyKickedFromAPartyCannotReturnToItsDungeon(t *testing.T) {
	for name, before := range map[string]func(*testing.T, *worldtest.World, worldtest.Visit){
		"while inside": func(*testing.T, *worldtest.World, worldtest.Visit) {},
		"after a drop": func(_ *testing.T, _ *worldtest.World, bob worldtest.Visit) { bob.Drop() },
		"after leaving the party": func(t *testing.T, w *worldtest.World, bob worldtest.Visit) {
			bob.Leave()
			require.NoError(t, w.Player("bob").Party().Leave(t.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, bob := partyInDungeon(t)
			before(t, w, bob)
			require.NoError(t, w.Player("ada").Party().Kick(t.Context(), "bob"))
			require.EqualValues(t, wire.Forbidden, w.TryJoin("bob", "home", wire.Join{With: "ada"}))
			for _, join := range []wire.Join{{}, {Zone: "crypt"}} {
				require.NotEqual(t, bob.Instance(), partySeat(t, w, "bob", "home", join).InstanceID)
			}

			_, err := w.Player("bob").Party().Join(t.Context(), partyOf(t, w, "ada").Code)
			require.NoError(t, err)
			bob.Game.Admit(partySeat(t, w, "bob", "home", wire.Join{With: "ada"}).Ticket)
		})
	}
}

func TestAKickFromAPartyOutlastsRedis(t *testing.T) {
	w, bob := partyInDungeon(t)
	require.NoError(t, w.Player("ada").Party().Kick(t.Context(), "bob"))
	w.LoseKeys("home", func(all []string) []string { return all })
	partySeat(t, w, "ada", "home", wire.Join{Zone: "crypt"}) // so Redis has been refilled, with bob on the roster

	bob.Game.TryAdmit(partySeat(t, w, "bob", "home", wire.Join{Zone: "crypt"}).Ticket).Refused(wire.BadTicket)
	require.NotEqual(t, bob.Instance(), partySeat(t, w, "bob", "home", wire.Join{Zone: "crypt"}).InstanceID)
}

func TestAPartyReplacesALeaderWhoHasGone(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, partyWorlds, worldtest.Auto())
	w.FormParty("ada", "bob", "cy")
	promote := func(by, member string) wire.Code {
		_, err := w.Player(by).Party().Promote(t.Context(), member)
		return client.CodeOf(err)
	}
	require.Equal(t, wire.NotFound, promote("ada", "eve"))
	require.Equal(t, wire.Forbidden, promote("cy", "cy"))
	w.Advance(6 * time.Minute)
	partyOf(t, w, "ada")
	require.Equal(t, wire.Forbidden, promote("cy", "cy"), "she has just read the party")

	g, ada := w.Enter("ada", "home")
	w.Advance(6 * time.Minute)
	require.Equal(t, wire.Forbidden, promote("cy", "cy"), "she is in a game")
	g.Leave(ada, "").Is("left")
	require.Equal(t, wire.Forbidden, promote("cy", "cy"), "she has only just left it")
	w.Advance(6 * time.Minute)
	require.Empty(t, promote("cy", "cy"))
	require.Empty(t, promote("cy", "cy"), "a repeat")
	require.Equal(t, []string{"cy", "ada", "bob"}, partyOf(t, w, "bob").Members)

	require.Equal(t, wire.Forbidden, promote("bob", "bob"))
	bob := partyEvents(t, w, "bob")
	require.Empty(t, promote("cy", "bob"), "a leader may hand over at any time")
	require.Equal(t, "bob", bob(wire.EventParty).Party.Leader)
	require.NoError(t, w.Player("bob").Party().Kick(t.Context(), "ada"))
}
