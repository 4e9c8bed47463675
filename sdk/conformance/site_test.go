package conformance_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const worlds = `
builds:
  - {name: game, command: %s, env: {CONTROL_PORT: "%d", HOME: %q}, ports: {game: 7777/tcp} %s}
profiles:
  - {name: realm, realm: earth, build: game, settings: {pvp: {type: bool, default: false}}, zones: [{name: town, max_players: 20}]}
  - {name: solo, build: game, zones: [{name: cell, max_players: 1, max_shards: 1}]}
proxies:
  - {code: home, name: Home & Garden, profile: realm}
  - {code: away, name: Away, profile: realm}
  - {code: locked, name: Locked, profile: realm, password: sesame}
  - {code: cell, name: Cell, profile: solo}`

var sitesMade atomic.Int32

// site is a manager whose games are one SDK's drivers. Games and players reach it through a proxy that can fail.
type site struct {
	*worldtest.World
	// driver is the game of the world "home". Its player's half makes the players' calls.
	*driver
	away    *driver
	wrapped bool
	front   *httptest.Server
	control *net.TCPListener

	mu     sync.Mutex
	faults map[string][]fault
	keys   []string
}

// fault is a status with which the proxy answers in the manager's place, or lostAnswer.
type fault int

const lostAnswer fault = 0

// newWorld starts a manager that runs games as processes, and shows their output after a failure.
func newWorld(t *testing.T, yaml string, options ...worldtest.Option) *worldtest.World {
	low := 23_000 + 20*int(sitesMade.Add(1)%30)
	p := config.Provider{Name: "local", Kind: config.KindProcess, Process: config.Process{
		Dir: t.TempDir(), Host: "127.0.0.1", Ports: config.PortRange{Low: low, High: low + 19},
	}}
	t.Cleanup(func() {
		logs, _ := filepath.Glob(p.Dir + "/logs/*.log")
		for _, path := range logs {
			if text, _ := os.ReadFile(path); t.Failed() || strings.Contains(string(text), "DATA RACE") {
				t.Errorf("a game printed:\n%.4000s", text)
			}
		}
	})
	return worldtest.New(t, yaml, append(options, worldtest.Providers(),
		worldtest.Config(func(c *config.Config) { c.Providers = []config.Provider{p} }))...)
}

func newSite(t *testing.T, command []string, wrapped bool) *site {
	s := &site{wrapped: wrapped, faults: map[string][]fault{}}
	var err error
	s.control, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	s.front = httptest.NewServer(http.StripPrefix("/prefix", s))
	t.Cleanup(func() { _ = s.control.Close(); s.front.CloseClientConnections(); s.front.Close() })
	wrap := map[bool]string{true: ", wrap: {api: true}"}[wrapped]
	yaml := fmt.Sprintf(worlds, `["`+strings.Join(command, `", "`)+`"]`, s.control.Addr().(*net.TCPAddr).Port, t.TempDir(), wrap)
	s.World = newWorld(t, yaml, worldtest.ManagerURL(s.front.URL+"/prefix"))
	s.driver, s.away = s.wake(t, "home"), s.wake(t, "away")
	return s
}

func (s *site) wake(t *testing.T, proxy string) *driver {
	_, err := s.Player("early").CreateCharacter(t.Context(), wire.NewCharacter{Realm: "earth", Name: proxy})
	require.NoError(t, err)
	s.Join("early", proxy)
	return s.nextDriver(t)
}

func (s *site) nextDriver(t *testing.T) *driver {
	require.NoError(t, s.control.SetDeadline(time.Now().Add(child.Timeout)))
	conn, err := s.control.Accept()
	require.NoError(t, err)
	d := newDriver(conn)
	d.event(t, "start")
	return d
}

func (s *site) signIn(t *testing.T, player string) {
	s.ok(t, "sign_in", s.front.URL+"/prefix/", s.Token(auth.Player, player))
}

// enter admits a new player at home, with a character of the same name.
func (s *site) enter(t *testing.T, player string) {
	s.signIn(t, player)
	s.ok(t, "create_character", "earth", player)
	s.gives(t, player+" "+player+" null", "admit", s.ok(t, "join", "home", "{}")[0])
}

// fail has the next calls of a method on a path fail.
func (s *site) fail(call string, faults ...fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[call] = faults
}

func (s *site) faultsLeft(call string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.faults[call])
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	call := r.Method + " " + r.URL.Path
	faults := s.faults[call]
	s.faults[call] = faults[min(len(faults), 1):]
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		s.keys = append(s.keys, key)
	}
	s.mu.Unlock()
	target, _ := url.Parse(s.URL)
	manager := httputil.NewSingleHostReverseProxy(target)
	manager.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	switch {
	case len(faults) == 0:
		manager.ServeHTTP(w, r)
	case faults[0] == lostAnswer:
		manager.ServeHTTP(httptest.NewRecorder(), r)
		http.Error(w, "the answer was lost", http.StatusGatewayTimeout)
	default:
		http.Error(w, "<h1>not now</h1>", int(faults[0]))
	}
}
