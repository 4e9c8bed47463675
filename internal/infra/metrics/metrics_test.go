package metrics_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/memory"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const worlds = `builds:
  - {name: game, command: [game], ports: {game: 7777/udp}}
profiles:
  - {name: open, build: game, start_timeout: 5m, zones: [{name: field, max_players: 2}]}
proxies:
  - {code: main, name: Main, profile: open}
  - {code: other, name: Other, profile: open}
`

var listening = worldtest.Config(func(c *config.Config) { c.MetricsListen = "127.0.0.1:0" })

// scraped is the text of /metrics.
type scraped string

func get(t *testing.T, r *worldtest.Replica, path string) (int, string) {
	t.Helper()
	response, err := (&http.Client{Timeout: worldtest.Timeout}).Get("http://" + r.Server.MetricsAddress() + path)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func scrape(t *testing.T, r *worldtest.Replica) scraped {
	t.Helper()
	status, text := get(t, r, "/metrics")
	require.Equal(t, http.StatusOK, status, text)
	return scraped(text)
}

// value is that of one series, written as it is served but for its prefix, or -1.
func (s scraped) value(series string) float64 {
	_, rest, found := strings.Cut(string(s), "\nworldtree_"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	if n, err := strconv.ParseFloat(text, 64); found && err == nil {
		return n
	}
	return -1
}

func (s scraped) labels(metric string) (values map[string][]string, exists bool) {
	values = map[string][]string{}
	for _, line := range regexp.MustCompile(`(?m)^`+metric+`[{ ].*`).FindAllString(string(s), -1) {
		exists = true
		for _, m := range matcher.FindAllStringSubmatch(line, -1) {
			values[m[1]] = append(values[m[1]], m[2])
		}
	}
	return values, exists
}

type values = map[string]float64

// expect scrapes until the series have these values. It moves the clock past the gauges' cache if they have not.
func expect(t *testing.T, w *worldtest.World, r *worldtest.Replica, want values) (s scraped) {
	t.Helper()
	got := values{}
	for deadline, tries := time.Now().Add(worldtest.Timeout), 0; time.Now().Before(deadline); tries++ {
		s = scrape(t, r)
		for series := range want {
			got[series] = s.value(series)
		}
		if fmt.Sprint(got) == fmt.Sprint(want) {
			break
		}
		if time.Sleep(100 * time.Millisecond); tries == 1 && strings.Contains(fmt.Sprint(want), "installation_") {
			w.Clock.Advance(5 * time.Second)
		}
	}
	require.Equal(t, want, got)
	return s
}

// idle is a provider with spares, that fits no build.
type idle struct{ *memory.Provider }

func (idle) Fits(providers.Build) bool { return false }

func (idle) Room(context.Context, []providers.Build) (providers.Room, error) {
	return providers.Room{Spare: new(3)}, nil
}

func TestMain(m *testing.M) { stores.Main(m) }

func TestMetricsFollowAnEvening(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worlds, listening, worldtest.Relayed(), worldtest.MoreProviders(reconcile.Provider{Name: "idle", Provider: idle{memory.New(nil)}}))
	second := w.AddReplica()
	w.Memory.SetCapacity(1)

	// Ada asks one replica, and gets her seat from the other 21 s later.
	w.Join("ada", "main")
	g := w.NextGame()
	w.Clock.Advance(21 * time.Second)
	g.Boot()
	w.AwaitProxy("main", wire.Running)
	ada := g.Admit(second.Seat("ada", "main").Ticket)
	expect(t, w, second, values{
		`joins_total{outcome="ready"}`: 1, `time_to_seat_seconds_bucket{le="20"}`: 0, `time_to_seat_seconds_bucket{le="120"}`: 1, "links": 0,
	})
	g.Admit(w.Seat("bob", "main").Ticket)
	g.TryAdmit("a-false-ticket").Refused(wire.BadTicket)
	g.TryAdmit("").Refused(wire.BadTicket)
	g.Save("world", "k", 0, "1").Is("saved")
	g.Save("world", "k", 0, "2").Refused(wire.Conflict)
	g.Save("nowhere", "k", 0, "2").Refused(wire.Invalid)
	w.Join("cy", "other")
	w.Do("POST", "/v1/proxies/a-users-text/join", w.Token(auth.Player, "dee"), nil)
	w.Do("BREW", "/a-users-text", "", nil)
	w.Do("GET", "/v1/proxies?limit=a-users-text", "", nil)

	gauges := values{
		"installation_players": 2, "installation_queued_players": 1, "installation_proxies_running": 2, "installation_instances_unlinked": 0,
		`installation_instances{state="ready"}`: 1, `installation_instances{state="starting"}`: 1,
		`installation_containers{provider="memory"}`: 1, `installation_capacity{provider="memory"}`: 1, `installation_containers_waiting{provider="memory"}`: 1,
		`store_up{store="postgres"}`: 1, `store_up{store="redis"}`: 1, `provider_up{provider="memory"}`: 1, `installation_spares{provider="idle"}`: 3,
	}
	w.AwaitPlayers("main", 2)
	expect(t, w, second, gauges)
	expect(t, w, w.Replica, gauges)
	g.Leave(ada, "{}").Is("left")
	s := expect(t, w, w.Replica, values{
		`joins_total{outcome="ready"}`: 1, `joins_total{outcome="queued"}`: 2, `joins_total{outcome="refused"}`: 1, `joins_total{outcome="failed"}`: 0,
		"join_duration_seconds_count": 4, `join_duration_seconds_bucket{le="8.388608"}`: 4,
		`time_to_seat_seconds_bucket{le="20"}`: 1, "time_to_seat_seconds_count": 1,
		`time_to_enter_seconds_bucket{le="20"}`: 1, "time_to_enter_seconds_count": 2,
		`instance_start_duration_seconds_bucket{le="20"}`: 0, "instance_start_duration_seconds_count": 1,
		`admissions_total{outcome="ok"}`: 2, `admissions_total{outcome="bad_ticket"}`: 2,
		`saves_total{outcome="ok"}`: 2, `saves_total{outcome="conflict"}`: 1, `saves_total{outcome="invalid"}`: 1,
		"links": 1, `load{caller="machines",class="links"}`: 1, "errors_total": 0,
		`requests_total{outcome="ok",route="POST /v1/proxies/{proxy}/join"}`:        3,
		`requests_total{outcome="not_found",route="POST /v1/proxies/{proxy}/join"}`: 1,
		`requests_total{outcome="invalid",route="GET /v1/proxies"}`:                 1,
	})
	for _, text := range []string{"a-users-text", "BREW", `"ada"`, `"main"`, g.Assignment.InstanceID} {
		require.NotContains(t, s, text)
	}

	// Either replica may do the loop's work.
	total := func(series string) float64 {
		return scrape(t, w.Replica).value(series) + scrape(t, second).value(series)
	}
	require.Equal(t, 2.0, total(`collections_total{event="started"}`))
	require.Equal(t, 2.0, total("instance_starts_total"))
	require.Equal(t, 1.0, total(`container_starts_total{outcome="started",provider="memory"}`))
	require.Positive(t, total(`container_starts_total{outcome="no_capacity",provider="memory"}`))
	require.Positive(t, total(`loop_lag_seconds_bucket{le="5"}`), "a mark is dated back, and that is no lag")
	g.Exit("a crash")
	w.Eventually("the crash to be counted", func() bool { return total(`instance_failures_total{phase="running"}`) == 1 })
	w.NextGame().Exit("no map")
	w.Eventually("the failed start to be counted", func() bool { return total(`instance_failures_total{phase="starting"}`) == 1 })
	s += scrape(t, w.Replica) + scrape(t, second)

	// A scrape still answers while the database says nothing at all.
	w.DatabaseWire.Freeze()
	expect(t, w, w.Replica, values{`store_up{store="postgres"}`: 0, `store_up{store="redis"}`: 1, "installation_readable": 0, "installation_players": -1})
	w.Do("POST", "/v1/proxies/unheard/join", w.Token(auth.Player, "dee"), nil)
	expect(t, w, w.Replica, values{`joins_total{outcome="failed"}`: 1})
	w.DatabaseWire.Restore()
	whole := expect(t, w, w.Replica, values{`store_up{store="postgres"}`: 1, "installation_readable": 1})

	requireNamed(t, s+whole)
	t.Run("promtool", func(t *testing.T) { promtool(t, string(whole), "check", "metrics") })
}

func TestShedCallsAndSockets(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "", listening, worldtest.Config(func(c *config.Config) { c.Limits.EventSockets = 1 }))
	conn, _, err := websocket.Dial(t.Context(), w.URL+"/v1/events", nil)
	require.NoError(t, err)
	require.Equal(t, http.StatusServiceUnavailable, w.Do("GET", "/v1/events", "", nil).Status)
	const sockets = `load{caller="anonymous",class="event_sockets"}`
	expect(t, w, w.Replica, values{sockets: 1, `load_limit{class="event_sockets"}`: 1, `shed_total{class="event_sockets"}`: 1, `shed_total{class="joins"}`: 0})
	require.NoError(t, conn.CloseNow())
	expect(t, w, w.Replica, values{sockets: 0})
}

func TestThePrivateListener(t *testing.T) {
	t.Parallel()
	require.Empty(t, worldtest.New(t, "").Server.MetricsAddress())
	w := worldtest.New(t, "", listening)
	for _, path := range []string{"/metrics", "/debug/pprof/", "/debug/pprof/heap"} {
		status, _ := get(t, w.Replica, path)
		require.Equal(t, http.StatusOK, status, path)
		require.Equal(t, http.StatusNotFound, w.Do("GET", path, w.Token(auth.Admin, "admin"), nil).Status, path)
	}
	status, _ := get(t, w.Replica, "/v1/proxies")
	require.Equal(t, http.StatusNotFound, status)

	_, err := manager.Open(t.Context(), manager.Options{Secret: worldtest.Secret, Config: config.Config{MetricsListen: w.Server.MetricsAddress()}})
	require.ErrorContains(t, err, "metrics_listen: listen tcp "+w.Server.MetricsAddress())
	require.ErrorContains(t, err, "a free address")
}
