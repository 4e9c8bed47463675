package characters_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAServiceWritesACharacterOnlyWhileItIsOffline(t *testing.T) {
	s := newSite(t)
	v := s.arrive("ann", "Aria", "town")
	path := "/v1/characters/" + v.CharacterID + "/save"
	require.Equal(t, "null", s.saved(v))
	v.Save(`{"gold":1}`, `0`).Is("saved")
	const bought = `{"gold":18446744073709551615,"say":"<é>"}`
	refused(t, s.do("service", "PUT", path, `{"revision":1,"data":`+bought+`}`), 409, wire.CharacterOnline)
	v.Game.Leave(v.Admitted, `{"gold":2}`).Is("left")
	refused(t, s.do("service", "PUT", path, `{"revision":1,"data":`+bought+`}`), 409, wire.Conflict)
	refused(t, s.do("service", "PUT", path, `{"revision":2}`), 422, wire.Invalid)
	refused(t, s.do("service", "PUT", path, "{\"revision\":2,\"data\":\"\xff\"}"), 422, wire.Invalid)
	refused(t, s.do("ann", "PUT", path, `{"revision":2,"data":1}`), 403, wire.Forbidden)
	refused(t, s.do("service", "PUT", "/v1/proxies/town/saves/player/ann", `{"revision":0,"data":1}`), 422, wire.Invalid)

	g, ticket := s.seat("ann", "town", wire.Join{})
	require.JSONEq(t, `{"revision":3}`, string(s.do("service", "PUT", path, `{"revision":2,"data":`+bought+`}`).Body))
	require.Equal(t, bought, string(g.Admit(ticket).Data), "a ticket that was out does not bring an older save")

	versions, err := client.Collect(s.Service().CharacterSaves(t.Context(), v.CharacterID), 0)
	require.NoError(t, err)
	require.Len(t, versions, 3)
	require.Equal(t, "service", versions[0].SavedBy)
	require.Equal(t, s.Proxy("town").ID, *versions[1].ProxyID)
	earlier, err := s.Service().CharacterSave(t.Context(), v.CharacterID, 1)
	require.NoError(t, err)
	require.Equal(t, `{"gold":1}`, string(earlier.Data))
	require.Equal(t, 1, s.Count(`SELECT count(*) FROM audit_log WHERE action = 'character.write'`))
}

func TestAWriteThatRacesAnAdmissionIsRefusedOrReachesTheGame(t *testing.T) {
	s := newSite(t)
	c := s.create("ann", "Aria")
	for n, revision := 0, int64(0); n < 20; n++ {
		g, ticket := s.seat("ann", "town", wire.Join{})
		admitted := make(chan wire.Admitted)
		go func() { admitted <- g.Admit(ticket) }()
		save := wire.NewCharacterSave{NewSave: wire.NewSave{Revision: revision, Data: fmt.Append(nil, n)}}
		written, err := s.Service().WriteCharacterSave(t.Context(), c.ID, save)
		v := worldtest.Visit{Admitted: <-admitted, Game: g}
		if err == nil {
			revision = written
			require.Equal(t, save.Data, v.Data)
		} else {
			require.Equal(t, wire.CharacterOnline, client.CodeOf(err))
		}
		v.Leave()
	}
}

func TestEarlierVersionsAreThinnedAndThenForgotten(t *testing.T) {
	s := newSite(t)
	c := s.create("ann", "Aria")
	kept := func() (revisions []int64) {
		for v, err := range s.Service().CharacterSaves(t.Context(), c.ID) {
			require.NoError(t, err)
			revisions = append(revisions, v.Revision)
		}
		return revisions
	}
	now := s.Clock.Now()
	s.Clock.Advance(now.Truncate(time.Hour).Add(time.Hour).Sub(now))
	for revision := range int64(30) {
		if revision == 4 {
			s.Clock.Advance(time.Hour)
		}
		_, err := s.Service().WriteCharacterSave(t.Context(), c.ID, wire.NewCharacterSave{NewSave: wire.NewSave{Revision: revision, Data: []byte(`0`)}})
		require.NoError(t, err)
	}
	require.Len(t, kept(), 22)
	require.Equal(t, []int64{10, 4}, kept()[20:], "the last 20 stay, and the last of an earlier quarter of an hour")
	refused(t, s.do("service", "GET", "/v1/characters/"+c.ID+"/saves/9", nil), 404, wire.NotFound)
	s.Clock.Advance(15 * 24 * time.Hour)
	s.Eventually("only the newest to be left", func() bool { return slices.Equal(kept(), []int64{30}) })
}

func TestAServiceListsAndWritesAWorldsSaves(t *testing.T) {
	s := newSite(t)
	v := s.enter("ann", "plain", wire.Join{})
	put := func(save, body string) worldtest.Response {
		return s.do("service", "PUT", "/v1/proxies/plain/saves/"+save, body)
	}
	require.Equal(t, 200, put("world/chest", `{"revision":0,"data":"full"}`).Status)
	require.EqualValues(t, 1, v.Game.Expect("changed").Revision)
	v.Game.Save("world", "chest", 0, `"blind"`).Refused(wire.Conflict)
	refused(t, put("world/chest", `{"revision":0,"data":1}`), 409, wire.Conflict)
	refused(t, put("player/ann", `{"revision":0,"data":1}`), 409, wire.CharacterOnline)
	require.Equal(t, 200, put("player/ann?character=alt", `{"revision":0,"data":12}`).Status)
	v.Game.Leave(v.Admitted, `1`).Is("left")
	run := *s.Proxy("plain").CollectionID
	s.Archive("plain")
	s.AwaitProxy("plain", wire.Sleeping)

	require.Equal(t, 200, put("player/ann", `{"revision":1,"data":500}`).Status)
	require.Equal(t, 200, put("world/large", `{"revision":0,"data":"`+strings.Repeat("x", 1<<20)+`"}`).Status)
	listed, err := client.Collect(s.Service().Saves(t.Context(), "plain", ""), 0)
	require.NoError(t, err)
	require.Equal(t, []wire.SaveInfo{
		{Scope: "player", Key: "ann", Revision: 2, Size: 3}, {Scope: "player", Key: "ann", Character: "alt", Revision: 1, Size: 2},
		{Scope: "world", Key: "chest", Revision: 1, Size: 6}, {Scope: "world", Key: "large", Revision: 1, Size: 1<<20 + 2},
	}, listed)
	require.Equal(t, 200, s.Do("POST", "/v1/proxies/plain/restore", s.Token(auth.Admin, "admin"), wire.Restore{CollectionID: run}).Status)
	require.Contains(t, s.ReadSave("plain", "player/ann"), `"data":1}`, "the archived run has not changed")
}

func TestARealmIsGivenToPlayersSavesOnlyIfTheFileSaysWhatBecomesOfThem(t *testing.T) {
	s := newSite(t)
	apply := func(keys string) error {
		_, err := s.Admin().Apply(t.Context(), "worlds.yaml",
			[]byte(`profiles: [{name: plain, build: game, `+keys+` zones: [{name: main, max_players: 4}]}]`), false)
		return err
	}
	s.create("cy", "Rex")
	var v worldtest.Visit
	for _, who := range [][2]string{{"ann", ""}, {"ann", "rex"}, {"bob", ""}} {
		v = s.enter(who[0], "plain", wire.Join{Character: who[1]})
		v.Save(strconv.Quote(who[0]+who[1]), `"here"`).Is("saved")
	}
	require.Equal(t, wire.Conflict, client.CodeOf(apply(`realm: north, player_saves: import,`)))
	v.Save(`"bob"`, `"here"`).Is("saved")
	v.Leave()
	require.Equal(t, 204, s.do("service", "POST", "/v1/proxies/plain/players/ann/kick", nil).Status)
	require.ErrorContains(t, apply(`realm: north,`), "player_saves: import")
	require.ErrorContains(t, apply(`player_saves: keep,`), "add realm")

	require.NoError(t, apply(`realm: north, player_saves: keep,`))
	require.Equal(t, "no_character", s.TryJoin("bob", "plain", wire.Join{}))
	for range 2 {
		require.NoError(t, apply(``))
		require.NoError(t, apply(`realm: north, player_saves: import,`))
	}
	require.Equal(t, 4, s.Count(`SELECT count(*) FROM characters`), "each save is one character, however often")
	require.Equal(t, 1, s.Count(`SELECT count(*) FROM characters WHERE name LIKE 'rex-%' AND data = '"annrex"'`))
	require.Equal(t, 3, s.Count(`SELECT count(*) FROM saves WHERE data IS NOT NULL`), "none is dropped")
	require.Equal(t, 33, s.Count(`SELECT version FROM oldest_program`))

	s.Eventually("the game to be told of its realm", func() bool {
		return s.Count(`SELECT count(*) FROM game_server_instances WHERE linked`) == 1 && v.Game.Link().Has("start")
	})
	back := s.enter("bob", "plain", wire.Join{})
	require.Equal(t, v.Game, back.Game, "the game has run on")
	require.Equal(t, `"bob" "here"`, string(back.Data)+" "+string(back.Position))
	require.NotEmpty(t, back.CharacterID)
}
