package example_test

import (
	"bufio"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli/checkgame"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestExample(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	out, err := exec.Command("go", "build", "-o", bin, "./server", "./player").CombinedOutput()
	require.NoError(t, err, "%s", out)
	server, player := filepath.Join(bin, "server"), filepath.Join(bin, "player")

	t.Run("links only the WebSocket library", func(t *testing.T) {
		for _, program := range []string{server, player} {
			path, err := exec.LookPath(program)
			require.NoError(t, err)
			info, err := buildinfo.ReadFile(path) // what `go version -m` prints
			require.NoError(t, err)
			var modules []string
			for _, module := range info.Deps {
				modules = append(modules, module.Path)
			}
			require.Equal(t, []string{"github.com/coder/websocket"}, modules)
		}
	})
	t.Run("passes check-game", func(t *testing.T) {
		t.Parallel()
		require.NoError(t, checkgame.Run(t.Context(), checkgame.Options{
			Build: providers.Build{Command: []string{server}}, Zone: "camp", Protocol: "line", FirstPort: 24700,
			Timeout: worldtest.Timeout, StartTimeout: worldtest.Timeout, Drain: worldtest.Timeout,
		}, func(r checkgame.Result) {
			assert.Equal(t, checkgame.Passed, r.Outcome, "%s: %s %+v", r.Step, r.Detail, r.Fault)
		}))
	})
	t.Run("plays against a manager", func(t *testing.T) {
		t.Parallel()
		playAgainstManager(t, server, player)
	})
}

func playAgainstManager(t *testing.T, server, program string) {
	worlds, err := os.ReadFile("worlds.yaml")
	require.NoError(t, err)
	local, err := process.New(process.Options{Installation: "example", Dir: t.TempDir(), Host: "127.0.0.1", PortLow: 24800, PortHigh: 24899})
	require.NoError(t, err)
	w := worldtest.New(t, strings.Replace(string(worlds), "bin/server", fmt.Sprintf("%q", server), 1),
		worldtest.Providers(reconcile.Provider{Name: "local", Provider: local}))
	as := func(name string, args ...string) *terminal {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = append(os.Environ(), "WORLDTREE_URL="+w.Admin().URL(), "PLAYER_TOKEN=")
		if name != "" {
			cmd.Env = append(cmd.Env, "PLAYER_TOKEN="+w.Token(auth.Player, name))
		}
		return open(t, cmd)
	}

	as("").expect(`mine: "The Mine", sleeping, 0 playing`)

	ann := as("ann", "-lead", "2", "mine")
	bob := as("bob", "-follow", ann.expect("party "))
	ann.expect("welcome to camp, ann: you have 0 gold")
	bob.expect("welcome to camp, bob: you have 0 gold")
	ann.say("dig", "you have 1 gold, and the record is 1")
	ann.say("go nowhere", "no: ")
	ann.say("go shaft", "welcome to shaft, ann: you have 1 gold")
	ann.say("dig", "you have 2 gold, and the record is 2")
	bob.say("dig", "you have 1 gold, and the record is 2")

	archived, err := w.Admin().Archive(t.Context(), *w.Proxy("mine").CollectionID, wire.Stop{Reason: "closing time"}, worldtest.Timeout)
	require.NoError(t, err)
	require.Equal(t, wire.Archived, archived.State)
	ann.expect("bye: closing time")
	bob.expect("bye: closing time")

	ann = as("ann", "mine")
	ann.expect("welcome to shaft, ann: you have 2 gold")
	ann.say("quit", "bye")

	// The player's progress shows while the world is full.
	_, err = w.Admin().UpdateProxy(t.Context(), "mine", wire.ProxyPatch{MaxPlayers: new(1)})
	require.NoError(t, err)
	bob = as("bob", "mine")
	bob.expect("welcome to camp, bob: you have 1 gold")
	guest := as("", "mine")
	guest.expect("waiting (full), number 1 in line")
	bob.say("quit", "bye")
	guest.expect("welcome to camp")
	guest.say("quit", "bye")
}

// terminal is a running player.
type terminal struct {
	t     *testing.T
	in    io.Writer
	lines chan string
}

func open(t *testing.T, cmd *exec.Cmd) *terminal {
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr, cmd.WaitDelay = cmd.Stdout, time.Second
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	p := &terminal{t, in, make(chan string, 100)}
	go func() {
		defer close(p.lines)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			p.lines <- lines.Text()
		}
	}()
	return p
}

// expect returns the rest of the next line, which must start so. It skips progress that was not asked for.
func (p *terminal) expect(start string) string {
	p.t.Helper()
	for {
		line := gametest.Await(p.t, p.lines)
		if rest, ok := strings.CutPrefix(line, start); ok {
			return rest
		}
		require.True(p.t, strings.HasPrefix(line, "waiting"), "expected %q, got %q", start, line)
	}
}

func (p *terminal) say(line, answer string) {
	p.t.Helper()
	fmt.Fprintln(p.in, line)
	p.expect(answer)
}
