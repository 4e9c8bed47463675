package hosts_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/providers/providertest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	patience = time.Minute
	tick     = 20 * time.Millisecond
	timeout  = time.Hour
)

var (
	tokens, _ = auth.New(strings.Repeat("s", 32))
	admin     = auth.Caller{ID: "ops", Role: auth.Admin}
	game      = providers.Build{
		Name: "game", Revision: 1, Command: []string{"worldtree", "game", "{port.game}"},
		Ports: map[string]providers.Port{"game": {Number: 7777, Protocol: "tcp"}},
	}
)

// TestMain lets the test binary stand in for a game.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "game" {
		fmt.Println("playing", providertest.FromEnvironment().InstanceID)
		fmt.Println(providertest.Play("127.0.0.1:"+os.Args[2], providertest.FromEnvironment))
		os.Exit(1)
	}
	stores.Main(m)
}

// site is an installation of two replicas. Hosts dial the one, and the test calls the other.
type site struct {
	*testing.T
	*hosts.Provider
	pool          hosts.Pool
	clock         *clock.Clock
	database, url string
	sql           *pgx.Conn
}

func newSite(t *testing.T, rules ...wire.BlueprintRule) *site {
	s := &site{T: t, clock: &clock.Clock{}, database: stores.Migrated(t)}
	var err error
	s.sql, err = pgx.Connect(t.Context(), s.database)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.sql.Close(context.Background()) })
	_, err = s.sql.Exec(t.Context(), "UPDATE installation SET id = gen_random_uuid()") // a bus of its own
	require.NoError(t, err)

	s.pool = s.replica()
	s.Provider = s.pool.Providers[0]
	s.revise(game)
	s.plan(rules...)

	door := s.replica()
	serving, stop := context.WithCancel(context.Background())
	var sockets sync.WaitGroup
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sockets.Add(1)
		defer sockets.Done()
		if err := door.Accept(serving, w, r, callerOf(r), "127.0.0.1"); err != nil {
			code := world.CodeOf(err)
			w.WriteHeader(map[bool]int{true: http.StatusForbidden, false: http.StatusBadRequest}[code == wire.Forbidden])
			_ = json.NewEncoder(w).Encode(wire.Problem{Code: code, Detail: err.Error()})
		}
	}))
	t.Cleanup(func() {
		stop()
		server.Close()
		sockets.Wait()
	})
	s.url = server.URL
	return s
}

// callerOf takes a host's name in place of a token.
func callerOf(r *http.Request) auth.Caller {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if by, err := tokens.Verify(token); err == nil {
		return by
	}
	return auth.Caller{ID: token, Role: auth.Host}
}

func (s *site) replica() hosts.Pool {
	b, err := backend.Open(s.Context(), s.database, stores.Redis(s.T), s.clock, slog.New(slog.DiscardHandler))
	require.NoError(s, err)
	ctx, stop := context.WithCancel(context.Background())
	subscribed := make(chan struct{}, 1)
	defer b.Bus.Wake(bus.Missed, bus.All, subscribed)()
	var wg sync.WaitGroup
	wg.Go(func() { b.Run(ctx) })
	s.Cleanup(func() {
		stop()
		wg.Wait()
		b.Close()
	})
	<-subscribed
	return hosts.Pool{Backend: b, Providers: []*hosts.Provider{hosts.New(b, hosts.Options{Name: "metal", Region: "eu", Timeout: timeout})}}
}

func (s *site) revise(b providers.Build) {
	revision := db.BuildReviseParams{Name: b.Name, Spec: b, Now: s.clock.Now()}
	require.NoError(s, s.pool.Backend.Store.BuildRevise(s.Context(), revision))
}

func (s *site) plan(rules ...wire.BlueprintRule) {
	_, err := s.pool.Backend.Store.BlueprintPut(s.Context(), append([]wire.BlueprintRule{}, rules...))
	require.NoError(s, err)
	s.pool.Backend.Bus.Publish(bus.Hint{Kind: bus.Catalog})
}

func (s *site) eventually(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, patience, tick)
}

func (s *site) awaitHost(name string, is func(wire.Host) bool) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		h, err := s.pool.Get(s.Context(), name)
		require.NoError(t, err)
		require.True(t, is(h), "%+v", h)
	})
}

func (s *site) setMode(name string, mode hosts.Mode) {
	s.Helper()
	h, err := s.pool.SetMode(s.Context(), admin, name, mode)
	require.NoError(s, err)
	if h.State != "silent" {
		require.EqualValues(s, mode, h.State)
	}
}

func (s *site) try(region string) (providers.Container, error) {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	b, id := game, uuid.NewString()
	b.Region = region
	return s.Start(ctx, id, b, providers.Assignment{URL: s.url, Token: "secret", InstanceID: id})
}

func (s *site) start() providers.Container {
	s.Helper()
	c, err := s.try("")
	require.NoError(s, err)
	return c
}

func (s *site) refused(region string, want error, why string) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		_, err := s.try(region)
		require.ErrorIs(t, err, want)
		require.ErrorContains(t, err, why)
	})
}

func (s *site) only() providers.Container {
	s.Helper()
	list, err := s.List(s.Context())
	require.NoError(s, err)
	require.Len(s, list, 1)
	return list[0]
}

func (s *site) awaitGame(c providers.Container, running bool) {
	s.Helper()
	s.eventually(func(t *assert.CollectT) {
		g, _ := providertest.Greet(c)
		require.Equal(t, running, g.InstanceID == c.ID)
	})
}

func hostOf(c providers.Container) string { return strings.TrimSuffix(c.ProviderID, "/"+c.ID) }

var nextPort atomic.Int32

func init() { nextPort.Store(17000 + rand.Int32N(2000)) }

// machine is a folder and ports, on which a real agent can be run again and again.
func (s *site) machine(name string) agent.Options {
	const ports = 20
	high := int(nextPort.Add(ports))
	return agent.Options{URL: s.url, Token: name, Dir: s.TempDir(), PortLow: high - ports + 1, PortHigh: high, MaxCPU: 1, MaxMemory: 1}
}

// run returns once the agent has the game ready.
func (s *site) run(o agent.Options) (stop func(), ended <-chan error) {
	ctx, cancel := context.WithCancel(context.Background())
	outcome := make(chan error, 1)
	var wg sync.WaitGroup
	wg.Go(func() { outcome <- agent.Run(ctx, o) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	s.Cleanup(stop)
	s.awaitHost(o.Token, func(h wire.Host) bool {
		return h.State != "silent" && len(h.Builds) == 1 && h.Builds[0].State == "ready"
	})
	return stop, outcome
}

// puppet is a host that says what a test wants, and starts whatever it is told at once.
type puppet struct {
	conn   *websocket.Conn
	closed chan error

	mu     sync.Mutex
	report protocol.Report
	full   bool
}

func (s *site) puppet(name string, hello protocol.Hello) *puppet {
	s.Helper()
	p := s.dial(name, hello)
	s.awaitHost(name, func(h wire.Host) bool { return h.State != "silent" && len(h.Builds) == 1 })
	return p
}

func (s *site) dial(name string, hello protocol.Hello) *puppet {
	conn, _, err := websocket.Dial(s.Context(), s.url, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + name}}}) //nolint:bodyclose // the library does
	require.NoError(s, err)
	s.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(protocol.MaxMessage)
	p := &puppet{conn: conn, closed: make(chan error, 1), report: protocol.Report{
		Load: wire.HostLoad{Cores: 4, FreePorts: 100}, Builds: []wire.HostBuild{{Name: game.Name, Revision: 1, State: "ready"}},
	}}
	require.NoError(s, wsjson.Write(s.Context(), conn, protocol.Up{Hello: &hello, Report: &p.report}))
	go func() {
		for {
			var down protocol.Down
			if err := wsjson.Read(context.Background(), conn, &down); err != nil {
				p.closed <- err
				return
			}
			p.say(func(r *protocol.Report) {
				r.Containers = nil
				for i, order := range down.Orders.Containers {
					r.Containers = append(r.Containers, protocol.Container{ID: order.ID, Ports: map[string]int{"game": 7000 + i}, Full: p.full})
				}
			})
		}
	}()
	return p
}

func (p *puppet) say(change func(*protocol.Report)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.report)
	_ = wsjson.Write(context.Background(), p.conn, protocol.Up{Report: &p.report})
}
