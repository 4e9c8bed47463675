package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestBadInputIsAProblem(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, seat := s.play("main", 1)
	archive, drain := "POST /v1/collections/"+seat.CollectionID+"/archive", "POST /v1/instances/"+seat.InstanceID+"/drain"
	const create, patch, join = "POST /v1/proxies", "PATCH /v1/proxies/main", "POST /v1/proxies/main/join"

	for _, route := range []string{create, patch, join, archive, drain} {
		for _, body := range []string{"{", "[]", `"text"`, "\x00", "{} {}", `{"nmae":"x"}`, `{"nmae":null}`, strings.Repeat("[", 20_000)} {
			s.do(s.admin, route, body).refused(422, wire.Invalid)
		}
		big := "{}" + strings.Repeat(" ", world.MaxBody-1)
		s.do(s.admin, route, big, "Expect", "100-continue").refused(413, wire.TooLarge)
		s.do(s.admin, route, strings.NewReader(big)).refused(413, wire.TooLarge)
		s.do(s.admin, route+"?wiat=1", "{}").refused(422, wire.Invalid)
	}
	s.do(s.admin, patch, strings.NewReader("{}"+strings.Repeat(" ", world.MaxBody-2))).is(200)
	s.do(s.admin, "POST /v1/apply", strings.NewReader(strings.Repeat(" ", world.MaxYAML+1))).refused(413, wire.TooLarge)
	s.do(s.admin, patch, object{"data": strings.Repeat("x", world.MaxProxyData)}).refused(413, wire.TooLarge)

	for route, keys := range map[string]string{
		create: "name profile code owner description region mode map", patch: "name owner description region mode map",
		join: "zone character with version", archive: "reason drain", drain: "reason drain",
	} {
		for key := range strings.FieldsSeq(keys) {
			for _, value := range []any{"a\x00b", strings.Repeat("x", 3000), 7} {
				body := object{}
				if route == create {
					body = object{"name": "World", "profile": "open"}
				}
				body[key] = value
				assert.Regexp(t, key+"|duration", s.do(s.admin, route, body).refused(422, wire.Invalid), route)
			}
		}
	}
	for _, body := range []string{`{"max_players":-1}`, `{"max_players":1e30}`, `{"max_players":1.5}`, `{"name":" "}`, "{\"data\":\"\xff\"}", "null", ""} {
		s.do(s.admin, patch, body).refused(422, wire.Invalid)
	}
	for _, route := range []string{
		"GET /v1/proxies?limit=0", "GET /v1/proxies?limit=201", "GET /v1/proxies?limit=x", "GET /v1/proxies?sort=size", "GET /v1/proxies?serach=x",
		"GET /v1/proxies?q=%00", "GET /v1/proxies?q=%ff", "GET /v1/proxies?q=100%", "GET /v1/proxies?q=a;b", "GET /v1/proxies?mode=a&mode=b",
		"GET /v1/instances?collection=x", "GET /v1/proxies/main/saves/moon/x", "GET /v1/proxies/main/saves/world/%00", "GET /v1/events",
		join + "?wait=61s", join + "?wait=-1", archive + "?wait=soon", "DELETE /v1/proxies/main/join?players=%00", "POST /v1/apply",
	} {
		s.do(s.admin, route, nil).refused(422, wire.Invalid)
	}
	const nobody = "00000000-0000-0000-0000-000000000000"
	for _, ref := range []string{"nothing", nobody, "%00", "%ff"} {
		for _, route := range []string{
			"GET /%s", "POST /v1/%s", "GET /v1/proxies/%s", "DELETE /v1/proxies/%s", "POST /v1/proxies/%s/join", "DELETE /v1/proxies/%s/join", "GET /v1/proxies/main/%s",
			"GET /v1/collections/%s", "POST /v1/collections/%s/archive", "GET /v1/instances/%s", "POST /v1/instances/%s/drain", "GET /v1/containers/%s/log",
		} {
			s.do(s.admin, fmt.Sprintf(route, ref), nil).refused(404, wire.NotFound)
		}
	}
	for _, route := range []string{"GET /v1/guest", "PUT /v1/proxies/main", "GET /v1/proxies/main/join", "DELETE /v1/proxies", "POST /healthz"} {
		a := s.do(s.admin, route, nil)
		a.refused(405, wire.MethodNotAllowed)
		assert.NotEmpty(t, a.header.Get("Allow"), route)
	}
	unsigned := "eyJhbGciOiJub25lIn0." + strings.Split(s.admin, ".")[1] + "."
	for _, broken := range []string{"x", "a.b.c", unsigned, strings.Repeat("x", 20_000), tokenFor(t, auth.Admin, "root", -time.Hour)} {
		s.do(broken, "GET /v1/audit", nil).refused(401, wire.Unauthenticated)
	}
	require.Equal(t, wire.Running, s.proxy("", "main").State)
}

func TestOutages(t *testing.T) {
	t.Parallel()
	for _, away := range []string{"PostgreSQL", "Redis"} {
		for fault, cause := range map[string]func(*stores.Wire){"cut": (*stores.Wire).Cut, "frozen": (*stores.Wire).Freeze} {
			t.Run(away+" "+fault, func(t *testing.T) {
				t.Parallel()
				var relay *stores.Wire
				s := newSite(t, func(o *manager.Options) {
					address := map[string]*string{"PostgreSQL": &o.DatabaseURL, "Redis": &o.RedisURL}[away]
					relay = stores.Relay(t, *address)
					*address = relay.URL
				})
				defer relay.Restore()
				const join = "POST /v1/proxies/main/join"
				cause(relay)
				s.do(s.ann, join, nil).refused(503, wire.Unavailable)
				s.until("readyz fails", func() bool { return s.do("", "GET /readyz", nil).status == 503 })
				s.do("", "GET /healthz", nil).is(200)

				// From here on a refusal waits for nothing: these rounds would outlast patience if each waited for a timeout.
				began := time.Now()
				for range 20 {
					a := s.do(s.ann, join, nil)
					require.NotContains(t, a.refused(503, wire.Unavailable), "127.0.0.1")
					require.NotEmpty(t, a.header.Get("Retry-After"))
					s.do(s.admin, "PATCH /v1/proxies/main", object{"name": "Lost"}).refused(503, wire.Unavailable)
					s.do("", "GET /v1/proxies", nil).is(map[string]int{"PostgreSQL": 503, "Redis": 200}[away])
					require.Less(t, time.Since(began), patience/2)
				}

				relay.Restore()
				s.until("it has recovered", func() bool { return s.do("", "GET /readyz", nil).status == 200 && s.do(s.ann, join, nil).status == 202 })
				s.link()
				s.do(s.ann, join+"?wait=30s", nil).is(200)
				require.Equal(t, "Main", s.proxy("", "main").Name)
			})
		}
	}
}
