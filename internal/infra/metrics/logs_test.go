package metrics_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const requestID = "X-Request-Id"

// logged waits for a line that has all the parts.
func logged(w *worldtest.World, parts ...string) {
	w.Eventually("a line with "+strings.Join(parts, " and "), func() bool {
	lines:
		for line := range strings.Lines(w.Log()) {
			for _, part := range parts {
				if !strings.Contains(line, part) {
					continue lines
				}
			}
			return true
		}
		return false
	})
}

func TestRequestIDs(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "", worldtest.Config(func(c *config.Config) { c.CORSOrigins = []string{"*"} }))
	require.Equal(t, "From-the.balancer:1", w.Do("GET", "/nowhere", "", nil, requestID, "From-the.balancer:1").Header.Get(requestID))
	made := map[string]bool{}
	for _, given := range []string{"", "two words", `"}`, "é", strings.Repeat("a", 65), w.Token(auth.Player, "ada")} {
		id := w.Do("GET", "/healthz", "", nil, requestID, given).Header.Get(requestID)
		require.Regexp(t, "^[0-9a-f]{16}$", id)
		require.NotContains(t, made, id)
		made[id] = true
	}
	for range 300 { // past the end of a lot
		made[w.Do("GET", "/healthz", "", nil).Header.Get(requestID)] = true
	}
	require.Len(t, made, 306)
	header := w.Do("OPTIONS", "/v1/proxies", "", nil, "Origin", "https://play.example").Header
	require.Contains(t, header.Get("Access-Control-Expose-Headers"), requestID)
	require.Contains(t, header.Get("Access-Control-Allow-Headers"), requestID)
}

func TestLinesHaveIDsAndNoSecrets(t *testing.T) {
	t.Parallel()
	const code, password, guess = "hidden-valley", "open-sesame", "open-barley"
	w := worldtest.New(t, worlds, worldtest.Auto())
	admin, ada := w.Token(auth.Admin, "ops"), w.Token(auth.Player, "ada")
	call := func(id string, status int, method, path, token string, body any) {
		t.Helper()
		r := w.Do(method, path, token, body, requestID, id)
		require.Equal(t, status, r.Status, "%s", r.Body)
	}
	world := object{"code": code, "name": "Valley", "profile": "open", "password": password, "public": false}
	call("create", http.StatusCreated, "POST", "/v1/proxies", admin, world)
	proxy := "proxy=" + w.Proxy(code).ID
	logged(w, "level=INFO", `msg="change made"`, "request=create ", "action=proxy.create", "actor=ops", proxy)
	call("again", http.StatusConflict, "POST", "/v1/proxies", admin, world)
	logged(w, "level=INFO", "request=again ", "outcome=conflict")
	call("dry", http.StatusOK, "POST", "/v1/apply?dry_run=true", admin, strings.Replace(worlds, "Main", "Renamed", 1))
	logged(w, "level=DEBUG", "request=dry ")

	join := "/v1/proxies/" + code + "/join?wait=30s"
	call("guess", http.StatusForbidden, "POST", join, ada, object{"password": guess})
	logged(w, "level=INFO", "request=guess ", "outcome=wrong_password", "actor=ada", proxy)
	call("forged", http.StatusUnauthorized, "POST", join, ada+"x", nil)
	logged(w, "level=INFO", "request=forged ", "outcome=unauthenticated")
	call("seat", http.StatusOK, "POST", join, ada, object{"password": password})
	logged(w, "level=DEBUG", "request=seat ", proxy)

	seat, err := w.Player("ada").Join(t.Context(), code, wire.Join{Password: password}, 0)
	require.NoError(t, err)
	g := w.Game(seat.InstanceID)
	g.Admit(seat.Ticket)
	call("drain", http.StatusOK, "POST", "/v1/instances/"+seat.InstanceID+"/drain", admin, object{})
	logged(w, "level=INFO", "request=drain ", proxy, "instance="+seat.InstanceID)
	for _, message := range []string{"container started", "instance ready", "instance stopped"} {
		logged(w, "level=INFO", message, proxy, "collection="+seat.CollectionID, "instance="+seat.InstanceID, "container="+g.Container.ID)
	}
	for _, secret := range []string{code, password, guess, admin, ada, seat.Ticket, g.Assignment.Token} {
		require.NotContains(t, w.Log(), secret)
	}
}

func TestAFloodOfRefusalsIsNotAFloodOfLines(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "", listening)
	for range 400 {
		w.Do("GET", "/v1/audit", "", nil)
	}
	expect(t, w, w.Replica, values{`requests_total{outcome="unauthenticated",route="GET /v1/audit"}`: 400})
	require.InDelta(t, 200, strings.Count(w.Log(), `level=INFO msg="request refused"`), 80) // 120, and two more each second
}
