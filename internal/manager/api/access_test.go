package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestEveryRouteForEveryRole(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *manager.Options) {
		o.Config.Auth.Guests = true
		o.Config.Providers = []config.Provider{{Name: "registry", Kind: config.KindRegistry}, {Name: "hosts", Kind: config.KindHosts}}
	})
	p := s.create(s.ann, nil)
	_, seat := s.play(p.ID, 1)
	instance := as[wire.Instance](s.do(s.admin, "GET /v1/instances/"+seat.InstanceID, nil))
	fill := strings.NewReplacer("{proxy}", p.ID, "collections/{id}", "collections/"+seat.CollectionID, "instances/{id}", "instances/"+instance.ID,
		"containers/{id}", "containers/"+instance.ContainerID, "{name}", "game", "{scope}", "world", "{key}", "state", "{player}", "mal", "{code}", "2222222222",
		"characters/{id}", "characters/"+p.ID, "{revision}", "1", "{realm}", "none", "{addr}", "127.0.0.1:7778", "snapshots/{id}", "snapshots/"+seat.CollectionID)
	callers := map[string]string{
		"anonymous": "", "player": s.bob, "owner": s.ann, "service": s.service, "admin": s.admin,
		"registry": token(t, auth.Registry, "ann"), "host": token(t, auth.Host, "ann"), "gateway": token(t, auth.Gateway, "ann"),
	}
	const (
		anyone   = "anonymous player owner service admin registry host gateway"
		signedIn = "player owner service admin"
		owners   = "owner service admin"
	)
	table := []struct {
		route, who string
		status     int
		body       any
	}{
		{"GET /healthz", anyone, 200, nil},
		{"GET /readyz", anyone, 200, nil},
		{"POST /v1/guest", anyone, 200, nil},
		{"POST /v1/guest/renew", "player owner", 403, nil}, // who are no guests
		{"GET /v1/events", anyone, 101, nil},
		{"GET /v1/link", "", 101, nil},
		{"GET /v1/site", anyone, 200, nil},
		{"GET /v1/proof", anyone, 422, nil},
		{"GET /v1/me", signedIn, 200, nil},
		{"GET /v1/profiles", anyone, 200, nil},
		{"GET /v1/proxies", anyone, 200, nil},
		{"POST /v1/proxies", signedIn, 201, object{"name": "New", "profile": "open"}},
		{"GET /v1/proxies/{proxy}", anyone, 200, nil},
		{"PATCH /v1/proxies/{proxy}", owners, 200, object{"max_players": 1}},
		{"POST /v1/proxies/{proxy}/join", signedIn, 202, nil},
		{"DELETE /v1/proxies/{proxy}/join", signedIn, 204, nil},
		{"GET /v1/proxies/{proxy}/collections", owners, 200, nil},
		{"GET /v1/proxies/{proxy}/saves/{scope}/{key}", "service admin", 200, nil},
		{"GET /v1/proxies/{proxy}/saves/{scope}/{key}/content", "service admin", 404, nil},
		{"GET /v1/link/saves/{scope}/{key}", "", 200, nil},
		{"PUT /v1/link/saves/{scope}/{key}", "", 200, "bytes"},
		{"GET /v1/link/folder", "", 200, nil},
		{"GET /v1/link/folder/snapshot", "", 200, nil},
		{"PUT /v1/link/folder/snapshot", "", 200, "bytes"},
		{"POST /v1/link/folder/missing", "", 200, "bytes"},
		{"POST /v1/link/folder/chunks", "", 200, "bytes"},
		{"POST /v1/link/folder/fetch", "", 200, "bytes"},
		{"POST /v1/link/folder/report", "", 200, object{}},
		{"GET /v1/proxies/{proxy}/folder", owners, 404, nil},
		{"PUT /v1/proxies/{proxy}/folder", "admin", 422, "not an archive"},
		{"POST /v1/proxies/{proxy}/restore", owners, 409, object{"collection_id": seat.CollectionID}},
		{"GET /v1/proxies/{proxy}/restore", owners, 404, nil},
		{"GET /v1/proxies/{proxy}/export", "admin", 200, nil},
		{"POST /v1/proxies/import", "admin", 422, "not an export"},
		{"GET /v1/proxies/{proxy}/players", owners, 200, nil},
		{"POST /v1/proxies/{proxy}/players/{player}/kick", owners, 204, nil},
		{"GET /v1/proxies/{proxy}/unticketed", owners, 200, nil},
		{"POST /v1/proxies/{proxy}/unticketed/kick", owners, 404, object{"name": "Sam"}},
		{"GET /v1/proxies/{proxy}/bans", owners, 200, nil},
		{"PUT /v1/proxies/{proxy}/bans/{player}", owners, 204, object{"reason": "griefing"}},
		{"DELETE /v1/proxies/{proxy}/bans/{player}", owners, 204, nil},
		{"GET /v1/proxies/{proxy}/allowed", owners, 200, nil},
		{"PUT /v1/proxies/{proxy}/allowed/{player}", owners, 204, nil},
		{"DELETE /v1/proxies/{proxy}/allowed/{player}", owners, 204, nil},
		{"POST /v1/proxies/{proxy}/announce", owners, 204, object{"message": "hello"}},
		{"PATCH /v1/me", signedIn, 200, object{"name": "Ann"}},
		{"GET /v1/proxies/{proxy}/recent", owners, 200, nil},
		{"GET /v1/proxies/{proxy}/profile", anyone, 200, nil},
		{"GET /v1/proxies/{proxy}/co-owners", owners, 200, nil},
		{"PUT /v1/proxies/{proxy}/co-owners/{player}", owners, 204, nil},
		{"DELETE /v1/proxies/{proxy}/co-owners/{player}", owners, 204, nil},
		{"GET /v1/proxies/{proxy}/storage", owners, 200, nil},
		{"POST /v1/proxies/{proxy}/verify", "admin", 200, nil},
		{"GET /v1/store", "admin", 200, nil},
		{"POST /v1/store/move", "admin", 200, nil},
		{"GET /v1/proxies/{proxy}/snapshots", owners, 200, nil},
		{"POST /v1/proxies/{proxy}/snapshots", owners, 422, object{"name": ""}},
		{"DELETE /v1/proxies/{proxy}/snapshots/{id}", owners, 409, nil},
		{"POST /v1/proxies/{proxy}/copy", owners, 409, object{"name": "Copy", "collection_id": seat.CollectionID}},
		{"DELETE /v1/proxies/{proxy}/data", owners, 409, nil},
		{"GET /v1/instances/{id}/console", "admin", 404, nil},
		{"POST /v1/instances/{id}/console", "admin", 204, object{"line": "say hello"}},
		{"POST /v1/announce", "service admin", 200, object{"message": "hello"}},
		{"GET /v1/maintenance", "service admin", 200, nil},
		{"PUT /v1/maintenance", "admin", 204, object{"message": "Back at noon."}},
		{"DELETE /v1/maintenance", "admin", 204, nil},
		{"POST /v1/blueprint/preview", "admin", 200, object{"revision": 1, "rules": []any{}}},
		{"GET /v1/players", "service admin", 422, nil},
		{"GET /v1/players/{player}/quota", "service admin", 200, nil},
		{"PUT /v1/players/{player}/quota", "service admin", 200, object{}},
		{"DELETE /v1/players/{player}", "service admin", 204, nil},
		{"POST /v1/characters", signedIn, 422, object{"realm": "none", "name": "Aria"}},
		{"GET /v1/characters", signedIn, 200, nil},
		{"GET /v1/characters/{id}", signedIn, 404, nil},
		{"PATCH /v1/characters/{id}", signedIn, 404, object{"name": "Aria"}},
		{"DELETE /v1/characters/{id}", signedIn, 404, nil},
		{"GET /v1/characters/{id}/save", "service admin", 404, nil},
		{"PUT /v1/characters/{id}/save", "service admin", 404, object{"revision": 0, "data": 1}},
		{"GET /v1/characters/{id}/saves", "service admin", 404, nil},
		{"GET /v1/characters/{id}/saves/{revision}", "service admin", 404, nil},
		{"GET /v1/proxies/{proxy}/saves", "service admin", 200, nil},
		{"PUT /v1/proxies/{proxy}/saves/{scope}/{key}", "service admin", 409, object{"revision": 9, "data": 1}},
		{"POST /v1/proxies/{proxy}/messages", "service admin", 204, object{"topic": "chat", "data": 1}},
		{"POST /v1/realms/{realm}/messages", "service admin", 422, object{"topic": "chat", "data": 1}},
		{"POST /v1/parties", signedIn, 201, nil},
		{"GET /v1/party", signedIn, 200, nil},
		{"POST /v1/parties/{code}/join", signedIn, 404, nil},
		{"POST /v1/party/members/{player}/promote", signedIn, 404, nil},
		{"DELETE /v1/party/members/{player}", signedIn, 204, nil},
		{"DELETE /v1/party", signedIn, 204, nil},
		{"GET /v1/collections", "admin", 200, nil},
		{"GET /v1/collections/{id}", owners, 200, nil},
		{"GET /v1/instances", "admin", 200, nil},
		{"GET /v1/instances/{id}", "admin", 200, nil},
		{"GET /v1/containers", "admin", 200, nil},
		{"GET /v1/containers/{id}/log", "admin", 200, nil},
		{"GET /v1/builds", "admin", 200, nil},
		{"GET /v1/builds/{name}", "admin", 200, nil},
		{"GET /v1/blueprint", "admin", 200, nil},
		{"PUT /v1/blueprint", "admin", 200, object{"revision": 1, "rules": []any{}}},
		{"GET /v1/hosts/link", "host", 426, nil},
		{"GET /v1/hosts", "admin", 200, nil},
		{"GET /v1/hosts/{name}", "admin", 404, nil},
		{"GET /v1/hosts/{name}/log", "admin", 404, nil},
		{"POST /v1/hosts/{name}/cordon", "admin", 404, nil},
		{"POST /v1/hosts/{name}/drain", "admin", 404, nil},
		{"POST /v1/hosts/{name}/activate", "admin", 404, nil},
		{"POST /v1/hosts/{name}/revoke", "admin", 404, nil},
		{"DELETE /v1/hosts/{name}", "admin", 404, nil},
		{"POST /registry/servers/", "registry admin", 201, object{"address": "127.0.0.1:7777", "priority": 0}},
		{"GET /v1/registry/servers", "admin", 200, nil},
		{"POST /registry/servers/{addr}/keepalive", "registry admin", 404, nil},
		{"DELETE /registry/servers/{addr}", "registry admin", 204, nil},
		{"POST /registry/allocate", "service admin", 503, object{"attributes": object{"mode": "none"}}},
		{"GET /v1/gateways/link", "gateway", 404, nil}, // this manager takes none
		{"GET /v1/gateways", "admin", 200, nil},
		{"GET /v1/proxies/{proxy}/traffic", owners, 200, nil},
		{"GET /v1/regions", anyone, 200, nil},
		{"POST /v1/quickplay", signedIn, 422, object{"profile": "none"}},
		{"GET /v1/overview", "admin", 200, nil},
		{"GET /v1/players/{player}", "admin", 200, nil},
		{"GET /v1/proxies/{proxy}/queues", owners, 200, nil},
		{"GET /v1/audit", "admin", 200, nil},
		{"POST /v1/apply", "admin", 200, worlds},
		{"POST /v1/instances/{id}/drain", "admin", 200, nil},
		{"POST /v1/collections/{id}/archive", owners, 202, nil},
		{"DELETE /v1/proxies/{proxy}", owners, 204, nil},
	}

	var tested, described []string
	for _, row := range table {
		tested = append(tested, row.route)
		for name, token := range callers {
			switch allowed := slices.Contains(strings.Fields(row.who), name); {
			case row.status == 101:
				w, status := s.dial(token, strings.TrimPrefix(row.route, "GET "), "")
				if allowed {
					w.await("hello")
				} else if status != 401 { // a browser's link says who it is in its first message
					w.send(object{"type": "auth", "token": token})
					var err error
					for err == nil {
						_, _, err = w.conn.Read(t.Context())
					}
					assert.EqualValues(t, wire.CloseUnauthenticated, websocket.CloseStatus(err), name)
				}
			case allowed:
				a := s.do(token, fill.Replace(row.route), row.body)
				assert.Equal(t, row.status, a.status, "%s as %s: %s", row.route, name, a.text)
			case token == "" || row.who == "": // a game's route knows only link tokens
				s.do(token, fill.Replace(row.route), row.body).refused(401, wire.Unauthenticated)
			default:
				s.do(token, fill.Replace(row.route), row.body).refused(403, wire.Forbidden)
			}
		}
		if row.who != "" {
			s.do(s.admin+"x", fill.Replace(row.route), row.body).refused(401, wire.Unauthenticated)
		}
	}
	for path, methods := range as[struct{ Paths map[string]object }](s.do("", "GET /openapi.json", nil)).Paths {
		for method := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	require.ElementsMatch(t, described, tested, "every route needs a row in the table")
}

func TestGuests(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.do("", "POST /v1/guest", nil).refused(403, wire.Forbidden)

	s.options.Config.Auth.Guests, s.options.Config.Limits.GuestsPerMinute = true, 2
	s = s.replica()
	first, second := as[wire.Guest](s.do("", "POST /v1/guest", nil)), as[wire.Guest](s.do("", "POST /v1/guest", "{}"))
	require.NotEqual(t, first.Player, second.Player)
	require.Equal(t, first.Player, s.create(first.Token, nil).Owner)
	s.do("", "POST /v1/guest", nil, "X-Forwarded-For", "203.0.113.7").refused(429, wire.RateLimited)

	s.options.Config.TrustedProxies = []string{"127.0.0.0/8"}
	s = s.replica()
	for i := range 3 {
		s.do("", "POST /v1/guest", nil, "X-Forwarded-For", fmt.Sprint("203.0.113.", i)).is(200)
	}
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *manager.Options) {
		o.Config.Limits.GuessesPerMinute, o.Config.Limits.AddressGuessesPerMinute = 2, 3
	})
	other := s.replica()
	p := s.create(s.ann, object{"password": "first"})
	join := func(at *site, token, password string) answer {
		return at.do(token, "POST /v1/proxies/"+p.Code+"/join", object{"password": password})
	}
	join(other, s.bob, "").refused(403, wire.PasswordRequired)
	join(other, s.bob, "First").refused(403, wire.WrongPassword)
	join(other, s.bob, "First").refused(403, wire.WrongPassword)
	limited := join(other, s.bob, "First")
	limited.refused(429, wire.RateLimited)
	require.Regexp(t, `^[1-9]\d?$`, limited.header.Get("Retry-After"))
	require.Equal(t, wire.Sleeping, s.proxy("", p.ID).State, "a refused join wakes nothing")

	newcomer := token(t, auth.Player, "newcomer")
	join(other, newcomer, "first").is(202)
	join(other, s.ann, "").is(202)
	join(other, s.service, "").is(202)

	s.do(s.ann, "PATCH /v1/proxies/"+p.ID, object{"password": "second"}).is(200)
	join(other, newcomer, "first").refused(403, wire.WrongPassword)
	join(other, token(t, auth.Player, "friend"), "second").is(202)
	s.do(s.ann, "PATCH /v1/proxies/"+p.ID, object{"password": nil}).is(200)
	join(other, s.bob, "").is(202)
	s.do(s.ann, "PATCH /v1/proxies/"+p.ID, object{"closed": true}).is(200)
	join(other, s.bob, "").refused(409, wire.ProxyClosed)
}

func TestCrossOrigin(t *testing.T) {
	t.Parallel()
	const friend, stranger = "https://game.example", "https://other.example"
	s := newSite(t, func(o *manager.Options) { o.Config.CORSOrigins = []string{friend} })
	preflight := s.do("", "OPTIONS /v1/proxies/main/join", nil, "Origin", friend, "Access-Control-Request-Method", "POST").is(204)
	require.Contains(t, preflight.header.Get("Access-Control-Allow-Headers"), "Authorization")
	for _, route := range []string{"OPTIONS /v1/proxies", "GET /v1/proxies", "GET /v1/audit", "GET /v1/nothing"} {
		require.Equal(t, friend, s.do("", route, nil, "Origin", friend).header.Get("Access-Control-Allow-Origin"), route)
		require.Empty(t, s.do("", route, nil, "Origin", stranger).header.Get("Access-Control-Allow-Origin"), route)
	}
	for origin, want := range map[string]int{"": 101, friend: 101, s.url: 101, stranger: 403, "null": 403} {
		_, status := s.dial("", "/v1/events", origin)
		require.Equal(t, want, status, origin)
	}
	require.Equal(t, "Origin", s.do("", "GET /v1/proxies", nil).header.Get("Vary"))

	// A page has no header to put a token in, on either socket.
	events, _ := s.dial("", "/v1/events", friend)
	events.send(object{"type": "auth", "token": s.ann})
	events.await("hello", `"player":"ann"`)
	require.Equal(t, friend, s.do(s.ann, "POST /v1/proxies/main/join", nil, "Origin", friend).is(202).header.Get("Access-Control-Allow-Origin"))
	game, _ := s.dial("", "/v1/link", friend)
	game.send(object{"type": "auth", "token": s.assignment().Token})
	game.send(object{"type": "hello", "id": 1, "players": []any{}})
	game.await("start")
}
