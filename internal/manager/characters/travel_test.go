package characters_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestTravelToASleepingIslandAndBackToWhereTheyStood(t *testing.T) {
	s := newSite(t)
	s.create("ann", "Aria")
	s.create("bob", "Bram")
	ann, bob := s.enter("ann", "town", wire.Join{Zone: "docks"}), s.enter("bob", "town", wire.Join{Zone: "docks"})
	ann.Save(`{"gold":5}`, `"pier"`).Is("saved")
	require.Equal(t, wire.Sleeping, s.Proxy("isle").State)

	isle, there := s.travel(ann.Game, `"players":["ann","bob"],"proxy":"ISLE","position":"boat"`)
	require.Equal(t, s.Proxy("isle").ID, there.ProxyID)
	_, again := s.travel(ann.Game, `"players":["ann","bob"],"proxy":"isle","position":"boat"`)
	require.Equal(t, there.Tickets, again.Tickets, "a repeat gets the same tickets")
	ann.Leave()
	ann = worldtest.Visit{Admitted: isle.Admit(there.Tickets["ann"]), Game: isle}
	require.Equal(t, `Aria {"gold":5} "boat"`, fmt.Sprintf("%s %s %s", ann.Character, ann.Data, ann.Position))
	require.Equal(t, "Bram", isle.Admit(there.Tickets["bob"]).Character)
	require.Equal(t, "travel", bob.Game.Expect("evict").Reason)

	ann.Save(`{"gold":6}`, `"palm"`).Is("saved")
	town, back := s.travel(isle, fmt.Sprintf(`"players":["ann"],"proxy":%q`, ann.CameFrom))
	ann.Leave()
	home := town.Admit(back.Tickets["ann"])
	require.Equal(t, `docks:alpha {"gold":6} "pier"`, fmt.Sprintf("%s %s %s", back.Channel, home.Data, home.Position))
}

func TestTheOtherWorldsRulesHoldForATravel(t *testing.T) {
	s := newSite(t)
	g := s.arrive("ann", "Aria", "town").Game
	s.arrive("bob", "Bram", "town")
	s.arrive("cy", "Cyd", "town")
	try := func(fields string) worldtest.Message { return g.Ask(`{"type":"travel",` + fields + `}`) }
	change := func(method, path, body string) {
		require.Less(t, s.do("ann", method, "/v1/proxies/isle"+path, body).Status, 300)
	}
	try(`"players":["bob"],"proxy":"far"`).Refused(wire.Invalid)
	try(`"players":["bob"],"proxy":"plain"`).Refused(wire.Invalid)
	try(`"players":["bob"],"proxy":"nowhere"`).Refused(wire.NotFound)
	try(`"players":["bob"],"proxy":"isle","zone":"docks"`).Refused(wire.Invalid)
	try(`"players":["bob"],"proxy":"town"`).Refused(wire.Invalid)
	try(`"players":["dee"],"proxy":"isle"`).Refused(wire.StaleVisit)
	try(`"players":["ann","bob","cy"],"proxy":"isle"`).Refused(wire.PartyTooLarge)
	change("PUT", "/bans/cy", `{}`)
	try(`"players":["ann","cy"],"proxy":"isle"`).Refused(wire.Banned)
	change("PATCH", "", `{"allow_list":true}`)
	try(`"players":["ann","bob"],"proxy":"isle"`).Refused(wire.Forbidden)
	change("PATCH", "", `{"allow_list":false,"closed":true}`)
	try(`"players":["bob"],"proxy":"isle"`).Refused(wire.ProxyClosed)
	change("PATCH", "", `{"closed":false,"password":"palm"}`)
	try(`"players":["bob"],"proxy":"isle"`).Refused(wire.PasswordRequired)
	try(`"players":["bob"],"proxy":"isle","password":"pine"`).Refused(wire.WrongPassword)
	require.Equal(t, wire.Sleeping, s.Proxy("isle").State, "a refused travel wakes nothing")

	isle, there := s.travel(g, `"players":["bob"],"proxy":"isle","password":"palm"`)
	change("PATCH", "", `{"password":"pine"}`)
	isle.TryAdmit(there.Tickets["bob"]).Refused(wire.BadTicket)
	s.travel(g, `"players":["ann","bob"],"proxy":"isle"`)

	s.enter("bob", "plain", wire.Join{}).Game.Ask(`{"type":"travel","players":["bob"],"proxy":"town"}`).Refused(wire.Invalid)
}

func TestATravelToAFullWorldGivesUpItsPlace(t *testing.T) {
	s := newSite(t)
	s.arrive("ann", "Aria", "isle")
	s.arrive("bob", "Bram", "isle")
	cy := s.arrive("cy", "Cyd", "town")
	cy.Game.Ask(`{"type":"travel","players":["cy"],"proxy":"isle","wait":0.2}`).Is("error")
	answers, err := s.Server.Backend.Seats.Status(t.Context(), s.Proxy("isle").ID, "cy")
	require.NoError(t, err)
	require.Equal(t, "none", answers["cy"].Status)
	cy.Save(`1`, `0`).Is("saved")
}
