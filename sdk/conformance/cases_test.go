package conformance_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// cases is what every SDK must do. They share a site, and run in this order.
var cases = []struct {
	name string
	// except names an SDK whose README says that it cannot.
	except string
	run    func(*testing.T, *site)
}{
	{name: "a guest searches, and a list is read past its first page", run: func(t *testing.T, s *site) {
		more := "proxies:\n"
		for i := range 205 {
			more += fmt.Sprintf("  - {code: many%d, name: Many, profile: realm}\n", i)
		}
		s.Apply(more)
		s.ok(t, "sign_in", s.front.URL+"/prefix", "")
		s.refuses(t, "unauthenticated", "create_party")
		s.ok(t, "guest")
		s.gives(t, "", "get_party")
		s.gives(t, "home", "list", "home & g")
		require.Len(t, s.ok(t, "list", "many"), 205)
	}},
	{name: "characters", run: func(t *testing.T, s *site) {
		s.signIn(t, "ann")
		id := s.ok(t, "create_character", "earth", "Zoë")[0]
		s.refuses(t, "name_taken", "create_character", "earth", "zoë")
		s.gives(t, "Ann", "rename_character", id, "Ann")
		s.gives(t, "Ann", "characters", "earth")
		s.ok(t, "delete_character", id)
		s.gives(t, "", "characters", "earth")
	}},
	{name: "parties", run: func(t *testing.T, s *site) {
		s.signIn(t, "ann")
		code := s.ok(t, "create_party")[0]
		s.signIn(t, "bob/1")
		s.gives(t, code+" ann bob/1", "join_party", code)
		s.refuses(t, "forbidden", "kick", "ann")
		s.signIn(t, "ann")
		s.ok(t, "kick", "bob/1")
		require.Equal(t, []string{"ann"}, s.ok(t, "get_party")[1:])
		s.ok(t, "leave_party")
		s.gives(t, "", "get_party")
	}},
	{name: "a join's refusals keep their codes", run: func(t *testing.T, s *site) {
		s.signIn(t, "ann")
		s.ok(t, "create_character", "earth", "Ann")
		s.refuses(t, "password_required", "join", "locked", "{}")
		s.refuses(t, "wrong_password", "join", "locked", `{"password":"barley"}`)
		s.refuses(t, "not_found", "join", "no such/world?", "{}")
		s.refuses(t, "bad_ticket", "admit", "made-up")
	}},
	{name: "a call is tried four times, and a creation keeps its key", run: func(t *testing.T, s *site) {
		s.signIn(t, "cat")
		s.fail("POST /v1/parties", lostAnswer, 429, 503)
		s.ok(t, "create_party")
		keys := s.keys[len(s.keys)-4:]
		require.Equal(t, []string{keys[0], keys[0], keys[0], keys[0]}, keys)

		s.fail("GET /v1/party", 429, 429, 429, 429, 429)
		s.refuses(t, "rate_limited", "get_party")
		require.Equal(t, 1, s.faultsLeft("GET /v1/party"))
		s.fail("GET /v1/party", 404)
		s.refuses(t, "internal", "get_party")

		s.fail("POST /v1/characters", 429)
		s.refuses(t, "rate_limited", "create_character", "earth", "Cat")
	}},
	{name: "a join tells its place, outlasts an outage, and gives its place up", run: func(t *testing.T, s *site) {
		s.signIn(t, "dan")
		joining := s.begin(t, "quick_play", "solo")
		cell := s.nextDriver(t)
		cell.gives(t, "dan  null", "admit", s.finish(t, joining)[0])

		s.signIn(t, "eve")
		joining = s.begin(t, "join", "cell", "{}")
		s.event(t, "queued", "1", "full")
		s.ok(t, "cancel")
		require.Equal(t, []string{"cancelled"}, s.await(t, joining))

		s.signIn(t, "fay")
		s.ok(t, "get_party") // so the manager has answered this client
		s.fail("POST /v1/proxies/cell/join", 502, 429, 503, lostAnswer)
		joining = s.begin(t, "join", "cell", "{}")
		s.event(t, "queued", "1", "full")
		cell.ok(t, "leave", "dan", "1")
		seat := s.finish(t, joining)
		require.Equal(t, []string{"cell:alpha", strconv.Itoa(s.Seat("fay", "cell").Connection.Ports["game"])}, seat[1:])

		cell.gives(t, "fay  null", "admit", seat[0])
		cell.ok(t, "joinable", "false")
		cell.ok(t, "leave", "fay", "1")
		s.Eventually("the empty cell to count as full", func() bool {
			require.NoError(t, s.Player("guy").GiveUp(t.Context(), "cell"))
			return s.Join("guy", "cell").Reason == wire.ReasonFull
		})
	}},
	{name: "a visit's saves and leave keep their order", run: func(t *testing.T, s *site) {
		s.enter(t, "gus")
		var calls []string
		for i := range 20 {
			calls = append(calls, s.begin(t, "save_player", "gus", fmt.Sprintf(`{"gold":%d}`, i)))
		}
		for _, id := range append(calls, s.begin(t, "leave", "gus", `{"gold":99}`)) {
			s.finish(t, id)
		}
		s.refuses(t, "stale_visit", "save_player", "gus", "0")
		mine, err := client.Collect(s.Player("gus").Characters(t.Context(), client.CharacterFilter{}), 0)
		require.NoError(t, err)
		require.JSONEq(t, `{"gold":99}`, string(mine[0].Summary))
		s.gives(t, `gus gus {"gold":99}`, "admit", s.ok(t, "join", "home", "{}")[0])
	}},
	{name: "a save comes back as it went", run: func(t *testing.T, s *site) {
		const data = `{"text":"\"\\\/\n\t\u0001é\u00e9\u20ac😀\ud83d\ude00<","":[[],{},null,true,false,-1,0.25,1e3]}`
		s.gives(t, "0 null", "load", "a/b c")
		s.gives(t, "1", "save", "a/b c", "0", data)
		s.refuses(t, "conflict", "save", "a/b c", "0", "2")
		loaded := s.ok(t, "load", "a/b c")
		require.Equal(t, "1", loaded[0])
		require.JSONEq(t, data, loaded[1])
	}},
	{name: "numbers of 64 bits stay whole", except: "godot", run: func(t *testing.T, s *site) {
		const data = `[76561197960287931,-9223372036854775807,18446744073709551615]`
		s.ok(t, "save", "ids", "0", data)
		s.gives(t, "1 "+data, "load", "ids")
	}},
	{name: "binary saves, through an outage and a lost answer", run: func(t *testing.T, s *site) {
		content := make([]byte, 300_000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		text := hex.EncodeToString(content)
		s.gives(t, "0 ", "load_bytes", "map/1 é")
		s.fail("PUT /v1/link/saves/world/map/1 é", 502, lostAnswer)
		s.gives(t, "1", "save_bytes", "map/1 é", "0", text)
		s.refuses(t, "conflict", "save_bytes", "map/1 é", "0", "00")
		s.fail("GET /v1/link/saves/world/map/1 é", 503)
		require.True(t, strings.Join(s.ok(t, "load_bytes", "map/1 é"), " ") == "1 "+text)
	}},
	{name: "a commit writes all or nothing", run: func(t *testing.T, s *site) {
		s.enter(t, "hal")
		s.gives(t, "1 1", "commit", "hal", "chest", "0", `["sword"]`)
		s.refuses(t, "conflict", "commit", "hal", "chest", "0", `["forged"]`)
		s.gives(t, `1 ["sword"]`, "load", "chest")
		s.gives(t, "2 2", "commit", "hal", "chest", "1", `[]`)
	}},
	{name: "travel to another world carries the last save, and a kick evicts", run: func(t *testing.T, s *site) {
		s.enter(t, "ivy")
		s.refuses(t, "password_required", "travel", "ivy", "locked")
		ticket := s.ok(t, "travel", "ivy", "away")[0]
		s.ok(t, "leave", "ivy", `"packed"`)
		s.away.gives(t, `ivy ivy "packed"`, "admit", ticket)
		kicked := make(chan error, 1) // a kick waits for the leave
		go func() { kicked <- s.Admin().Kick(t.Context(), "away", "ivy", "rude") }()
		s.away.event(t, "evicted", "ivy", "kicked: rude")
		s.away.begin(t, "leave", "ivy", "0")
		require.NoError(t, <-kicked)
	}},
	{name: "what the manager tells a game", run: func(t *testing.T, s *site) {
		ctx, admin := t.Context(), s.Admin()
		require.NoError(t, admin.Announce(ctx, "home", `say "hi"`))
		s.event(t, "announce", `say "hi"`)
		require.NoError(t, admin.Command(ctx, s.Seat("gus", "home").InstanceID, "weather rain"))
		s.event(t, "command", "weather rain")
		require.Equal(t, 200, s.Do("PATCH", "/v1/proxies/home", s.Token("admin", "admin"), json.RawMessage(`{"settings":{"pvp":true}}`)).Status)
		s.event(t, "settings", `{"pvp":true}`)
		_, err := admin.WriteSave(ctx, "home", wire.SaveInfo{Scope: "world", Key: "shop"}, []byte("1"))
		require.NoError(t, err)
		s.event(t, "changed", "shop", "1")
	}},
	{name: "visits and subscriptions outlast a restart", run: func(t *testing.T, s *site) {
		s.enter(t, "jon")
		s.ok(t, "subscribe", "chat")
		s.ok(t, "subscribe", "noise")
		s.ok(t, "unsubscribe", "noise")
		s.Stop()
		saving := s.begin(t, "save_player", "jon", "7")
		s.Start()
		s.finish(t, saving)
		s.event(t, "relinked")
		s.away.event(t, "relinked")
		s.ok(t, "load", "any") // which follows the subscriptions
		s.away.ok(t, "publish", "noise", "1")
		s.away.ok(t, "publish", "chat", `{"text":"hi"}`)
		require.Equal(t, []string{"chat", `{"text":"hi"}`}, s.event(t, "message"))
	}},
	{name: "a drain's done waits for the saves under way", run: func(t *testing.T, s *site) {
		id := *s.Proxy("home").CollectionID
		_, err := s.Admin().Archive(t.Context(), id, wire.Stop{}, 0)
		require.NoError(t, err)
		s.event(t, "drain")
		s.fail("PUT /v1/link/saves/world/last", 503, 503)
		s.begin(t, "save_bytes", "last", "0", "ff")
		s.begin(t, "leave", "jon", "8")
		s.begin(t, "done")
		if s.wrapped { // on the link, the provider's signal may come first
			s.event(t, "over")
		}
		s.AwaitProxy("home", wire.Sleeping)
		last, err := s.Admin().Save(t.Context(), "home", "world", "last")
		require.NoError(t, err)
		require.EqualValues(t, 1, last.Size)
		s.away.gives(t, "jon jon 8", "admit", s.Seat("jon", "away").Ticket)
	}},
}
