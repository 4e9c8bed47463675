//go:build linux || darwin

package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
)

const (
	token    = "the-link-token"
	patience = time.Minute
	tick     = 5 * time.Millisecond
)

func options(dir string) runner.Options {
	return runner.Options{Installation: "test", Dir: dir, Host: "127.0.0.1", PortLow: 16100, PortHigh: 16199}
}

// TestMain lets the test binary be a manager that starts games until it is killed.
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "start-and-leave" {
		if err := startAndLeave(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			panic(err)
		}
		return
	}
	if len(os.Args) == 2 && os.Args[1] == "wrap" {
		panic(standInForTheWrapper())
	}
	if len(os.Args) != 3 || os.Args[1] != "manager" {
		leaks.Main(m)
	}
	r, err := runner.New(options(os.Args[2]))
	for i := 0; i < 50 && err == nil; i++ {
		_, err = r.Start(context.Background(), uuid.NewString(), script(`echo $WORLDTREE_CONTAINER >&2; exec sleep 300`), providers.Assignment{})
		fmt.Println(err)
	}
}

// standInForTheWrapper becomes the build's command, which is a script.
func standInForTheWrapper() error {
	var b providers.Build
	if err := json.Unmarshal([]byte(os.Getenv(providers.KeyWrap)), &b); err != nil {
		return err
	}
	return syscall.Exec("/bin/sh", b.Command, os.Environ())
}

type rig struct {
	*runner.Runner
	t   *testing.T
	dir string
}

func open(t *testing.T, o runner.Options) rig {
	r, err := runner.New(o)
	require.NoError(t, err)
	t.Cleanup(func() {
		list, err := r.List(context.Background())
		require.NoError(t, err)
		for _, c := range list {
			require.NoError(t, r.Stop(context.Background(), c.ProviderID, 0))
		}
	})
	return rig{r, t, o.Dir}
}

func script(text string) providers.Build { return providers.Build{Command: []string{"sh", "-c", text}} }

func (r rig) start(b providers.Build) providers.Container {
	c, err := r.Start(r.t.Context(), uuid.NewString(), b, providers.Assignment{URL: "http://manager", Token: token, InstanceID: "i", Map: "m"})
	require.NoError(r.t, err)
	return c
}

func (r rig) list() []providers.Container {
	list, err := r.List(r.t.Context())
	require.NoError(r.t, err)
	return list
}

func (r rig) log(c providers.Container, limit int) string {
	log, err := r.Log(r.t.Context(), c.ProviderID, limit)
	require.NoError(r.t, err)
	return string(log)
}

func (r rig) exit() string {
	require.Eventually(r.t, func() bool { return r.list()[0].Exit != "" }, patience, tick)
	return r.list()[0].Exit
}

// printedPID waits for the game to print a pid.
func (r rig) printedPID(c providers.Container) int { return r.printedPIDs(c)[0] }

func (r rig) printedPIDs(c providers.Container) (pids []int) {
	require.Eventually(r.t, func() bool { return strings.HasSuffix(r.log(c, 100), "\n") }, patience, tick)
	for _, field := range strings.Fields(r.log(c, 100)) {
		pid, err := strconv.Atoi(field)
		require.NoError(r.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func (r rig) recordPath(id string) string { return filepath.Join(r.dir, "containers", id+".json") }

// plant leaves a record as an earlier manager would have.
func (r rig) plant(id string, pid int, birth string) {
	data, err := json.Marshal(map[string]any{"id": id, "installation": "test", "process": map[string]any{"pid": pid, "birth": birth}})
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(r.recordPath(id), data, 0o600))
}

// runs reports whether a process exists and is not a zombie.
func runs(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	return syscall.Kill(pid, 0) == nil
}

func TestEnvironmentHoldsNoSecret(t *testing.T) {
	for _, name := range []string{"WORLDTREE_SECRET", "WORLDTREE_DATABASE_URL", "WORLDTREE_TOKEN", "AWS_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "hunter2")
	}
	t.Setenv("TZ", "Europe/Oslo")
	for given, bind := range map[[2]string]string{
		{"127.0.0.1"}: "127.0.0.1", {"localhost"}: "127.0.0.1", {"203.0.113.7"}: "",
		{"127.0.0.1", "0.0.0.0"}: "0.0.0.0", {"203.0.113.7", "127.0.0.1"}: "127.0.0.1",
	} {
		o := options(t.TempDir())
		o.Host, o.Bind = given[0], given[1]
		r := open(t, o)
		c := r.start(providers.Build{
			Command: []string{"env", "ARG=$HOME;{port.voice-chat}"},
			Env:     map[string]string{"LOG_LEVEL": "info", "MAP": "not this"},
			Ports:   map[string]providers.Port{"voice-chat": {Protocol: "udp"}},
		})
		r.exit()
		port, env := strconv.Itoa(c.Ports["voice-chat"]), r.log(c, 1<<20)
		require.NotContains(t, env, "hunter2")
		require.Subset(t, strings.Split(env, "\n"), []string{
			"TZ=Europe/Oslo", "LOG_LEVEL=info", "MAP=m", "SESSION_ID=i", "WORLDTREE_URL=http://manager",
			"PORT_VOICE_CHAT=" + port, "ARG=$HOME;" + port, "WORLDTREE_BIND=" + bind,
		})
	}
}

func TestBindMustBeThisMachinesAddress(t *testing.T) {
	o := options(t.TempDir())
	o.Bind = "203.0.113.7"
	_, err := runner.New(o)
	require.ErrorContains(t, err, "games cannot listen on 203.0.113.7")
}

func TestExitGivesLastWordsWithoutTheToken(t *testing.T) {
	r := open(t, options(t.TempDir()))
	c := r.start(script(`echo first; printf '\033[31mrefused %s\n\n' $JWT_TOKEN >&2; exit 3`))
	require.Equal(t, "exit status 3: refused ***", r.exit())
	require.Equal(t, "exit status 3: refused ***", open(t, options(r.dir)).exit())
	require.Equal(t, "****\n\n", r.log(c, 6))
	require.NoError(t, r.Stop(t.Context(), c.ProviderID, 0))
	require.Contains(t, r.log(c, 100), "first")
}

func TestUnrunnableCommandsAreExplained(t *testing.T) {
	r, files := open(t, options(t.TempDir())), t.TempDir()
	require.NoError(t, os.WriteFile(files+"/plain", []byte("#!/bin/sh\n"), 0o600))
	for program, want := range map[string]string{
		"no-such-game":     "not found on the PATH",
		"./no-such-game":   "working directory",
		"game --port 7777": "without a shell",
		files + "/plain":   "chmod +x",
	} {
		_, err := r.Start(t.Context(), uuid.NewString(), providers.Build{Command: []string{program}}, providers.Assignment{})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, program)
		require.ErrorIs(t, err, providers.ErrBadBuild)
		require.Empty(t, r.list())
	}
}

func TestStopLetsAGameSave(t *testing.T) {
	r := open(t, options(t.TempDir()))
	c := r.start(script(`trap 'sleep 0.1; echo saved; exit' TERM; echo $$; while :; do sleep 0.05; done`))
	r.printedPID(c)
	require.NoError(t, r.Stop(t.Context(), c.ProviderID, time.Hour))
	require.Contains(t, r.log(c, 100), "saved")
}

func TestAReusedPIDIsLeftAlone(t *testing.T) {
	elsewhere := open(t, options(t.TempDir()))
	stranger := elsewhere.printedPID(elsewhere.start(script(`echo $$; exec sleep 300`)))
	r := open(t, options(t.TempDir()))
	r.plant("old", stranger, "long ago")
	require.Equal(t, "exit status unknown", r.list()[0].Exit)
	require.NoError(t, r.Stop(t.Context(), "old", 0))
	require.True(t, runs(stranger))
}

func TestAStartCutShortIsSettled(t *testing.T) {
	r := open(t, options(t.TempDir()))
	c := r.start(script(`echo $$; exec sleep 300`))
	pid := r.printedPID(c)
	r.plant(c.ID, 0, "")
	r.plant("never-ran", 0, "")
	require.NoError(t, os.WriteFile(r.recordPath("power-cut"), nil, 0o600))

	next, exits := open(t, options(r.dir)), map[string]string{}
	for _, c := range next.list() {
		exits[c.ID] = c.Exit
	}
	require.Equal(t, map[string]string{c.ID: "", "never-ran": "the manager was stopped while it was starting this container"}, exits)
	require.NoError(t, next.Stop(t.Context(), c.ID, time.Hour))
	require.False(t, runs(pid))
}

func TestGamesOutliveAKilledManager(t *testing.T) {
	r := open(t, options(t.TempDir()))
	for round := range 10 {
		manager := exec.Command(os.Args[0], "manager", r.dir)
		manager.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		output, err := manager.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, manager.Start())
		_, err = output.Read(make([]byte, 1))
		require.NoError(t, err)
		time.Sleep(time.Duration(round) * 300 * time.Microsecond) // Varies the instant of Start at which it dies.
		require.NoError(t, syscall.Kill(-manager.Process.Pid, syscall.SIGKILL))
		_ = manager.Wait()
	}
	running := 0
	for _, c := range r.list() {
		if c.Exit == "" {
			running++
		} else {
			require.Equal(t, "the manager was stopped while it was starting this container", c.Exit, "a game that printed has run")
		}
	}
	require.GreaterOrEqual(t, running, 10)
}

func TestPortsRotateAndSkipBusyOnes(t *testing.T) {
	r, b := open(t, options(t.TempDir())), script("exit")
	b.Ports = map[string]providers.Port{"game": {Protocol: "tcpudp"}}
	first := r.start(b)
	require.NoError(t, r.Stop(t.Context(), first.ProviderID, 0))
	busy, err := net.ListenPacket("udp", "127.0.0.1:"+strconv.Itoa(first.Ports["game"]+1))
	require.NoError(t, err)
	defer busy.Close()
	require.Greater(t, open(t, options(r.dir)).start(b).Ports["game"], first.Ports["game"]+1)
}

func TestNeighboursStayNeighbours(t *testing.T) {
	o := options(t.TempDir())
	o.PortLow, o.PortHigh = 16200, 16204
	r, b := open(t, o), script("exec sleep 300")
	b.Name, b.Ports = "valheim", map[string]providers.Port{
		"game": {Number: 2456, Protocol: "udp"}, "admin": {Number: 2456, Protocol: "tcp"},
		"beacon": {Number: 2457, Protocol: "udp"},
	}
	busy, err := net.ListenPacket("udp", "127.0.0.1:16201")
	require.NoError(t, err)
	defer busy.Close()
	require.Equal(t, map[string]int{"game": 16202, "admin": 16202, "beacon": 16203}, r.start(b).Ports)
	usage, err := r.Usage(nil)
	require.NoError(t, err)
	require.Equal(t, 3, usage.FreePorts)

	_, err = r.Start(t.Context(), uuid.NewString(), b, providers.Assignment{})
	require.ErrorIs(t, err, providers.ErrNoCapacity, "16204 and 16200 are not neighbours")
	require.ErrorContains(t, err, "build valheim needs 2 in a row")
}

func TestPlaceholders(t *testing.T) {
	o := options(t.TempDir())
	o.Host = "203.0.113.7"
	r, base := open(t, o), t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(base, "{bind}"), 0o700))
	b := script(`map=shell; echo {port.game} ${PORT_GAME} '${port.game}' ${map} {map} $LISTEN {proxy} ${PWD##*/}`)
	b.Ports = map[string]providers.Port{"game": {Protocol: "udp"}}
	b.Env = map[string]string{"LISTEN": "{bind}:{port.game}"}
	b.Dir = filepath.Join(base, "{map}")
	c, err := r.Start(t.Context(), uuid.NewString(), b, providers.Assignment{Map: "{bind}"})
	require.NoError(t, err)
	want := "exit status 0: P P ${port.game} shell {bind} 0.0.0.0:P {proxy} {bind}"
	require.Equal(t, strings.ReplaceAll(want, "P", strconv.Itoa(c.Ports["game"])), r.exit())
}

func TestDirIsWhereAGameAndItsPathsStart(t *testing.T) {
	top := t.TempDir()
	require.NoError(t, os.Mkdir(top+"/bin", 0o700))
	require.NoError(t, os.Symlink("/bin/sh", top+"/bin/sh"))
	require.NoError(t, os.WriteFile(top+"/bin/motd", []byte("hello"), 0o600))
	t.Chdir(top)
	o := options(t.TempDir())
	o.Unpacked = func(providers.Archive) string { return top + "/bin" }
	r := open(t, o)
	for _, b := range []providers.Build{
		{Dir: "bin"}, {Dir: top + "/bin"}, {Dir: "../bin", Archive: &providers.Archive{}},
	} {
		b.Command = []string{"./sh", "-c", "cat motd"}
		c := r.start(b)
		require.Equal(t, "exit status 0: hello", r.exit())
		require.NoError(t, r.Stop(t.Context(), c.ProviderID, 0))
	}

	missing := providers.Build{Command: []string{"sh"}, Dir: "bin", Archive: &providers.Archive{}}
	_, err := r.Start(t.Context(), uuid.NewString(), missing, providers.Assignment{})
	require.ErrorContains(t, err, `dir "bin" is not a folder`)
	require.ErrorIs(t, err, providers.ErrBadBuild)
	finding := r.Check(t.Context(), []providers.Build{missing})[1]
	require.Equal(t, providers.Fault, finding.Level)
	require.Contains(t, finding.Remedy, "correct the build's dir")
}

func TestOldLogsArePruned(t *testing.T) {
	r := open(t, options(t.TempDir()))
	live, quiet, old := r.start(script("exec sleep 300")), r.start(script("exec sleep 300")), uuid.NewString()
	path := func(id string) string { return filepath.Join(r.dir, "logs", id+".log") }
	for _, id := range []string{live.ID, quiet.ID, old, "not-ours"} {
		require.NoError(t, os.WriteFile(path(id), nil, 0o600))
		require.NoError(t, os.Chtimes(path(id), time.Time{}, time.Now().AddDate(0, -1, 0)))
	}
	require.NoError(t, r.Stop(t.Context(), quiet.ID, 0))
	require.FileExists(t, path(live.ID))
	require.FileExists(t, path(quiet.ID))
	require.FileExists(t, path("not-ours"))
	require.NoFileExists(t, path(old))
}

func TestIDsStayInsideTheDir(t *testing.T) {
	r := open(t, options(t.TempDir()))
	require.NoError(t, os.WriteFile(filepath.Join(r.dir, "other.log"), []byte("private"), 0o600))
	_, err := r.Log(t.Context(), "../other", 100)
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = r.Start(t.Context(), "../other", script("exit"), providers.Assignment{})
	require.ErrorContains(t, err, "not a container id")
}

func BenchmarkStart(b *testing.B) {
	r, err := runner.New(options(b.TempDir()))
	require.NoError(b, err)
	build := providers.Build{Command: []string{"sleep", "300"}, Ports: map[string]providers.Port{"game": {Protocol: "tcp"}}}
	for b.Loop() {
		c, err := r.Start(b.Context(), uuid.NewString(), build, providers.Assignment{})
		b.StopTimer()
		require.NoError(b, err)
		require.NoError(b, r.Stop(b.Context(), c.ProviderID, 0))
		b.StartTimer()
	}
}
