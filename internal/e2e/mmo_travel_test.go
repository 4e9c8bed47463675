package e2e_test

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
	r := newRealm(t, "max_players: 4", "password: swordfish")
	mage := wire.Join{Password: "swordfish", Character: "mage"}
	town := r.enter("ada", mage)
	require.Equal(t, "Town", town.game.Assignment.Map)
	town.game.Send(`{"type":"save","scope":"player","key":"ada","visit":1,"data":{"gold":1},"position":[1]}`)

	cave := r.travel(town, "cave", "[9007199254740993]")
	require.Equal(t, []string{"mage", `{"gold":1}`, "[9007199254740993]"}, []string{cave.Character, string(cave.Data), string(cave.Position)})
	require.JSONEq(t, `{"gold":1}`, string(cave.game.Load("player", "ada").Data))
	town.save(`{"gold":99}`, "null").Refused(wire.StaleVisit)
	cave.leave() // before any save there

	thief := r.enter("ada", wire.Join{Password: "swordfish", Character: "thief"})
	require.Equal(t, []string{"Town", "null"}, []string{thief.game.Assignment.Map, string(thief.Data)})
	thief.leave()
	archive(t, r.World, "realm")
	r.AwaitProxy("realm", wire.Sleeping)

	back := r.enter("ada", mage)
	require.Equal(t, []string{"Cave", `{"gold":1}`, "[9007199254740993]"}, []string{back.game.Assignment.Map, string(back.Data), string(back.Position)})
	require.Equal(t, "[1]", string(r.travel(back, "town", "null").Position))
}

func TestTravelIsSafeToRepeatAndGivesUpInTime(t *testing.T) {
	r := newRealm(t, "max_players: 4", "")
	ada, bob := r.enter("ada", wire.Join{}), r.enter("bob", wire.Join{})
	ada.game.Ask(`{"type":"travel","players":["ada"],"zone":"cave","wait":0}`).Refused(wire.ReasonStarting)
	cave, first := r.tickets(ada.game, `"players":["ada"],"zone":"cave"`)
	_, second := r.tickets(ada.game, `"players":["ada"],"zone":"cave"`)
	require.Equal(t, first.Tickets, second.Tickets)

	bob.game.Ask(`{"type":"travel","players":["bob"],"zone":"cave","wait":0.05}`).Refused(wire.ReasonFull)
	require.Equal(t, "none", r.standing("bob"))
	bob.save("1", "null").Is("saved")

	bob.game.Send(`{"type":"travel","id":1,"players":["bob"],"zone":"cave"}`)
	r.Eventually("bob to queue", func() bool { return r.standing("bob") == wire.StatusQueued })
	bob.leave()
	bob.game.Expect("error").Refused(wire.StaleVisit)
	require.Equal(t, "none", r.standing("bob"))
	cave.Admit(first.Tickets["ada"])
}

func TestATravelKeepsItsPlaceOverADroppedLink(t *testing.T) {
	r := newRealm(t, "max_players: 4", "")
	ada := r.travel(r.enter("ada", wire.Join{}), "cave", "null")
	bob, cy := r.enter("bob", wire.Join{}), r.enter("cy", wire.Join{})
	for _, player := range []string{"bob", "cy"} {
		bob.game.Send(fmt.Sprintf(`{"type":"travel","id":1,"players":[%q],"zone":"cave"}`, player))
		r.Eventually(player+" to queue", func() bool { return r.standing(player) == wire.StatusQueued })
	}
	old := bob.game.Link()
	old.Drop()
	r.Eventually("a new link", func() bool { return bob.game.Link() != old })
	bob.game.Expect("start")
	ada.leave()
	cy.game.Ask(`{"type":"travel","players":["cy"],"zone":"cave","wait":0}`).Refused(wire.ReasonFull)
	r.tickets(bob.game, `"players":["bob"],"zone":"cave","wait":0`)
}

func TestABadTravelChangesNothing(t *testing.T) {
	r := newRealm(t, "max_players: 4", "")
	ada := r.enter("ada", wire.Join{})
	r.enter("bob", wire.Join{})
	ada.save("1", "null").Is("saved")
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
		ada.game.Ask(`{"type":"travel",` + fields + `}`).Refused(code)
	}
	require.Equal(t, wire.ZoneNotOpen, r.refusal("cy", wire.Join{Zone: "cave"}))
	r.Settle()
	require.Len(t, r.Games(), 1)
	require.Equal(t, "none", r.standing("ada"))
	require.Equal(t, "1", string(ada.game.Load("player", "ada").Data))
	ada.save("2", "null").Is("saved")
}

func TestTwoPlayersSwapInstancesAtOnce(t *testing.T) {
	r := newRealm(t, "max_players: 2", "max_players: 2")
	ada, bob := r.enter("ada", wire.Join{}), r.enter("bob", wire.Join{Zone: "field"})
	require.Equal(t, wire.ReasonFull, r.Join("cy", "realm").Reason) // a newcomer at the cap holds no traveller up
	ada.save(`"sword"`, "null").Is("saved")
	bob.save(`"shield"`, "null").Is("saved")
	_, out := r.tickets(ada.game, `"players":["ada"],"zone":"field"`)
	_, in := r.tickets(bob.game, `"players":["bob"],"zone":"town"`)
	bob.game.Send(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: out.Tickets["ada"]})
	ada.game.Send(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: in.Tickets["bob"]})
	require.Equal(t, `"sword"`, string(bob.game.Expect("admitted").Data))
	require.Equal(t, `"shield"`, string(ada.game.Expect("admitted").Data))
	require.Equal(t, "travel", ada.game.Expect("evict").Reason)
	ada.save(`"two swords"`, "null").Refused(wire.StaleVisit)
	require.Equal(t, wire.StatusQueued, r.standing("cy"))
}

func TestASecondSignInEvictsAndGetsTheLastSave(t *testing.T) {
	r := newRealm(t, "max_players: 4", "", worldtest.Play((*worldtest.Game).Idle))
	town, seat := r.Wake("ada", "realm")
	first := stay{town.Admit(seat.Ticket), town}
	first.save(`["sword"]`, "null").Is("saved")
	require.Empty(t, r.refusal("ada", wire.Join{Zone: "field"}))
	field := r.NextGame()
	field.Boot()

	field.Send(wire.Admit{Header: wire.Header{Type: "admit"}, Ticket: r.seatAs(r.Player("ada"), wire.Join{Zone: "field"}).Ticket})
	require.Equal(t, "signed_in_elsewhere", town.Expect("evict").Reason)
	want := `[]`
	if town.Leave(first.Admitted, want).Type != "left" { // a loaded machine can miss the moment, and then is fenced
		want = `["sword"]`
	}
	require.Equal(t, want, string(field.Expect("admitted").Data))
	first.save(`["sword","sword"]`, "null").Refused(wire.StaleVisit)
	require.Equal(t, want, string(field.Load("player", "ada").Data))
}

func TestADungeonIsPrivateAndEndsWhenEmpty(t *testing.T) {
	r := newRealm(t, "max_players: 4", "")
	ada, bob := r.enter("ada", wire.Join{}), r.enter("bob", wire.Join{})
	ada.save("1", "[5]").Is("saved")
	crypt, tickets := r.tickets(ada.game, `"players":["ada","bob"],"zone":"crypt"`)
	ada.leave()
	bob.leave()
	ada, bob = stay{crypt.Admit(tickets.Tickets["ada"]), crypt}, stay{crypt.Admit(tickets.Tickets["bob"]), crypt}

	require.Equal(t, wire.Forbidden, r.refusal("cy", wire.Join{With: "ada"}))
	cy := r.enter("cy", wire.Join{Zone: "crypt"})
	require.NotSame(t, crypt, cy.game)

	bob.drop()
	bob = r.enter("bob", wire.Join{})
	require.Same(t, crypt, bob.game)
	bob.leave()
	bob = r.enter("bob", wire.Join{Zone: "crypt"})
	require.Same(t, crypt, bob.game)

	cy.leave()
	r.Advance(3 * time.Second)
	r.AwaitInstance(cy.instance(), wire.Stopped)

	ada.save("2", "[6]").Is("saved")
	ada.drop()
	crypt.Done()
	r.AwaitInstance(ada.instance(), wire.Stopped)
	r.Settle()
	back := r.enter("ada", wire.Join{})
	require.Equal(t, []string{"Town", "2", "[5]"}, []string{back.game.Assignment.Map, string(back.Data), string(back.Position)})
	require.NotSame(t, crypt, r.travel(back, "crypt", "null").game)
}

func TestShardsHearOfEachOthersSaves(t *testing.T) {
	r := newRealm(t, "max_players: 1, max_shards: 2", "")
	one, two, field := r.enter("ada", wire.Join{}).game, r.enter("bob", wire.Join{}).game, r.enter("cy", wire.Join{Zone: "field"}).game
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
	r := newRealm(t, "max_players: 4", "")
	ada := r.travel(r.enter("ada", wire.Join{}), "crypt", "null")
	var inside []stay
	for _, player := range []string{"a", "b", "c", "d"} {
		inside = append(inside, r.enter(player, wire.Join{}))
	}
	seated := make(chan error, 1)
	go func() {
		_, err := r.Player("ada").Seat(t.Context(), "realm", wire.Join{Zone: "town"}, nil)
		seated <- err
	}()
	r.Eventually("ada to queue", func() bool { return r.standing("ada") == wire.StatusQueued })
	ada.game.Ask(`{"type":"travel","players":["ada"],"zone":"town","wait":0.05}`).Refused(wire.ReasonFull)
	inside[0].leave()
	require.NoError(t, <-seated)
}

func TestAWorldThatEndsForgetsItsTravellers(t *testing.T) {
	r := newRealm(t, "max_players: 4", "")
	r.travel(r.enter("ada", wire.Join{}), "cave", "null")
	bob := r.enter("bob", wire.Join{})
	bob.game.Send(`{"type":"travel","id":1,"players":["bob"],"zone":"cave"}`)
	r.Eventually("bob to queue", func() bool { return r.standing("bob") == wire.StatusQueued })
	require.NoError(t, r.Admin().EndProxy(t.Context(), "realm"))
	r.Eventually("the loop to be done with it", func() bool { return r.Count("SELECT count(*) FROM agenda") == 0 })
	require.Equal(t, "none", r.standing("bob"))
}
