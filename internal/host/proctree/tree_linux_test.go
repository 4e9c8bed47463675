package proctree

import (
	"bufio"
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
)

const timeout = 30 * time.Second

// run starts a script in a folder of its own, and returns once it has printed a pid.
func run(t *testing.T, script string) (tree *Tree, printed Process, dir string) {
	t.Helper()
	from, to, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _ = from.Close() })
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Stdout = t.TempDir(), to
	tree, err = Start(cmd)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, tree.Kill()) })
	require.NoError(t, to.Close())
	return tree, readProcess(t, from), cmd.Dir
}

func readProcess(t *testing.T, from *os.File) Process {
	t.Helper()
	line, err := bufio.NewReader(from).ReadString('\n')
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	require.NoError(t, err)
	return Identify(pid)
}

func await(t *testing.T, c <-chan struct{}) {
	t.Helper()
	require.Eventually(t, func() bool { return closed(c) }, timeout, time.Millisecond)
}

func TestAnOrphanStaysInTheTree(t *testing.T) {
	bystander := exec.Command("sleep", "600")
	bystander.SysProcAttr = Detached()
	require.NoError(t, bystander.Start())
	defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()

	tree, orphan, _ := run(t, `(env -i setsid sh -c 'echo $$; exec sleep 600 <&- >&- 2>&-' &); exit 3`)
	await(t, tree.Exited())
	text, success := tree.Status()
	require.Equal(t, "exit status 3", text)
	require.False(t, success)
	require.True(t, orphan.Alive())
	require.False(t, closed(tree.Empty()))

	require.NoError(t, tree.Kill())
	require.Empty(t, Identify(orphan.PID).Birth, "it is reaped too")
	require.True(t, Identify(bystander.Process.Pid).Alive())
}

func TestStopReachesAnotherGroupOnceItIsOrphaned(t *testing.T) {
	tree, _, dir := run(t, `setsid sh -c 'trap "echo saved >>out; exit" TERM; echo $$; while :; do sleep 0.01; done'; :`)
	tree.Stop(syscall.SIGTERM)
	await(t, tree.Empty())
	out, err := os.ReadFile(filepath.Join(dir, "out"))
	require.NoError(t, err)
	require.Equal(t, "saved\n", string(out))
}

func TestPauseHoldsEveryWriter(t *testing.T) {
	tree, _, dir := run(t, `: >out; (setsid sh -c 'while :; do /bin/echo x >>out; done' &); echo $$; sleep 600`)
	size := func() int64 {
		info, err := os.Stat(filepath.Join(dir, "out"))
		require.NoError(t, err)
		return info.Size()
	}
	for range 5 {
		resume, err := tree.Pause()
		require.NoError(t, err)
		held := size()
		time.Sleep(20 * time.Millisecond)
		require.Equal(t, held, size())
		resume()
		require.Eventually(t, func() bool { return size() > held }, timeout, time.Millisecond)
	}
}

func TestKillMarkedTakesOnlyTheExactMark(t *testing.T) {
	mark := "MARK=" + uuid.NewString()
	start := func(variable string) Process {
		from, to, err := os.Pipe()
		require.NoError(t, err)
		defer func() { _, _ = from.Close(), to.Close() }()
		cmd := exec.Command("sh", "-c", "echo $$; read line")
		cmd.Env, cmd.Stdout = []string{variable}, to
		_, err = cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		return readProcess(t, from)
	}
	marked, other := start(mark), start(mark+"0")
	require.NoError(t, KillMarked(mark))
	require.False(t, marked.Alive())
	require.True(t, other.Alive())
}

func TestListening(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	tcpPort, udpPort := tcp.Addr().(*net.TCPAddr).Port, udp.LocalAddr().(*net.UDPAddr).Port
	require.True(t, Listening(tcpPort, "tcp"))
	require.True(t, Listening(udpPort, "udp"))
	require.True(t, Listening(udpPort, "tcpudp"))
	require.NoError(t, tcp.Close())
	require.NoError(t, udp.Close())
	require.False(t, Listening(tcpPort, "tcp"))
	require.False(t, Listening(udpPort, "udp"))
}
