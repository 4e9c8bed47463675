package wrapper_test

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// TestMain also lets the test binary be worldtree, so that the race detector watches the wrapper too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && slices.Contains([]string{"wrap", "host", "serve", "gateway", "check-game"}, os.Args[1]) {
		syscall.Exit(cli.Run(cli.WithSignals(context.Background()), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	_ = os.Setenv("WORLDTREE_GAME_SECRET_DB", gameSecret)
	stores.Main(m)
}

var (
	firstPort  = 9_500 + 500*rand.IntN(3) // the upgrade tests begin at 11,000
	rangesMade atomic.Int32
)

// portRange returns ten ports that no other test has.
func portRange() (low, high int) {
	low = firstPort + 10*int(rangesMade.Add(1)%50)
	return low, low + 9
}

// site is an installation whose games are real processes.
type site struct {
	*worldtest.World
	t *testing.T
	// dir is the process provider's.
	dir string
}

// newSite runs games on the process provider.
func newSite(t *testing.T, worlds string, options ...worldtest.Option) *site {
	dir := runDir(t)
	p := config.Provider{Name: "local", Kind: config.KindProcess}
	p.Dir, p.Host = dir, "127.0.0.1"
	p.Ports.Low, p.Ports.High = portRange()
	s := siteWith(t, p, worlds, options...)
	s.dir = dir
	return s
}

func siteWith(t *testing.T, p config.Provider, worlds string, options ...worldtest.Option) *site {
	options = append(options, worldtest.Providers(), worldtest.Config(func(c *config.Config) { c.Providers = []config.Provider{p} }))
	return &site{World: worldtest.New(t, worlds, options...), t: t}
}

// runDir returns a runner's folder, whose logs are searched for races and shown after a failure.
func runDir(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		logs, _ := filepath.Glob(dir + "/logs/*.log")
		for _, path := range logs {
			text, _ := os.ReadFile(path)
			if raced := bytes.Contains(text, []byte("DATA RACE")); raced || t.Failed() {
				t.Errorf("%s:\n%s", filepath.Base(path), text[max(len(text)-6000, 0):])
			}
		}
	})
	return dir
}

// spawn runs a program until the test ends, and shows its output after a failure.
func spawn(t *testing.T, env []string, args ...string) *exec.Cmd {
	t.Helper()
	if args[0] == "worldtree" {
		args = append([]string{os.Args[0]}, args[1:]...)
	} else {
		need(t, args[0])
	}
	log, err := os.CreateTemp(t.TempDir(), "output")
	require.NoError(t, err)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...), log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		kill(cmd)
		_ = log.Close()
		if text := outputOf(cmd); t.Failed() || strings.Contains(text, "DATA RACE") {
			t.Errorf("%s:\n%s", args[:2], text[max(len(text)-4000, 0):])
		}
	})
	return cmd
}

func outputOf(cmd *exec.Cmd) string {
	text, _ := os.ReadFile(cmd.Stdout.(*os.File).Name())
	return string(text)
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
}

// registrySite has one server, a wrapper that start runs, and which registers itself at address.
func registrySite(t *testing.T, worlds string) (s *site, address string, start func()) {
	s = siteWith(t, config.Provider{Name: "pool", Kind: config.KindRegistry}, worlds)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/worlds.yaml", []byte(worlds), 0o600))
	port, _ := portRange()
	address = fmt.Sprint("127.0.0.1:", port)
	env := []string{
		"WORLDTREE_URL=" + s.URL, "WORLDTREE_TOKEN=" + s.Token(auth.Registry, "rack"), "WORLDTREE_GAME_SECRET_DB=" + gameSecret,
	}
	return s, address, func() {
		spawn(t, env, "worldtree", "wrap", "-f", dir+"/worlds.yaml", "--dir", dir+"/folders", "--register", address)
	}
}

// hostsSite runs the build "game" on the hosts that are then started.
func hostsSite(t *testing.T, worlds, build string, options ...worldtest.Option) *site {
	p := config.Provider{Name: "hosts", Kind: config.KindHosts, Hosts: config.Hosts{HostTimeout: wire.Duration(time.Hour)}}
	return siteWith(t, p, worlds+"\nblueprint: [{build: "+build+", hosts: [east]}]", options...)
}

// host starts an agent, and returns its folder.
func (s *site) host(name string) string {
	dir := runDir(s.t)
	low, high := portRange()
	s.t.Cleanup(func() { // after the agent has gone
		r, err := runner.New(runner.Options{Installation: "host", Dir: dir, Host: "127.0.0.1", PortLow: low, PortHigh: high})
		require.NoError(s.t, err)
		left, err := r.List(context.Background())
		require.NoError(s.t, err)
		for _, c := range left {
			require.NoError(s.t, r.Stop(context.Background(), c.ProviderID, 0))
		}
	})
	env := []string{"WORLDTREE_URL=" + s.URL, "WORLDTREE_TOKEN=" + s.Token(auth.Host, name), "WORLDTREE_GAME_SECRET_DB=" + gameSecret}
	spawn(s.t, env, "worldtree", "host",
		"--dir", dir, "--address", "127.0.0.1", "--ports", fmt.Sprintf("%d-%d", low, high), "--max-cpu", "1", "--max-memory", "1")
	s.Eventually(name+" to be active", func() bool {
		h, _ := s.Admin().Host(s.t.Context(), name) // there is none until it has dialled
		return h.State == "active"
	})
	return dir
}

// runOn has the build's next containers run on one host.
func (s *site) runOn(build, host string) {
	s.Apply(fmt.Sprintf("blueprint: [{build: %s, hosts: [%s]}]", build, host))
}

// archive puts a world to sleep over REST, and returns its run.
func (s *site) archive(proxy string) wire.Collection {
	s.t.Helper()
	id := *s.Proxy(proxy).CollectionID
	_, err := s.Admin().Archive(s.t.Context(), id, wire.Stop{}, 0)
	require.NoError(s.t, err)
	return s.archived(id)
}

func (s *site) archived(id string) (run wire.Collection) {
	s.t.Helper()
	s.Eventually("the archive", func() (done bool) {
		var err error
		run, err = s.Admin().Collection(s.t.Context(), id)
		require.NoError(s.t, err)
		return run.State == wire.Archived
	})
	return run
}

// folder downloads a world's newest snapshot, by path. It is nil if there is none.
func (s *site) folder(proxy string) map[string]string {
	s.t.Helper()
	answer := s.Do("GET", "/v1/proxies/"+proxy+"/folder", s.Token(auth.Admin, "admin"), nil)
	if answer.Status == 404 {
		return nil
	}
	require.Equal(s.t, 200, answer.Status, "%s", answer.Body)
	files := map[string]string{}
	for archive := tar.NewReader(bytes.NewReader(answer.Body)); ; {
		h, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // tar returns it bare.
			return files
		}
		require.NoError(s.t, err)
		if content, err := io.ReadAll(archive); h.Typeflag == tar.TypeReg {
			require.NoError(s.t, err)
			files[h.Name] = string(content)
		}
	}
}

// query asks sqlite3 about a database in a downloaded folder.
func query(t *testing.T, files map[string]string, database, sql string) string {
	t.Helper()
	need(t, "sqlite3")
	dir := t.TempDir()
	require.Contains(t, slices.Collect(func(yield func(string) bool) {
		for name, content := range files {
			if strings.HasPrefix(name, database) { // with its journal
				require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), []byte(content), 0o600))
				yield(name)
			}
		}
	}), database)
	answer, err := exec.Command("sqlite3", filepath.Join(dir, filepath.Base(database)), sql).CombinedOutput()
	require.NoError(t, err, "%s", answer)
	return strings.TrimSpace(string(answer))
}

// output is what a seat's container has printed.
func (s *site) output(seat wire.Joined) string {
	i, err := s.Admin().Instance(s.t.Context(), seat.InstanceID)
	require.NoError(s.t, err)
	return string(s.Do("GET", "/v1/containers/"+i.ContainerID+"/log", s.Token(auth.Admin, "admin"), nil).Body)
}

func (s *site) awaitOutput(seat wire.Joined, text string) {
	s.t.Helper()
	s.Eventually("the game to print "+text, func() bool { return strings.Contains(s.output(seat), text) })
}

// shell is a game that runs what a test gives it, and shows what comes on its console.
type shell struct {
	*site
	pipe string
}

// shellWorlds has the proxy "home", with more keys for its build's wrap and for its profile.
// Its game is under a launcher, as many are.
func shellWorlds(t *testing.T, wrap, profile string) (worlds, pipe string) {
	pipe = filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	const script = `exec 3<>"$1" 4<&0; (while read -r line <&4; do echo "console: $line"; [ "$line" = quit ] && echo "exit" >&3; done) &
echo "up $$ $WRAPPER"; while read -r line <&3; do eval "$line"; done`
	return fmt.Sprintf(`
builds:
  - name: game
    command: [sh, -c, 'WRAPPER=$PPID sh -c "$0" game "$1"; exit $?', %q, %q]
    dir: "{folder}"
    ports: {game: 7777/udp}
    wrap:
      ready: {log: '^up '}
      players: {joined: '^\+ (?P<name>.+)$', left: '^- (?P<name>.+)$'}
      %s
profiles: [{name: plain, build: game, zones: [{name: main, max_players: 4}, {name: crypt, kind: dungeon, max_players: 4}], %s}]
proxies: [{code: home, name: Home, profile: plain}]`, script, pipe, wrap, profile), pipe
}

func newShell(t *testing.T, wrap, profile string, options ...worldtest.Option) shell {
	worlds, pipe := shellWorlds(t, wrap, profile)
	return shell{newSite(t, worlds, options...), pipe}
}

// tell has the game run a line, and does not wait.
func (s shell) tell(line string) {
	require.NoError(s.t, os.WriteFile(s.pipe, []byte(line+"\n"), 0o600))
}

// run has the game run a line, and returns what that printed.
func (s shell) run(line string) string {
	s.t.Helper()
	answer := filepath.Join(s.t.TempDir(), "answer")
	s.tell(fmt.Sprintf("{ %s; } >%s.part 2>&1; mv %[2]s.part %[2]s", line, answer))
	var text []byte
	s.Eventually("the game to run "+line, func() bool {
		var err error
		text, err = os.ReadFile(answer)
		return err == nil
	})
	return strings.TrimSpace(string(text))
}

// pid is that of the game for "$$", or of its wrapper for "$WRAPPER".
func (s shell) pid(variable string) int {
	pid, err := strconv.Atoi(s.run("echo " + variable))
	require.NoError(s.t, err)
	return pid
}

func runs(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}
