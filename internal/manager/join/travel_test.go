package join_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestTravelCarriesDataAndResumesPerCharacter(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "password: swordfish")
	mage := wire.Join{Password: "swordfish", Character: "mage"}
	town := r.Arrive("ada", mage)
	require.Equal(t, "Town", town.Game.Assignment.Map)
	town.Game.Send(`{"type":"save","scope":"player","key":"ada","visit":1,"data":{"gold":1},"position":[1]}`)

	cave := r.Travel(town, "cave", "[9007199254740993]")
	require.Equal(t, []string{"mage", `{"gold":1}`, "[9007199254740993]"}, []string{cave.Character, string(cave.Data), string(cave.Position)})
	require.JSONEq(t, `{"gold":1}`, string(cave.Game.Load("player", "ada").Data))
	town.Save(`{"gold":99}`, "null").Refused(wire.StaleVisit)
	cave.Leave() // before any save there

	thief := r.Arrive("ada", wire.Join{Password: "swordfish", Character: "thief"})
	require.Equal(t, []string{"Town", "null"}, []string{thief.Game.Assignment.Map, string(thief.Data)})
	thief.Leave()
	r.Archive("realm")
	r.AwaitProxy("realm", wire.Sleeping)

	back := r.Arrive("ada", mage)
	require.Equal(t, []string{"Cave", `{"gold":1}`, "[9007199254740993]"}, []string{back.Game.Assignment.Map, string(back.Data), string(back.Position)})
	require.Equal(t, "[1]", string(r.Travel(back, "town", "null").Position))
}

func TestTravelIsSafeToRepeatAndGivesUpInTime(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	ada, bob := r.Arrive("ada", wire.Join{}), r.Arrive("bob", wire.Join{})
	ada.Game.Ask(`{"type":"travel","players":["ada"],"zone":"cave","wait":0}`).Refused(wire.ReasonStarting)
	cave, first := r.Tickets(ada.Game, `"players":["ada"],"zone":"cave"`)
	_, second := r.Tickets(ada.Game, `"players":["ada"],"zone":"cave"`)
	require.Equal(t, first.Tickets, second.Tickets)

	bob.Game.Ask(`{"type":"travel","players":["bob"],"zone":"cave","wait":0.05}`).Refused(wire.ReasonFull)
	require.Equal(t, "none", r.Standing("bob"))
	bob.Save("1", "null").Is("saved")

	bob.Game.Send(`{"type":"travel","id":1,"players":["bob"],"zone":"cave"}`)
	r.Eventually("bob to queue", func() bool { return r.Standing("bob") == wire.StatusQueued })
	bob.Leave()
	bob.Game.Expect("error").Refused(wire.StaleVisit)
	require.Equal(t, "none", r.Standing("bob"))
	cave.Admit(first.Tickets["ada"])
}

func TestATravelKeepsItsPlaceOverADroppedLink(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	ada := r.Travel(r.Arrive("ada", wire.Join{}), "cave", "null")
	bob, cy := r.Arrive("bob", wire.Join{}), r.Arrive("cy", wire.Join{})
	for _, player := range []string{"bob", "cy"} {
		bob.Game.Send(fmt.Sprintf(`{"type":"travel","id":1,"players":[%q],"zone":"cave"}`, player))
		r.Eventually(player+" to queue", func() bool { return r.Standing(player) == wire.StatusQueued })
	}
	old := bob.Game.Link()
	old.Drop()
	r.Eventually("a new link", func() bool { return bob.Game.Link() != old })
	bob.Game.Expect("start")
	ada.Leave()
	cy.Game.Ask(`{"type":"travel","players":["cy"],"zone":"cave","wait":0}`).Refused(wire.ReasonFull)
	r.Tickets(bob.Game, `"players":["bob"],"zone":"cave","wait":0`)
}

func TestABadTravelChangesNothing(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	ada := r.Arrive("ada", wire.Join{})
	r.Arrive("bob", wire.Join{})
	ada.Save("1", "null").Is("saved")
	for fields, code := range map[string]wire.Code{
		`"players":["ada"],"zone":"moon"`:                                                  wire.Invalid,
		`"players":["ada"]`:                                                                wire.Invalid,
		`"players":[],"zone":"field"`:                                                      wire.Invalid,
		`"players":"ada","zone":"field"`:                                                   wire.Invalid,
		`"players":["ada","ada"],"zone":"field"`:                                           wire.Invalid,
		`"players":["a\u0000"],"zone":"field"`:                                             wire.Invalid,
		`"players":["ada"],"zone":"field","wait":-1`:                                       wire.Invalid,
		`"players":["ada"],"zone":"field","wait":1e9`:                                      wire.Invalid,
		`"players":["ada","bob"],"zone":"cave"`:                                            wire.PartyTooLarge,
		`"players":["ada","cy"],"zone":"field"`:                                            wire.StaleVisit,
		`"players":["ada"],"zone":"field","position":"` + strings.Repeat("x", 1<<20) + `"`: wire.TooLarge,
	} {
		ada.Game.Ask(`{"type":"travel",` + fields + `}`).Refused(code)
	}
	require.Equal(t, wire.ZoneNotOpen, r.Refusal("cy", wire.Join{Zone: "cave"}))
	r.Settle()
	require.Len(t, r.Games(), 1)
	require.Equal(t, "none", r.Standing("ada"))
	require.Equal(t, "1", string(ada.Game.Load("player", "ada").Data))
	ada.Save("2", "null").Is("saved")
}

func TestTwoPlayersSwapInstancesAtOnce(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 2", "max_players: 2")
	ada, bob := r.Arrive("ada", wire.Join{}), r.Arrive("bob", wire.Join{Zone: "field"})
	require.Equal(t, wire.ReasonFull, r.Join("cy", "realm").Reason) // a newcomer at the cap holds no traveller up
	ada.Save(`"sword"`, "null").Is("saved")
	bob.Save(`"shield"`, "null").Is("saved")
	_, out := r.Tickets(ada.Game, `"players":["ada"],"zone":"field"`)
	_, in := r.Tickets(bob.Game, `"players":["bob"],"zone":"town"`)
	bob.Game.Send(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: out.Tickets["ada"]})
	ada.Game.Send(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: in.Tickets["bob"]})
	require.Equal(t, `"sword"`, string(bob.Game.Expect("admitted").Data))
	require.Equal(t, `"shield"`, string(ada.Game.Expect("admitted").Data))
	require.Equal(t, "travel", ada.Game.Expect("evict").Reason)
	ada.Save(`"two swords"`, "null").Refused(wire.StaleVisit)
	require.Equal(t, wire.StatusQueued, r.Standing("cy"))
}

func TestASecondSignInEvictsAndGetsTheLastSave(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "", worldtest.Play((*worldtest.Game).Idle))
	town, seat := r.Wake("ada", "realm")
	first := worldtest.Visit{Admitted: town.Admit(seat.Ticket), Game: town}
	first.Save(`["sword"]`, "null").Is("saved")
	require.Empty(t, r.Refusal("ada", wire.Join{Zone: "field"}))
	field := r.NextGame()
	field.Boot()

	field.Send(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: r.SeatAs(r.Player("ada"), wire.Join{Zone: "field"}).Ticket})
	require.Equal(t, "signed_in_elsewhere", town.Expect("evict").Reason)
	want := `[]`
	if town.Leave(first.Admitted, want).Type != "left" { // a loaded machine can miss the moment, and then is fenced
		want = `["sword"]`
	}
	require.Equal(t, want, string(field.Expect("admitted").Data))
	first.Save(`["sword","sword"]`, "null").Refused(wire.StaleVisit)
	require.Equal(t, want, string(field.Load("player", "ada").Data))
}

func TestADungeonIsPrivateAndEndsWhenEmpty(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	ada, bob := r.Arrive("ada", wire.Join{}), r.Arrive("bob", wire.Join{})
	ada.Save("1", "[5]").Is("saved")
	crypt, tickets := r.Tickets(ada.Game, `"players":["ada","bob"],"zone":"crypt"`)
	ada.Leave()
	bob.Leave()
	ada, bob = worldtest.Visit{Admitted: crypt.Admit(tickets.Tickets["ada"]), Game: crypt}, worldtest.Visit{Admitted: crypt.Admit(tickets.Tickets["bob"]), Game: crypt}

	require.Equal(t, wire.Forbidden, r.Refusal("cy", wire.Join{With: "ada"}))
	cy := r.Arrive("cy", wire.Join{Zone: "crypt"})
	require.NotSame(t, crypt, cy.Game)

	bob.Drop()
	bob = r.Arrive("bob", wire.Join{})
	require.Same(t, crypt, bob.Game)
	bob.Leave()
	bob = r.Arrive("bob", wire.Join{Zone: "crypt"})
	require.Same(t, crypt, bob.Game)

	cy.Leave()
	r.Advance(3 * time.Second)
	r.AwaitInstance(cy.Instance(), wire.Stopped)

	ada.Save("2", "[6]").Is("saved")
	ada.Drop()
	crypt.Done()
	r.AwaitInstance(ada.Instance(), wire.Stopped)
	r.Settle()
	back := r.Arrive("ada", wire.Join{})
	require.Equal(t, []string{"Town", "2", "[5]"}, []string{back.Game.Assignment.Map, string(back.Data), string(back.Position)})
	require.NotSame(t, crypt, r.Travel(back, "crypt", "null").Game)
}

func TestShardsHearOfEachOthersSaves(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 1, max_shards: 2", "")
	one, two, field := r.Arrive("ada", wire.Join{}).Game, r.Arrive("bob", wire.Join{}).Game, r.Arrive("cy", wire.Join{Zone: "field"}).Game
	one.Save("zone", "town", 0, "1").Is("saved")
	require.Contains(t, string(two.Expect("changed").Raw), `"scope":"zone"`)
	one.Save("world", "boss", 0, "1").Is("saved")
	for _, g := range []*worldtest.Game{two, field} {
		require.JSONEq(t, `{"type":"changed","scope":"world","key":"boss","revision":1}`, string(g.Expect("changed").Raw))
	}
	two.Save("world", "boss", 0, "2").Refused(wire.Conflict)
	require.False(t, one.Link().Has("changed"))
}

func TestATravelThatGivesUpDoesNotEndThePlayersOwnJoin(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	ada := r.Travel(r.Arrive("ada", wire.Join{}), "crypt", "null")
	var inside []worldtest.Visit
	for _, player := range []string{"a", "b", "c", "d"} {
		inside = append(inside, r.Arrive(player, wire.Join{}))
	}
	seated := make(chan error, 1)
	go func() {
		_, err := r.Player("ada").Seat(t.Context(), "realm", wire.Join{Zone: "town"}, nil)
		seated <- err
	}()
	r.Eventually("ada to queue", func() bool { return r.Standing("ada") == wire.StatusQueued })
	ada.Game.Ask(`{"type":"travel","players":["ada"],"zone":"town","wait":0.05}`).Refused(wire.ReasonFull)
	inside[0].Leave()
	require.NoError(t, <-seated)
}

func TestAWorldThatEndsForgetsItsTravellers(t *testing.T) {
	r := worldtest.NewRealm(t, "max_players: 4", "")
	r.Travel(r.Arrive("ada", wire.Join{}), "cave", "null")
	bob := r.Arrive("bob", wire.Join{})
	bob.Game.Send(`{"type":"travel","id":1,"players":["bob"],"zone":"cave"}`)
	r.Eventually("bob to queue", func() bool { return r.Standing("bob") == wire.StatusQueued })
	require.NoError(t, r.Admin().EndProxy(t.Context(), "realm"))
	r.Eventually("the loop to be done with it", func() bool { return r.Count("SELECT count(*) FROM agenda") == 0 })
	require.Equal(t, "none", r.Standing("bob"))
}
