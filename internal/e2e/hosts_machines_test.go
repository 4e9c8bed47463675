package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The test binary is also the agent of a machine.
func init() {
	if len(os.Args) != 2 || os.Args[1] != "agent" {
		return
	}
	var o agent.Options
	err := json.NewDecoder(os.Stdin).Decode(&o)
	if o.Log = slog.Default(); err == nil {
		err = agent.Run(context.Background(), o)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// hostedWorlds has the proxies "home" and "other", with more keys for their build.
func hostedWorlds(build, blueprint string) string {
	return fmt.Sprintf(`
builds: [{name: game, command: [worldtree, game], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}", %s}]
blueprint: [{build: game, hosts: [%s]}]
profiles: [{name: plain, build: game, zones: [{name: main, max_players: 10, max_shards: 2}]}]
proxies: [{code: home, name: Home, profile: plain}, {code: other, name: Other, profile: plain}]`, build, blueprint)
}

func hosted(t *testing.T, blueprint string, timeout time.Duration) *worldtest.World {
	return worldtest.New(t, hostedWorlds("", blueprint), worldtest.Providers(), worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{{Name: "hosts", Kind: config.KindHosts, Hosts: config.Hosts{HostTimeout: wire.Duration(timeout)}}}
	}))
}

// machine is a host whose agent and games are processes. Its ports tell it from the others.
type machine struct {
	t       *testing.T
	w       *worldtest.World
	name    string
	options agent.Options
	agent   *exec.Cmd
}

var (
	machinePorts = 21_000 + 200*rand.IntN(40)
	machinesMade atomic.Int32
)

func newMachine(t *testing.T, w *worldtest.World, name string) *machine {
	low := machinePorts + 10*int(machinesMade.Add(1))
	m := &machine{t: t, w: w, name: name, options: agent.Options{
		URL: w.URL, Token: w.Token(auth.Host, name), Dir: t.TempDir(), Address: "127.0.0.1", PortLow: low, PortHigh: low + 9, MaxCPU: 1, MaxMemory: 1,
	}}
	t.Cleanup(m.kill)
	m.start()
	m.await("active")
	return m
}

func (m *machine) start() {
	self, err := os.Executable()
	require.NoError(m.t, err)
	m.agent = exec.Command(self, "agent")
	m.agent.Stderr = m.t.Output()
	stdin, err := m.agent.StdinPipe()
	require.NoError(m.t, err)
	require.NoError(m.t, m.agent.Start())
	require.NoError(m.t, json.NewEncoder(stdin).Encode(m.options))
}

func (m *machine) killAgent() {
	_ = m.agent.Process.Kill()
	_ = m.agent.Wait()
}

func (m *machine) restart() {
	m.killAgent()
	m.start()
}

// kill is a loss of power.
func (m *machine) kill() {
	m.killAgent()
	_ = filepath.WalkDir(m.options.Dir, func(path string, _ os.DirEntry, _ error) error {
		var record struct {
			Process struct{ PID int }
			Status  string
		}
		if text, _ := os.ReadFile(path); json.Unmarshal(text, &record) == nil && record.Process.PID > 0 && record.Status == "" {
			if game, err := os.FindProcess(record.Process.PID); err == nil {
				_ = game.Kill()
			}
			_ = os.Remove(path) // so that the pid is not used again
		}
		return nil
	})
}

func (m *machine) host() wire.Host {
	h, _ := m.w.Admin().Host(m.t.Context(), m.name) // there is none until it has dialled
	return h
}

func (m *machine) await(state string) {
	m.t.Helper()
	m.w.Eventually(m.name+" to be "+state, func() bool { return m.host().State == state })
}

func (m *machine) runs(seat wire.Joined) bool {
	return seat.Connection != nil && m.options.PortLow <= seat.Connection.Ports["game"] && seat.Connection.Ports["game"] <= m.options.PortHigh
}

// enter has a player join a proxy, whose game must be on this machine.
func (m *machine) enter(name, proxy string) (*player.Player, wire.Joined) {
	m.t.Helper()
	seat := m.w.Seat(name, proxy)
	require.True(m.t, m.runs(seat), "%s is not on %s", seat.Connection.URL, m.name)
	ctx, cancel := context.WithTimeout(m.t.Context(), worldtest.Timeout)
	defer cancel()
	p, err := player.Dial(ctx, seat.Connection.URL, seat.Ticket)
	require.NoError(m.t, err)
	m.t.Cleanup(p.Close)
	return p, seat
}

// stillPlays checks that a player's game answers them.
func (m *machine) stillPlays(p *player.Player) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), worldtest.Timeout)
	defer cancel()
	_, err := p.Count(ctx)
	require.NoError(m.t, err)
}

// awaitShunned has a player join, and give up their seat, until they get none on this machine.
func (m *machine) awaitShunned(name, proxy string) {
	m.t.Helper()
	m.w.Eventually(m.name+" to get nobody new", func() bool {
		if !m.runs(m.w.Join(name, proxy)) {
			return true
		}
		m.giveUp(name, proxy)
		return false
	})
}

func (m *machine) giveUp(name, proxy string) {
	require.Equal(m.t, http.StatusNoContent, m.w.Do("DELETE", "/v1/proxies/"+proxy+"/join", m.w.Token(auth.Player, name), nil).Status)
}
