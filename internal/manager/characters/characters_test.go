package characters_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestCharactersAreCreatedListedRenamedAndDeleted(t *testing.T) {
	s := newSite(t, worldtest.Config(func(c *config.Config) { c.Limits.CharactersPerPlayer = 2 }))
	names := func(c *client.Client, f client.CharacterFilter) (names []string) {
		for character, err := range c.Characters(t.Context(), f) {
			require.NoError(t, err)
			names = append(names, character.Name)
		}
		return names
	}
	create := func(player, body string) worldtest.Response { return s.do(player, "POST", "/v1/characters", body) }
	strasse := s.create("ann", "  Straße ")
	s.create("ann", "Aria")
	require.Equal(t, "Straße", strasse.Name)
	refused(t, create("ann", `{"realm":"north","name":"Third"}`), 403, wire.QuotaExceeded)
	for _, name := range []string{"STRASSE", "aria", "Ａria"} {
		refused(t, create("bob", `{"realm":"north","name":"`+name+`"}`), 409, wire.NameTaken)
	}
	for _, body := range []string{
		`{"realm":"North","name":"A"}`, `{"realm":"none","name":"A"}`, `{"realm":"north","name":" "}`,
		`{"realm":"north","name":"a\nb"}`, `{"realm":"north","name":"` + strings.Repeat("x", 33) + `"}`,
		`{"realm":"north","nam":"A"}`,
	} {
		refused(t, create("bob", body), 422, wire.Invalid)
	}
	refused(t, create("bob", `{"realm":"north","name":"Gift","player":"ann"}`), 403, wire.Forbidden)
	require.Equal(t, 201, create("ann", `{"realm":"south","name":"Aria"}`).Status, "each realm has its own names and limit")
	require.Equal(t, 201, create("service", `{"realm":"north","name":"Arno","player":"bob"}`).Status)

	require.Equal(t, []string{"Aria", "Straße"}, names(s.Player("ann"), client.CharacterFilter{Realm: "north"}))
	require.Equal(t, []string{"Arno"}, names(s.Player("bob"), client.CharacterFilter{}))
	require.Equal(t, []string{"Aria", "Aria", "Arno"}, names(s.Service(), client.CharacterFilter{Name: "AR"}))
	var paged []string
	for cursor := new(""); cursor != nil; {
		var page wire.Page[wire.Character]
		require.NoError(t, json.Unmarshal(s.do("service", "GET", "/v1/characters?limit=1&cursor="+*cursor, nil).Body, &page))
		paged, cursor = append(paged, page.Items[0].Name+" "+page.Items[0].Realm), page.NextCursor
	}
	require.Equal(t, []string{"Aria north", "Aria south", "Arno north", "Straße north"}, paged)
	refused(t, s.do("bob", "GET", "/v1/characters?player=ann", nil), 403, wire.Forbidden)

	path := "/v1/characters/" + strasse.ID
	refused(t, s.do("bob", "GET", path, nil), 404, wire.NotFound)
	refused(t, s.do("bob", "PATCH", path, `{"name":"Mine"}`), 404, wire.NotFound)
	refused(t, s.do("bob", "DELETE", path, nil), 404, wire.NotFound)
	refused(t, s.do("ann", "PATCH", path, `{"name":"arno"}`), 409, wire.NameTaken)

	v := s.enter("ann", "town", wire.Join{Character: "strasse"})
	require.Equal(t, []string{"Straße", strasse.ID}, []string{v.Character, v.CharacterID})
	refused(t, s.do("ann", "PATCH", path, `{"name":"Road"}`), 409, wire.CharacterOnline)
	refused(t, s.do("ann", "DELETE", path, nil), 409, wire.CharacterOnline)
	v.Game.Forget("ann", v.Visit)
	v.Game.Ask(fmt.Sprintf(`{"type":"leave","player":"ann","visit":%d,"data":7,"summary":{"level":3}}`, v.Visit)).Is("left")

	g, ticket := s.seat("ann", "town", wire.Join{Character: "Straße"})
	renamed, err := s.Player("ann").RenameCharacter(t.Context(), strasse.ID, "Road")
	require.NoError(t, err)
	require.JSONEq(t, `{"level":3}`, string(renamed.Summary))
	s.create("bob", "Straße")
	g.TryAdmit(ticket).Refused(wire.BadTicket)
	v = s.enter("ann", "town", wire.Join{})
	require.Equal(t, "Road 7", v.Character+" "+string(v.Data), "with none named, it is the one last played")
	v.Leave()

	require.NoError(t, s.Player("ann").DeleteCharacter(t.Context(), strasse.ID))
	refused(t, s.do("ann", "GET", path, nil), 404, wire.NotFound)
	require.Equal(t, "null", string(s.arrive("ann", "Road", "town").Data))
	require.NoError(t, s.Service().ErasePlayer(t.Context(), "bob"))
	require.Empty(t, names(s.Service(), client.CharacterFilter{Player: "bob"}))
}

func TestOfManyWhoAskAtOnceOneGetsANameAndNonePassesTheLimit(t *testing.T) {
	s := newSite(t)
	var wg sync.WaitGroup
	for n := range 16 {
		wg.Go(func() { s.do(fmt.Sprint("p", n), "POST", "/v1/characters", `{"realm":"north","name":"Hero"}`) })
		wg.Go(func() { s.do("ann", "POST", "/v1/characters", fmt.Sprintf(`{"realm":"north","name":"Alt%d"}`, n)) })
	}
	wg.Wait()
	require.Equal(t, 1, s.Count(`SELECT count(*) FROM characters WHERE name = 'Hero'`))
	require.Equal(t, 10, s.Count(`SELECT count(*) FROM characters WHERE player = 'ann'`))
}

func TestAJoinNeedsACharacterOfOnesOwn(t *testing.T) {
	s := newSite(t)
	s.create("ann", "Aria")
	assert.Equal(t, "forbidden", s.TryJoin("bob", "town", wire.Join{Character: "aria"}))
	assert.Equal(t, "no_character", s.TryJoin("bob", "town", wire.Join{}))
	assert.Equal(t, "no_character", s.TryJoin("ann", "town", wire.Join{Character: "Nobody"}))
	assert.Equal(t, "no_character", s.TryJoin("ann", "far", wire.Join{Character: "Aria"}))
	s.FormParty("ann", "bob")
	assert.Equal(t, "no_character", s.TryJoin("ann", "town", wire.Join{Party: true}))
	refused(t, s.do("bob", "POST", "/v1/quickplay", `{"profile":"island"}`), 422, wire.NoCharacter)
	require.Zero(t, s.Count(`SELECT count(*) FROM game_server_collections`), "a refused join wakes nothing")
	require.Equal(t, 4, s.Count(`SELECT count(*) FROM game_server_proxies`))

	s.create("bob", "Bram")
	s.enter("ann", "town", wire.Join{Party: true})
	require.Equal(t, "Bram", s.enter("bob", "town", wire.Join{}).Character)
	north, err := client.Collect(s.Player("ann").Proxies(t.Context(), client.ProxyFilter{Realm: "north", Sort: "name"}), 0)
	require.NoError(t, err)
	require.Len(t, north, 2)
	require.Equal(t, "isle north", north[0].Code+" "+north[0].Realm)
}

func TestAJoinAnywhereInTheRealmEvictsAndGetsTheLastSave(t *testing.T) {
	s := newSite(t)
	other := s.AddReplica()
	first := s.arrive("ann", "Aria", "town")
	first.Save(`{"gold":1}`, `"fountain"`).Is("saved")

	g, ticket := s.seat("ann", "isle", wire.Join{Character: "Aria"})
	admitted := make(chan wire.Admitted)
	go func() { admitted <- g.Admit(ticket) }()
	require.Equal(t, "signed_in_elsewhere", first.Game.Expect("evict").Reason)
	first.Game.Leave(first.Admitted, `{"gold":2}`).Is("left")
	second := worldtest.Visit{Admitted: <-admitted, Game: g}
	require.Equal(t, `{"gold":2} null`, string(second.Data)+" "+string(second.Position), "a position stays in its world")
	require.Equal(t, s.Proxy("town").ID, second.CameFrom)
	second.Save(`{"gold":3}`, `"palm"`).Is("saved")
	require.JSONEq(t, `{"gold":3}`, string(g.Load("player", "ann").Data))

	// This time the game never answers.
	seat, err := other.Player("ann").Seat(t.Context(), "town", wire.Join{}, nil)
	require.NoError(t, err)
	third := worldtest.Visit{Admitted: first.Game.Admit(seat.Ticket), Game: first.Game}
	require.Equal(t, `{"gold":3} "fountain"`, string(third.Data)+" "+string(third.Position))
	second.Save(`{"gold":99}`, `0`).Refused(wire.StaleVisit)
	g.Ask(commit(part(second, `{"gold":99}`))).Refused(wire.StaleVisit)
	g.Leave(second.Admitted, `{"gold":99}`).Refused(wire.StaleVisit)
	require.Equal(t, `{"gold":3}`, s.saved(third))
	s.AwaitPlayers("isle", 0)
	require.Zero(t, s.Count(`SELECT count(*) FROM saves`), "a character's save is in no world")
}

func TestAnAdmissionMayHaveToEndTwoVisits(t *testing.T) {
	s := newSite(t)
	aria, bella := s.arrive("ann", "Aria", "town"), s.arrive("ann", "Bella", "isle")
	aria.Save(`"a"`, `0`).Is("saved")
	bella.Save(`"b"`, `0`).Is("saved")
	moved := s.enter("ann", "isle", wire.Join{Character: "Aria"})
	require.Equal(t, `"a"`, string(moved.Data))
	aria.Save(`"late"`, `0`).Refused(wire.StaleVisit)
	bella.Save(`"late"`, `0`).Refused(wire.StaleVisit)
	require.Equal(t, `"a""b"`, s.saved(aria)+s.saved(bella))
}

func TestOfTwoAdmissionsAtOnceOneVisitStays(t *testing.T) {
	s := site{worldtest.New(t, worlds, worldtest.Auto()), t}
	s.create("ann", "Aria")
	for range 10 {
		var wg sync.WaitGroup
		town, first := s.seat("ann", "town", wire.Join{})
		isle, second := s.seat("ann", "isle", wire.Join{})
		wg.Go(func() { town.TryAdmit(first) })
		wg.Go(func() { isle.TryAdmit(second) })
		wg.Wait()
		require.Equal(t, 1, s.Count(`SELECT count(*) FROM visits WHERE closed_at IS NULL`))
	}
}

func TestARestoreAndAnExportLeaveCharactersAlone(t *testing.T) {
	s := newSite(t)
	var runs []string
	var v worldtest.Visit
	s.create("ann", "Aria")
	for n := range int64(2) {
		v = s.enter("ann", "town", wire.Join{})
		v.Game.Ask(commit(chest(n, fmt.Sprint(9-n)), part(v, fmt.Sprintf(`"looted %d"`, n+1)))).Is("committed")
		v.Leave()
		runs = append(runs, *s.Proxy("town").CollectionID)
		s.Archive("town")
		s.AwaitProxy("town", wire.Sleeping)
	}
	require.Equal(t, 200, s.Do("POST", "/v1/proxies/town/restore", s.Token(auth.Admin, "admin"), wire.Restore{CollectionID: runs[0]}).Status)
	require.Contains(t, s.ReadSave("town", "world/chest"), `"data":9`)
	require.Equal(t, `"looted 2"`, s.saved(v))
	var export bytes.Buffer
	require.NoError(t, s.Admin().Export(t.Context(), "town", &export))
	require.NotContains(t, export.String(), "looted")
	require.Zero(t, s.Count(`SELECT count(*) FROM commits`), "they go with their instance")
}

func TestARefusedSaveOfACharacterLeavesTheRunUnsavedUnlessItIsMadeUp(t *testing.T) {
	s := newSite(t)
	s.create("ann", "Aria")
	for _, madeUp := range []bool{false, true} {
		v := s.enter("ann", "town", wire.Join{})
		v.Save(`1`, `0`).Is("saved")
		v.Save(`2`, `"`+strings.Repeat("x", 5000)+`"`).Refused(wire.TooLarge)
		if madeUp {
			v.Save(`2`, `0`).Is("saved")
		}
		s.Archive("town")
		s.AwaitProxy("town", wire.Sleeping)
		require.Equal(t, madeUp, s.History("town")[0].Saved)
	}
}
