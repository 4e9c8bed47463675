package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const registryWorlds = `
builds:
  - {name: game, registry: {attributes: {game: meadow}}, ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}
profiles:
  - {name: plain, build: game, zones: [{name: main, map: Meadow, max_players: 4}]}
proxies:
  - {code: home, name: Home, profile: plain}
`

// registryRig registers with one replica, and does the rest with another.
type registryRig struct {
	*worldtest.World
	t              *testing.T
	other          *worldtest.Replica
	fleet, service string
}

func newRegistryRig(t *testing.T) registryRig {
	w := worldtest.New(t, registryWorlds, worldtest.Providers(), worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{
			{Name: "west", Kind: config.KindRegistry, Region: "eu", Registry: config.Registry{CallbackNetworks: []string{"127.0.0.1/32"}}},
			{Name: "east", Kind: config.KindRegistry, Region: "asia"},
		}
	}))
	return registryRig{w, t, w.AddReplica(), w.Token(auth.Registry, "fleet"), w.Token(auth.Service, "matchmaker")}
}

func (r registryRig) register(address, more string) {
	r.t.Helper()
	got := r.Do("POST", "/registry/servers/", r.fleet, fmt.Sprintf(`{"address": %q, %s}`, address, more))
	require.Equal(r.t, http.StatusCreated, got.Status, "%s", got.Body)
}

func (r registryRig) keepAlive(address, token string, body any) (int, *wire.Assignment) {
	got := r.other.Do("POST", "/registry/servers/"+address+"/keepalive", token, body)
	var p wire.RegistryProblem
	_ = json.Unmarshal(got.Body, &p)
	return got.Status, p.Payload
}

func (r registryRig) alive(address string, body any) bool {
	r.t.Helper()
	status, _ := r.keepAlive(address, r.fleet, body)
	require.Contains(r.t, []int{http.StatusNoContent, http.StatusNotFound}, status)
	return status == http.StatusNoContent
}

// allocate returns no address if there is no capacity.
func (r registryRig) allocate(body string) (a wire.Allocated) {
	r.t.Helper()
	got := r.other.Do("POST", "/registry/allocate", r.service, body)
	if got.Status == http.StatusServiceUnavailable {
		require.Equal(r.t, wire.NoCapacity, got.Problem().Code)
		require.Equal(r.t, "1", got.Header.Get("Retry-After"))
		return a
	}
	require.Equal(r.t, http.StatusOK, got.Status, "%s", got.Body)
	require.NoError(r.t, json.Unmarshal(got.Body, &a))
	return a
}

// callback serves handle, and returns a registration's member for it.
func (r registryRig) callback(token string, handle http.HandlerFunc) string {
	s := httptest.NewServer(handle)
	r.t.Cleanup(s.Close)
	return fmt.Sprintf(`"callback": {"url": "%s/allocate", "token": %q}`, s.Listener.Addr(), token)
}

// game listens, and runs the demo once it is sent an assignment.
func (r registryRig) game() (string, chan<- wire.Assignment) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	assigned, done := make(chan wire.Assignment, 1), make(chan struct{})
	go func() {
		defer close(done)
		defer listener.Close()
		select {
		case a := <-assigned:
			_ = demo.Serve(r.t.Context(), a, listener, nil)
		case <-r.t.Context().Done():
		}
	}()
	r.t.Cleanup(func() { <-done })
	return listener.Addr().String(), assigned
}

func TestRegistryAllocatesByPriorityThenAge(t *testing.T) {
	r := newRegistryRig(t)
	r.register("127.0.0.1:1", `"priority": 5, "attributes": {"a": "1", "b": "2", "c": "3"}`)
	r.register("127.0.0.1:3", `"priority": 1, "attributes": {"a": "1", "b": "2", "c": "4"}, "unknown": true`)
	r.register("127.0.0.1:2", `"priority": 1`)
	r.register("127.0.0.1:4", `"priority": 0, "region": "eu"`)
	r.register("127.0.0.1:5", `"priority": 0, "region": "asia"`)
	r.register("[::1]:6", `"priority": 0, "region": "us", "ports": {"query": 9}`)

	var first, second wire.Page[wire.RegisteredServer]
	admin := r.Token(auth.Admin, "admin")
	require.NoError(t, json.Unmarshal(r.Do("GET", "/v1/registry/servers?limit=4", admin, nil).Body, &first))
	require.NoError(t, json.Unmarshal(r.Do("GET", "/v1/registry/servers?cursor="+*first.NextCursor, admin, nil).Body, &second))
	providerOf := map[string]string{}
	for _, s := range append(first.Items, second.Items...) {
		providerOf[s.Region] += s.Provider[:1]
	}
	require.Equal(t, map[string]string{"eu": "wwww", "asia": "e", "us": "w"}, providerOf)

	require.Empty(t, r.allocate(`{"attributes": {"a": "2"}}`).Address)
	require.Equal(t, "127.0.0.1:1", r.allocate(`{"region": "eu", "attributes": {"a": "1", "b": "2", "c": "3"}}`).Address)
	for _, want := range []string{"127.0.0.1:4", "127.0.0.1:3", "127.0.0.1:2", ""} {
		require.Equal(t, want, r.allocate(`{"region": "eu"}`).Address)
	}
	require.False(t, r.alive("127.0.0.1:4", nil))
	require.Equal(t, "127.0.0.1:5", r.allocate(`{"region": "asia"}`).Address)

	for _, spelling := range []string{"[::1]:6", url.QueryEscape("[::1]:6"), url.PathEscape("[0:0::1]:6")} {
		require.True(t, r.alive(spelling, nil), spelling)
	}
	require.Equal(t, wire.Allocated{Address: "[::1]:6", IP: "::1", Ports: map[string]int{"game": 6, "query": 9}, Payload: []byte("null")}, r.allocate(`{"region": "us"}`))
}

func TestRegistryNeverSharesAServer(t *testing.T) {
	r := newRegistryRig(t)
	const servers = 40
	for i := range servers {
		r.register(fmt.Sprintf("127.0.0.1:%d", i+1), `"priority": 0, "attributes": {"a": "1"}`)
	}
	answers := make([]worldtest.Response, servers+10)
	var wg sync.WaitGroup
	for i := range answers {
		replica, body := []*worldtest.Replica{r.Replica, r.other}[i%2], []string{`{}`, `{}`, `{"attributes": {"a": "1"}}`}[i%3]
		wg.Go(func() { answers[i] = replica.Do("POST", "/registry/allocate", r.service, body) })
		wg.Go(func() { r.keepAlive(fmt.Sprintf("127.0.0.1:%d", i+1), r.fleet, nil) })
	}
	wg.Wait()
	given := map[string]bool{}
	for _, got := range answers {
		if got.Status != http.StatusOK {
			require.Equal(t, wire.NoCapacity, got.Problem().Code)
			continue
		}
		require.False(t, given[string(got.Body)], "%s was given twice", got.Body)
		given[string(got.Body)] = true
	}
	require.Len(t, given, servers)
}

func TestRegistryEntriesEnd(t *testing.T) {
	r := newRegistryRig(t)
	got := r.Do("POST", "/registry/servers", r.fleet, `{"address": "127.0.0.1:1", "priority": 0}`)
	require.JSONEq(t, `{"address": "127.0.0.1:1", "timeout": 60}`, string(got.Body))
	r.register("127.0.0.1:2", `"priority": 1`)
	r.register("127.0.0.1:3", `"priority": 2, "timeout": 3600`)
	require.True(t, r.alive("127.0.0.1:2", `{"timeout": 300}`))
	for range 2 {
		require.Equal(t, http.StatusNoContent, r.other.Do("DELETE", "/registry/servers/127.0.0.1:3", r.fleet, nil).Status)
	}
	for range 3 {
		r.Clock.Advance(200 * time.Second)
		require.True(t, r.alive("127.0.0.1:2", nil), "a keep-alive repeats the last timeout")
	}
	require.False(t, r.alive("127.0.0.1:1", nil))
	r.Clock.Advance(300 * time.Second)
	require.Empty(t, r.allocate(`{}`).Address)
	r.Eventually("expired servers to be cleared", func() bool { return r.Count(`SELECT count(*) FROM registry_lines`) == 0 })
}

func TestRegistryRefusals(t *testing.T) {
	r := newRegistryRig(t)
	refused := func(path, token, body string, status int, word string) {
		t.Helper()
		got := r.Do("POST", path, token, body)
		var p wire.RegistryProblem
		require.NoError(t, json.Unmarshal(got.Body, &p))
		require.Equal(t, status, got.Status, "%s", got.Body)
		require.Contains(t, p.Detail, word)
		require.Equal(t, p.Detail, p.Message)
	}
	refused("/registry/servers/", "", `{}`, 401, "token")
	refused("/registry/servers/", r.service, `{}`, 403, "registry")
	refused("/registry/allocate", r.fleet, `{}`, 403, "service")
	refused("/registry/allocate", r.service, `[`, 422, "JSON")
	refused("/registry/allocate", r.service, strings.Repeat(" ", 256<<10+1), 413, "limit")
	refused("/registry/servers/127.0.0.1:1/keepalive", r.fleet, ``, 404, "register")
	refused("/registry/servers/", r.fleet, `{"address": "127.0.0.1:1"}`, 422, "priority")
	refused("/registry/servers/", r.fleet, `{"address": "127.0.0.1", "priority": 0}`, 422, "address")
	for more, word := range map[string]string{
		`"timeout": 0`:                                         "timeout",
		`"timeout": 3601`:                                      "timeout",
		`"timeout": "60s"`:                                     "timeout",
		`"ports": {"game": 70000}`:                             "ports",
		`"attributes": {"a": "\u0000"}`:                        "attribute",
		`"callback": {"url": "http://127.0.0.1:1"}`:            "no scheme",
		`"callback": {"url": "127.0.0.1:1", "token": "a\nb"}`:  "callback.token",
		`"callback": {"url": "127.0.0.1:1"}, "region": "asia"`: "callback_networks",
	} {
		refused("/registry/servers/", r.fleet, `{"address": "127.0.0.1:1", "priority": 0, `+more+`}`, 422, word)
	}
	require.Zero(t, r.Count(`SELECT count(*) FROM registry_servers`))
}

func TestRegistryAllocationCallsBack(t *testing.T) {
	r := newRegistryRig(t)
	r.register("127.0.0.1:1", `"priority": 0, `+r.callback("old", http.NotFound))
	r.register("127.0.0.1:2", `"priority": 1, `+r.callback("s3cret", func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		fmt.Fprintf(w, `{"call": "%s %s %s", "body": %s}`, req.Method, req.URL, req.Header.Get("Authorization"), body)
	}))
	listed := string(r.Do("GET", "/v1/registry/servers", r.Token(auth.Admin, "admin"), nil).Body)
	require.Contains(t, listed, `"has_callback":true`)

	got := r.allocate(`{"payload": {"match": 7}}`)
	require.Equal(t, "127.0.0.1:2", got.Address)
	require.Equal(t, "s3cret", got.Token)
	require.JSONEq(t, `{"call": "POST /allocate Bearer s3cret", "body": {"payload": {"match": 7}}}`, string(got.Payload))
	require.False(t, r.alive("127.0.0.1:1", nil))
	require.NotContains(t, listed+r.Log(), "s3cret")
}

func TestRegistryBacksAWorldPastARefusal(t *testing.T) {
	r := newRegistryRig(t)
	const matching = `"attributes": {"game": "meadow"}, `
	read := func(req *http.Request) wire.Assignment {
		var body struct{ Payload wire.Assignment }
		_ = json.NewDecoder(req.Body).Decode(&body)
		return body.Payload
	}
	spurned := make(chan wire.Assignment, 1)
	address, assign := r.game()
	r.register("127.0.0.1:1", `"priority": 0`)
	r.register("127.0.0.1:2", matching+`"priority": 1, `+r.callback("old", func(w http.ResponseWriter, req *http.Request) {
		spurned <- read(req)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	r.register(address, matching+`"priority": 2, `+r.callback("new", func(_ http.ResponseWriter, req *http.Request) { assign <- read(req) }))

	require.Equal(t, "ws://"+address, r.other.Seat("ann", "home").Connection.URL)
	r.AwaitInstance((<-spurned).InstanceID, wire.Failed)
	require.True(t, r.alive("127.0.0.1:1", nil))
	status, payload := r.keepAlive(address, r.fleet, nil)
	require.Equal(t, http.StatusNotFound, status)
	require.Nil(t, payload)

	r.Archive("home")
	r.Eventually("the claim to go", func() bool { return r.Count(`SELECT count(*) FROM registry_claims`) == 0 })
}

func TestRegistryBacksAWorldWithNoCallback(t *testing.T) {
	r := newRegistryRig(t)
	const entry = `"priority": 0, "attributes": {"game": "meadow"}`
	address, assign := r.game()
	awaitAssignment := func() (a *wire.Assignment) {
		r.Eventually("an assignment", func() bool {
			r.Join("ann", "home")
			_, a = r.keepAlive(address, r.fleet, nil)
			return a != nil
		})
		return a
	}
	r.AwaitReason("ann", "home", wire.ReasonNoCapacity)
	r.register(address, entry)
	crashed := awaitAssignment()

	// Its successor is a new server, and gets an instance of its own.
	r.register(address, entry)
	r.AwaitInstance(crashed.InstanceID, wire.Failed)
	a := awaitAssignment()
	require.NotEqual(t, crashed.InstanceID, a.InstanceID)
	require.Equal(t, "Meadow", a.Map)

	status, payload := r.keepAlive(address, r.Token(auth.Registry, "stranger"), nil)
	require.Equal(t, http.StatusNotFound, status)
	require.Nil(t, payload)

	assign <- *a
	require.Equal(t, "ws://"+address, r.Seat("ann", "home").Connection.URL)
	status, payload = r.keepAlive(address, r.fleet, nil)
	require.Equal(t, http.StatusNotFound, status)
	require.Nil(t, payload, "the link is open")

	require.Equal(t, http.StatusNoContent, r.Do("DELETE", "/registry/servers/"+address, r.fleet, nil).Status)
	require.Equal(t, 1, r.Count(`SELECT count(*) FROM registry_claims WHERE NOT replaced`), "deregistering ends no instance")
}
