package runner_test

import (
	"fmt"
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

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
)

const (
	obeys   = `sh -c 'echo $$; exec sleep 300'`
	ignores = `sh -c 'trap "" TERM; echo $$; exec sleep 300'`
	// hides leaves nothing by which it could be known: no parent, session, variable or file.
	hides = `(env -i setsid sh -c 'trap "" TERM; echo $$; exec sleep 300 <&- >&- 2>&-' &)`
)

func TestNoDescendantOutlivesAStop(t *testing.T) {
	for name, tc := range map[string]struct {
		script string
		grace  time.Duration
	}{
		"a child that obeys":      {obeys + ` & wait`, time.Hour},
		"a child that ignores":    {ignores + ` & wait`, 50 * time.Millisecond},
		"a game that ignores":     {`exec ` + ignores, 50 * time.Millisecond},
		"a game under timeout":    {`timeout 6h ` + obeys + `; echo ended`, time.Hour},
		"one that hangs there":    {`timeout 6h ` + ignores + `; echo ended`, 50 * time.Millisecond},
		"a daemon that is hidden": {hides + `; sleep 300`, 50 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t, options(t.TempDir()))
			c := r.start(script(tc.script))
			pid := r.printedPID(c)
			require.True(t, runs(pid))
			require.NoError(t, r.Stop(t.Context(), c.ProviderID, tc.grace))
			require.False(t, runs(pid))
			require.Empty(t, r.list())
		})
	}
}

func TestAContainerEndsOnlyWithItsLastProcess(t *testing.T) {
	r := open(t, options(t.TempDir()))
	c := r.start(script(`setsid sleep 300 & echo $!; exit 3`))
	pid := r.printedPID(c)
	require.Equal(t, "exit status 3: "+strconv.Itoa(pid), r.exit())
	require.False(t, runs(pid))
}

func TestAKilledSupervisorLeavesNothing(t *testing.T) {
	r := open(t, options(t.TempDir()))
	c := r.start(script(`echo $PPID $(env -i sleep 300 >&- & echo $!) $(setsid sleep 300 >&- & echo $!) $$; sleep 300`))
	pids := r.printedPIDs(c)
	require.NoError(t, syscall.Kill(pids[0], syscall.SIGKILL))
	require.Contains(t, r.exit(), "its supervisor ended with signal: killed")
	for _, pid := range pids {
		require.False(t, runs(pid))
	}
}

func TestAReadOfTheConsoleWaits(t *testing.T) {
	r := open(t, options(t.TempDir()))
	r.start(script(`timeout 0.2 cat`))
	require.Equal(t, "exit status 124", r.exit())
}

// The records are as the first release wrote them, with the game itself as the first process.
func TestAContainerOfTheFirstRelease(t *testing.T) {
	r, id := open(t, options(t.TempDir())), uuid.NewString()
	log, err := os.OpenFile(filepath.Join(r.dir, "logs", id+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer log.Close()
	game := exec.Command("sh", "-c", `trap 'echo saved; exit' TERM; timeout 6h `+obeys+` & wait`)
	game.Env = append(os.Environ(), "WORLDTREE_CONTAINER="+id)
	game.Stdout, game.SysProcAttr = log, proctree.Detached()
	require.NoError(t, game.Start())
	go func() { _ = game.Wait() }()
	require.NoError(t, os.WriteFile(r.recordPath(id), fmt.Appendf(nil,
		`{"id":%q,"installation":"test","host":"127.0.0.1","ports":{"game":16100},"token":%q,`+
			`"process":{"pid":%d,"birth":%q},"tags":{"proxy":"p"}}`,
		id, token, game.Process.Pid, proctree.Identify(game.Process.Pid).Birth), 0o600))

	c := providers.Container{ID: id, ProviderID: id, Host: "127.0.0.1", Ports: map[string]int{"game": 16100}}
	require.Equal(t, []providers.Container{c}, r.list())
	pid := r.printedPID(c)
	require.NoError(t, r.Stop(t.Context(), id, time.Hour))
	require.False(t, runs(pid))
	require.Contains(t, r.log(c, 100), "saved")
}

// wrapped has a script stand in for the wrapper.
func wrapped(text string) providers.Build {
	b := script(text)
	b.Wrap, b.Ports = &providers.Wrap{}, map[string]providers.Port{"game": {Number: 1, Protocol: "udp"}}
	return b
}

func TestWhatTheWrapperGets(t *testing.T) {
	r := open(t, options(t.TempDir()))
	b := wrapped(`env # {port.game} {bind} {sdk.http_port}`)
	b.SDK, b.Dir, b.Env = providers.SDKAgones, "{folder}", map[string]string{"FOR_THE_GAME": "1"}
	for _, b.Warm = range []int{0, 1} {
		c := r.start(b)
		r.exit()
		env := r.log(c, 1<<20)
		require.Subset(t, strings.Split(env, "\n"), []string{
			"WORLDTREE_WRAP=" + b.Wrapped().Env[providers.KeyWrap], "WORLDTREE_FOLDERS=" + r.dir + "/folders",
			"PORT_GAME=" + strconv.Itoa(c.Ports["game"]), "WORLDTREE_BIND=127.0.0.1", "WORLDTREE_CONTAINER=" + c.ID,
		})
		require.NotContains(t, env, "FOR_THE_GAME=")
		require.Equal(t, b.Warm > 0, strings.Contains(env, "AGONES_SDK_HTTP_PORT="))
		require.Equal(t, b.Warm == 0, strings.Contains(env, "SESSION_ID=i"))
		require.NoError(t, r.Stop(t.Context(), c.ProviderID, 0))
	}
	b.Command, b.Dir = []string{"./no-such-game"}, ""
	_, err := r.Start(t.Context(), uuid.NewString(), b, providers.Assignment{})
	require.ErrorContains(t, err, `"./no-such-game" was not found`)
}

func TestOnlyTheWrapperIsAskedToStop(t *testing.T) {
	r := open(t, options(t.TempDir()))
	c := r.start(wrapped(`trap 'sleep 0.3; kill -KILL $!; wait $!; echo game $?; exit' TERM
		setsid ` + obeys + ` & wait`))
	r.printedPID(c)
	require.NoError(t, r.Stop(t.Context(), c.ProviderID, time.Hour))
	require.Contains(t, r.log(c, 100), "game 137")
}

func TestAKilledWrapperIsRunAgainToRecover(t *testing.T) {
	r := open(t, options(t.TempDir()))
	b := wrapped(`
		if [ -z "$WORLDTREE_RECOVER" ]; then ` + hides + ` | head -n 1 >` + r.dir + `/game; echo $$; exec sleep 300; fi
		kill -0 $(cat ` + r.dir + `/game) 2>/dev/null || echo "saved $SESSION_ID after $WORLDTREE_RECOVER"`)
	for _, b.Warm = range []int{0, 1} {
		require.NoError(t, r.Prepare(t.Context(), []providers.Build{b}))
		r.Release()
		c := r.start(b)
		require.Equal(t, b.Warm > 0, c.ID != c.ProviderID, "a spare is claimed")
		require.NoError(t, syscall.Kill(r.printedPID(c), syscall.SIGKILL))
		require.Equal(t, "signal: killed: saved i after signal: killed", r.exit())
		require.NoError(t, r.Stop(t.Context(), c.ProviderID, 0))
	}

	c := r.start(wrapped(`trap "" TERM; echo $$; [ -n "$WORLDTREE_RECOVER" ] || exec sleep 300`))
	pid := r.printedPID(c)
	require.NoError(t, r.Stop(t.Context(), c.ProviderID, 0))
	require.Equal(t, fmt.Sprintln(pid), r.log(c, 100), "the runner's own kill is final")
}
