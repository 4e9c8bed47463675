package api_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/manager/api"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestProxyFromCreationToEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const data = `{"seed":12345678901234567890,"a":"\u0000"}`
	p := s.create(s.ann, object{"public": false, "password": "hunter2", "data": json.RawMessage(data), "max_players": 5, "map": "Tundra", "description": "Old"})
	require.Equal(t, []any{"ann", "build", "Tundra", wire.Sleeping, true, 5}, []any{p.Owner, p.Mode, p.Map, p.State, p.HasPassword, *p.MaxPlayers})
	for _, ref := range []string{p.ID, strings.ToUpper(p.ID), p.Code, strings.ToLower(p.Code), fmt.Sprintf("%%%02X%s", p.Code[0], p.Code[1:])} {
		require.Equal(t, p.ID, s.proxy("", ref).ID)
	}
	for token, want := range map[string]string{"": "", s.bob: "", s.ann: data, s.service: data, s.admin: data} {
		require.Equal(t, want, string(s.proxy(token, p.ID).Data))
		require.NotContains(t, s.do(token, "GET /v1/proxies", nil).text, p.ID)
	}
	for _, route := range []string{"GET /v1/proxies?all=true", "GET /v1/audit"} {
		text := s.do(s.admin, route, nil).text
		require.Contains(t, text, p.ID)
		require.NotRegexp(t, "hunter2|argon", text)
	}

	route := "PATCH /v1/proxies/" + p.ID
	p.Name = "Renamed"
	require.Equal(t, p, as[wire.Proxy](s.do(s.ann, route, object{"name": "Renamed"})))
	for _, key := range []string{"name", "public", "closed"} {
		require.Contains(t, s.do(s.ann, route, object{key: nil}).refused(422, wire.Invalid), key)
	}
	s.do(s.ann, route, object{"name": "Half", "map": "Moon"}).refused(422, wire.Invalid)
	p.HasPassword, p.MaxPlayers, p.Data, p.Description, p.Map = false, nil, nil, "", "field"
	require.Equal(t, p, as[wire.Proxy](s.do(s.ann, route, object{"password": nil, "max_players": nil, "data": nil, "description": nil, "map": nil})))
	s.do(s.ann, route, object{"owner": "bob"}).refused(403, wire.Forbidden)
	s.do(s.ann, route, object{"always_on": true}).refused(403, wire.Forbidden)

	s.do(s.ann, "DELETE /v1/proxies/"+p.ID, nil).is(204)
	s.do(s.ann, "DELETE /v1/proxies/"+p.ID, nil).is(204)
	require.Equal(t, wire.Ended, s.proxy("", p.ID).State)
	s.do(s.ann, route, object{"name": "Back"}).refused(410, wire.ProxyEnded)
	s.do(s.ann, "POST /v1/proxies/"+p.ID+"/join", nil).refused(410, wire.ProxyEnded)

	var actions []string
	for _, entry := range list[wire.AuditEntry](s, s.admin, "/v1/audit?limit=1&proxy="+p.Code) {
		actions = append(actions, entry.Actor+" "+entry.Action)
	}
	require.Equal(t, []string{"ann proxy.end", "ann proxy.update", "ann proxy.update", "ann proxy.create"}, actions)
}

func TestCreationsAreLimitedAndRepeatable(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *manager.Options) { o.Config.Limits.ProxiesPerPlayer = 1 })
	const route = "POST /v1/proxies"
	for key, value := range (object{"code": "mine", "owner": "bob", "always_on": true, "profile": "staff"}) {
		body := object{"name": "World", "profile": "open"}
		body[key] = value
		s.do(s.ann, route, body).refused(403, wire.Forbidden)
	}
	s.do(s.admin, route, object{"name": "World", "profile": "open", "code": "MAIN"}).refused(409, wire.Conflict)
	require.NotContains(t, s.do(s.ann, "GET /v1/profiles", nil).is(200).text, "staff")

	body := object{"name": "World", "profile": "open"}
	answers := make([]answer, 5)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() { answers[i] = s.do(s.ann, route, body, "Idempotency-Key", "one") })
	}
	all.Wait()
	first := as[wire.Proxy](answers[0])
	for _, a := range answers {
		require.Equal(t, first, as[wire.Proxy](a.is(201)))
	}
	require.NotEqual(t, first.ID, as[wire.Proxy](s.do(s.bob, route, body, "Idempotency-Key", "one")).ID)
	s.do(s.ann, route, object{"name": "Other", "profile": "open"}, "Idempotency-Key", "one").refused(422, wire.Invalid)
	require.Contains(t, s.do(s.ann, route, body).refused(403, wire.Forbidden), "quota")
	s.do(s.ann, "DELETE /v1/proxies/"+first.ID, nil).is(204)
	s.create(s.ann, nil)
}

func TestBrowsing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(s.create(s.admin, object{"name": "full", "region": "eu"}).ID, 2)
	s.play(s.create(s.admin, object{"name": "Busy"}).ID, 1)
	s.create(s.admin, object{"name": "100%", "profile": "staff", "password": "secret"})
	s.create(s.ann, object{"name": "Hidden", "public": false})
	s.do(s.ann, "DELETE /v1/proxies/"+s.create(s.ann, object{"name": "Gone"}).ID, nil).is(204)
	s.do(s.ann, "PATCH /v1/proxies/"+s.create(s.ann, object{"name": "Shut"}).ID, object{"closed": true}).is(200)

	for _, row := range [][3]string{
		{"", "", "full Busy Shut 100% Main"},
		{"", "sort=name", "100% Busy full Main Shut"},
		{"", "sort=created", "Shut 100% Busy full Main"},
		{"", "q=U", "full Busy Shut"},
		{"", "q=%25", "100%"},
		{"", "q=_", ""},
		{"", "q=%5C", ""},
		{"", "q=hidden", ""},
		{"", "profile=staff", "100%"},
		{"", "mode=raid", "100%"},
		{"", "region=eu", "full"},
		{"", "state=running", "full Busy"},
		{"", "state=sleeping", "Shut 100% Main"},
		{"", "state=ended", ""},
		{"", "has_password=true", "100%"},
		{"", "has_password=false&sort=name", "Busy full Main Shut"},
		{"", "has_room=true", "Busy 100% Main"},
		{"", "has_room=false", "full Shut"},
		{s.ann, "mine=true", "Shut Hidden"},
		{s.ann, "mine=true&state=ended", "Gone"},
		{s.bob, "mine=true", ""},
		{s.admin, "all=true", "full Busy Shut Gone Hidden 100% Main"},
	} {
		for _, limit := range []int{1, 3, 200} {
			var names []string
			for _, p := range list[wire.Proxy](s, row[0], fmt.Sprintf("/v1/proxies?limit=%d&%s", limit, row[1])) {
				names = append(names, p.Name)
			}
			assert.Equal(t, row[2], strings.Join(names, " "), "%s by %d", row[1], limit)
		}
	}
	s.do("", "GET /v1/proxies?mine=true", nil).refused(401, wire.Unauthenticated)
	s.do(s.service, "GET /v1/proxies?all=true&mine=true", nil).refused(403, wire.Forbidden)

	cursor := *as[wire.Page[wire.Proxy]](s.do("", "GET /v1/proxies?limit=1", nil)).NextCursor
	for _, forged := range []string{"proxies?sort=name&cursor=" + cursor, "proxies?cursor=" + cursor[4:], "proxies?cursor=%00", "audit?cursor=" + cursor, "instances?cursor=e30"} {
		require.Contains(t, s.do(s.admin, "GET /v1/"+forged, nil).refused(422, wire.Invalid), "cursor")
	}
	for _, path := range []string{"collections", "instances", "containers"} {
		require.Len(t, list[object](s, s.admin, "/v1/"+path+"?limit=1&state=live"), 2, path)
		require.Empty(t, list[object](s, s.admin, "/v1/"+path+"?proxy=main"), path)
	}
}

func TestSaveKeysAreDecodedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	game, _ := s.play("main", 1)
	for i, key := range []string{"chunk/1", "steam:7", "a b", "100%", "a%2Fb", "a%2Fb/c", "é+"} {
		game.send(object{"type": "save", "id": 9, "scope": "world", "key": key, "revision": 0, "data": i})
		game.await("saved")
		for _, encoded := range []string{url.PathEscape(key), strings.ReplaceAll(url.QueryEscape(key), "+", "%20")} {
			save := as[wire.Save](s.do(s.service, "GET /v1/proxies/main/saves/world/"+encoded, nil))
			assert.Equal(t, fmt.Sprint(i), string(save.Data), encoded)
		}
	}
	require.JSONEq(t, `{"revision":0,"data":null}`, s.do(s.service, "GET /v1/proxies/main/saves/world/none", nil).text)
}

func TestArchiveWaitsPastTheBodysDeadline(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	game, seat := s.play("main", 1)
	answered := make(chan answer, 1)
	go func() {
		defer close(answered)
		answered <- s.do(s.admin, "POST /v1/collections/"+seat.CollectionID+"/archive?wait=50s", object{"reason": "patch day", "drain": "5m"})
	}()
	game.await("drain")
	select {
	case a := <-answered:
		t.Fatalf("answered while the game was saving: %s", a.text)
	case <-time.After(api.BodyTimeout + 500*time.Millisecond):
	}
	game.send(object{"type": "done", "id": 9})
	c := as[wire.Collection]((<-answered).is(200))
	require.Equal(t, []any{wire.Archived, "patch day", 1}, []any{c.State, c.Reason, len(c.Instances)})
	require.Equal(t, "collection.archive", list[wire.AuditEntry](s, s.admin, "/v1/audit?proxy=main")[0].Action)
}

func TestApply(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	apply := func(query, text string) (changes []string) {
		for _, c := range as[wire.Applied](s.do(s.admin, "POST /v1/apply"+query, text, "Content-Type", "application/yaml")).Changes {
			if c.Action != "unchanged" {
				changes = append(changes, fmt.Sprint(c.Action, " ", c.Name, c.Fields))
			}
		}
		return changes
	}
	state := func() string {
		return s.do(s.admin, "GET /v1/proxies?all=true", nil).text + s.do(s.admin, "GET /v1/profiles", nil).text + s.do(s.admin, "GET /v1/audit", nil).text
	}
	before := state()
	require.Empty(t, apply("", worlds))
	next := strings.NewReplacer("name: Main", "name: First", "mode: raid", "mode: siege").Replace(worlds) +
		"  - {code: vault, name: Vault, profile: staff, password: hunter2, data: {b: 1, a: 2}}\n"
	want := []string{"updated staff[mode]", "updated main[name]", "created vault[]"}
	require.Equal(t, want, apply("?dry_run=true", next))
	for entry, detail := range map[string]string{
		"{code: x, name: X, profile: open, pasword: y}": "pasword.*password",
		"{code: x, name: X, profile: opne}":             "opne",
		"{code: x, name: X, profile: open, map: Moon}":  "Moon",
	} {
		require.Regexp(t, `(?s)mine\.yaml.*9.*`+detail, s.do(s.admin, "POST /v1/apply?file=mine.yaml", next+"  - "+entry).refused(422, wire.Invalid))
	}
	require.Equal(t, before, state())

	require.Equal(t, want, apply("", next))
	require.Equal(t, "First", s.proxy("", "main").Name)
	require.Equal(t, "apply", list[wire.AuditEntry](s, s.admin, "/v1/audit?limit=2")[0].Action)
	require.Empty(t, apply("", next))
	s.do(s.admin, "DELETE /v1/proxies/vault", nil).is(204)
	require.Equal(t, []string{"skipped vault[]"}, apply("", next))
}

func TestApplyRollsBackWhenItsLastEntryFails(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *manager.Options) { o.Providers[0].Region = "eu" })
	text := strings.Replace(worlds, "name: Main", "name: First", 1) + "  - {code: far, name: Far, profile: open, region: mars}\n"
	require.Regexp(t, `worlds\.yaml.*8.*mars`, s.do(s.admin, "POST /v1/apply", text).refused(422, wire.Invalid))
	require.Equal(t, "Main", s.proxy("", "main").Name)
}
