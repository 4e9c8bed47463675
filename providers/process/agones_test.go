package process_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/providers/providertest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	patience = time.Minute
	tick     = 10 * time.Millisecond
)

// playAgones is a game that takes the steps in its arguments, and then greets with what its watch last showed.
// It never retries a call, so its sidecar must be listening.
func playAgones(args []string) {
	must := func(ok bool, why any) {
		if !ok {
			fmt.Println(why)
			os.Exit(3)
		}
	}
	must(args[0] == os.Getenv("AGONES_SDK_HTTP_PORT") && args[1] == os.Getenv("AGONES_SDK_GRPC_PORT"), "wrong placeholders")
	must(providertest.FromEnvironment() == providers.Assignment{}, "an assignment in the environment")
	sdk := "http://127.0.0.1:" + args[0]
	post := func(path string) {
		reply, err := http.Post(sdk+path, "application/json", strings.NewReader("{}"))
		must(err == nil && reply.StatusCode == http.StatusOK, err)
	}
	for _, step := range args[2:] {
		switch {
		case step == "crash":
			must(false, "no map")
		case step == "farewell":
			stopped := make(chan os.Signal, 1)
			signal.Notify(stopped, syscall.SIGTERM)
			go func() {
				<-stopped
				time.Sleep(100 * time.Millisecond) // Time enough for a sidecar that obeyed the signal to go.
				post("/health")
				must(false, "saved")
			}()
		case strings.HasPrefix(step, "await="):
			for _, err := os.Stat(step[6:]); err != nil; _, err = os.Stat(step[6:]) {
				time.Sleep(tick)
			}
		default:
			post(step)
		}
	}
	var latest atomic.Value
	latest.Store(providers.Assignment{})
	go func() {
		watch, err := http.Get(sdk + "/watch/gameserver")
		if err != nil {
			return
		}
		var line struct {
			Result struct {
				Meta struct{ Annotations providers.Assignment } `json:"object_meta"`
			}
		}
		for lines := json.NewDecoder(watch.Body); lines.Decode(&line) == nil; {
			latest.Store(line.Result.Meta.Annotations)
		}
	}()
	must(false, play(os.Getenv("PORT_GAME"), func() providers.Assignment { return latest.Load().(providers.Assignment) }))
}

func agones(warm int, steps ...string) providers.Build {
	return providers.Build{
		Name: "arena", Revision: 1, SDK: providers.SDKAgones, Warm: warm, Ports: ports,
		Command: append([]string{"worldtree", "agones-game", "{sdk.http_port}", "{sdk.grpc_port}"}, steps...),
	}
}

func TestContractWithASidecar(t *testing.T) { contract(t, agones(0, "/ready")) }

// machine is a folder and a range of ports. When the test ends, nothing may be left of what ran there.
type machine struct {
	*testing.T
	options  process.Options
	managers []*process.Provider
}

func newMachine(t *testing.T, containers int) *machine {
	low := freeRange(2 * containers)
	m := &machine{T: t, options: process.Options{Installation: "test", Dir: t.TempDir(), Host: "127.0.0.1", PortLow: low, PortHigh: low + 2*containers - 1}}
	t.Cleanup(func() {
		ctx := context.Background()
		for _, p := range m.managers {
			require.NoError(t, p.Prepare(ctx, nil))
		}
		list, err := m.managers[0].List(ctx)
		require.NoError(t, err)
		for _, c := range list {
			require.NoError(t, m.managers[0].Stop(ctx, c.ProviderID, 0))
		}
		require.Empty(t, m.files("containers/*.json"))
		require.Empty(t, m.files("spares/*"))
		require.Empty(t, m.games())
		commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range commands {
			command, _ := os.ReadFile(path)
			require.NotContains(t, string(command), m.options.Dir, "a sidecar is left")
		}
	})
	return m
}

func (m *machine) manager(builds ...providers.Build) *process.Provider {
	p, err := process.New(m.options)
	require.NoError(m, err)
	if m.managers = append(m.managers, p); builds != nil {
		require.NoError(m, p.Prepare(m.Context(), builds))
	}
	return p
}

func (m *machine) files(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(m.options.Dir, pattern))
	require.NoError(m, err)
	return found
}

// games are the pids of those that have taken their steps, with whether each has an assignment.
func (m *machine) games() map[int]bool {
	found := map[int]bool{}
	for port := m.options.PortLow; port <= m.options.PortHigh; port++ {
		if g, err := providertest.Greet(providers.Container{Host: m.options.Host, Ports: map[string]int{"game": port}}); err == nil {
			found[g.PID] = g.Token != ""
		}
	}
	return found
}

func (m *machine) awaitSpares(n int) (pids []int) {
	m.Helper()
	require.EventuallyWithT(m, func(t *assert.CollectT) {
		pids = nil
		for pid, assigned := range m.games() {
			if !assigned {
				pids = append(pids, pid)
			}
		}
		require.Len(t, pids, n)
	}, patience, tick)
	return pids
}

func assignment(id string) providers.Assignment {
	return providers.Assignment{URL: "http://manager", Token: "token-" + id, InstanceID: id, Map: "Meadow"}
}

func (m *machine) start(p *process.Provider, b providers.Build) providers.Container {
	id := uuid.NewString()
	c, err := p.Start(m.Context(), id, b, assignment(id))
	require.NoError(m, err)
	require.Equal(m, id, c.ID)
	return c
}

func (m *machine) awaitAssigned(c providers.Container) (pid int) {
	m.Helper()
	require.EventuallyWithT(m, func(t *assert.CollectT) {
		g, err := providertest.Greet(c)
		require.NoError(t, err)
		require.Equal(t, assignment(c.ID), g.Assignment)
		pid = g.PID
	}, patience, tick)
	return pid
}

func (m *machine) list(p *process.Provider) []providers.Container {
	list, err := p.List(m.Context())
	require.NoError(m, err)
	return list
}

func TestTheExitSaysWhyAnAgonesGameEnded(t *testing.T) {
	unhealthy := agones(0, "/ready")
	unhealthy.Health = &providers.Health{InitialDelay: new(wire.Duration(0)), Period: wire.Duration(time.Second), FailureThreshold: 1}
	for want, b := range map[string]providers.Build{
		"^exit status 3: no map$": agones(0, "crash"),
		"(?i)shut ?down":          agones(0, "/ready", "/shutdown"),
		"(?i)health":              unhealthy,
	} {
		t.Run(want, func(t *testing.T) {
			m := newMachine(t, 1)
			m.start(m.manager(), b)
			next := m.manager()
			require.Eventually(t, func() bool { return m.list(next)[0].Exit != "" }, patience, tick)
			require.Regexp(t, want, m.list(next)[0].Exit)
			require.Empty(t, m.games())
		})
	}
}

func TestAStoppedGameKeepsItsSidecarToTheEnd(t *testing.T) {
	m := newMachine(t, 1)
	p := m.manager()
	c := m.start(p, agones(0, "farewell", "/ready"))
	m.awaitAssigned(c)
	require.NoError(t, p.Stop(t.Context(), c.ProviderID, time.Hour))
	log, err := p.Log(t.Context(), c.ProviderID, 100)
	require.NoError(t, err)
	require.Equal(t, "saved\n", string(log))
}

func TestASpareSurvivesARestartAndIsClaimedAndReplaced(t *testing.T) {
	m, b := newMachine(t, 4), agones(2, "/ready")
	m.manager(b)
	spares := m.awaitSpares(2)
	next := m.manager(b)
	require.Len(t, m.files("spares/*"), 2)
	require.Empty(t, m.list(next))

	c := m.start(next, b)
	require.Equal(t, 10*time.Second, c.LinkWithin)
	require.Equal(t, []providers.Container{c}, m.list(m.manager()))
	require.Contains(t, spares, m.awaitAssigned(c))
	m.awaitSpares(2)
}

func TestNoSpareIsClaimedTwice(t *testing.T) {
	m, b := newMachine(t, 8), agones(2, "/ready")
	managers := []*process.Provider{m.manager(b), m.manager(b)}
	spares := m.awaitSpares(2)
	started := make([]providers.Container, 4)
	var wg sync.WaitGroup
	for i := range started {
		wg.Go(func() { started[i] = m.start(managers[i%2], b) })
	}
	wg.Wait()
	var pids []int
	for _, c := range started {
		pids = append(pids, m.awaitAssigned(c))
	}
	require.Subset(t, pids, spares)
	m.awaitSpares(2)
	require.Len(t, m.files("containers/*.json"), 6)
}

func TestAStartingSpareIsClaimedAndATakenOneIsNot(t *testing.T) {
	m, gate := newMachine(t, 4), filepath.Join(t.TempDir(), "gate")
	slow := agones(1, "await="+gate, "/ready")
	c := m.start(m.manager(slow), slow)
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	require.NotEqual(t, c.ID, c.ProviderID)
	require.Zero(t, c.LinkWithin)
	m.awaitAssigned(c)

	m, taken := newMachine(t, 2), agones(1, "/ready", "/allocate")
	p := m.manager(taken)
	m.awaitSpares(1)
	c = m.start(p, taken)
	require.Equal(t, c.ID, c.ProviderID)
}

func TestSparesFollowTheBuilds(t *testing.T) {
	m, b := newMachine(t, 3), agones(1, "/ready")
	p := m.manager(b)
	old := m.awaitSpares(1)
	b.Revision++
	require.NoError(t, p.Prepare(t.Context(), []providers.Build{b}))
	require.NotContains(t, m.games(), old[0])
	m.awaitSpares(1)

	c := m.start(p, b)
	require.NoError(t, p.Prepare(t.Context(), nil))
	m.awaitAssigned(c)
	require.NoError(t, p.Stop(t.Context(), c.ProviderID, 0))
	require.Never(t, func() bool { return len(m.files("containers/*.json")) > 0 }, 400*time.Millisecond, tick)
}

func TestDeadSparesAreReplacedEverMoreSlowly(t *testing.T) {
	m, b := newMachine(t, 1), agones(1, "crash")
	began := time.Now()
	p := m.manager(b)
	require.Eventually(t, func() bool { return len(m.files("logs/*")) >= 4 }, patience, tick)
	require.Greater(t, time.Since(began), (250+500+1000)*time.Millisecond)
	require.EqualError(t, p.Prepare(t.Context(), []providers.Build{b}), "a spare of build arena ended: exit status 3: no map")
	require.Empty(t, m.list(p))
}

func TestSparesYieldTheirPorts(t *testing.T) {
	m, b := newMachine(t, 2), agones(2, "/ready")
	p := m.manager(b)
	spares := m.awaitSpares(2)
	other := providers.Build{Command: []string{"worldtree", "game", "{port.game}"}, Ports: ports, InstancesPerContainer: 3}
	_, err := p.Start(t.Context(), uuid.NewString(), other.Packed(), providers.Assignment{})
	require.ErrorIs(t, err, providers.ErrNoCapacity)
	require.ElementsMatch(t, spares, m.awaitSpares(2), "none is stopped in vain")

	c := m.start(p, other)
	m.awaitAssigned(c)
	require.Subset(t, spares, m.awaitSpares(1))
	require.NoError(t, p.Stop(t.Context(), c.ProviderID, 0))
	m.awaitSpares(2)
}

func TestSparesYieldPortsThatAreNeighbours(t *testing.T) {
	m, b := newMachine(t, 2), agones(2, "/ready")
	p := m.manager(b)
	m.awaitSpares(2)
	row := providers.Build{Command: []string{"worldtree", "game", "{port.game}"}, Ports: map[string]providers.Port{
		"game": {Number: 1, Protocol: "tcp"}, "beacon": {Number: 2, Protocol: "udp"},
		"voice": {Number: 3, Protocol: "udp"},
	}}
	first := m.options.PortLow
	require.Equal(t, map[string]int{"game": first, "beacon": first + 1, "voice": first + 2}, m.start(p, row).Ports)
}

func TestABuildThatCannotStartKeepsNoOtherFromWarming(t *testing.T) {
	m, broken := newMachine(t, 2), agones(1)
	broken.Name, broken.Command = "typo", []string{"./no-such-game"}
	err := m.manager().Prepare(t.Context(), []providers.Build{broken, agones(1, "/ready")})
	require.ErrorContains(t, err, `start a spare of build typo: program "./no-such-game" was not found`)
	m.awaitSpares(1)
}

func TestCheck(t *testing.T) {
	m := newMachine(t, 2)
	p := m.manager()
	check := func(b providers.Build) (levels []providers.Level) {
		for _, f := range p.Check(t.Context(), []providers.Build{b}) {
			require.Equal(t, f.Level == providers.OK, f.Remedy == "", f)
			levels = append(levels, f.Level)
		}
		return levels
	}
	const ok, warning, fault = providers.OK, providers.Warning, providers.Fault
	require.Equal(t, []providers.Level{ok, ok, ok}, check(agones(1)))
	require.Equal(t, []providers.Level{ok, ok, warning}, check(agones(2)))
	broken := providers.Build{Command: []string{"./no-such-game"}, Ports: ports, InstancesPerContainer: 3}
	require.Equal(t, []providers.Level{ok, fault, fault}, check(broken.Packed()))

	busy, err := net.ListenPacket("udp", "127.0.0.1:"+strconv.Itoa(m.options.PortLow))
	require.NoError(t, err)
	defer busy.Close()
	require.NoError(t, os.Remove(filepath.Join(m.options.Dir, "logs")))
	require.Equal(t, []providers.Level{fault, ok, warning}, check(agones(1)))
}
