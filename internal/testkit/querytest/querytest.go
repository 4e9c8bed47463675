// Package querytest runs games that answer status queries and RCON, and their players, as Node.js processes.
//
// The Minecraft server and client, and the RakNet listener, are npm's. The A2S and RCON servers are written here,
// and Witness reads them with npm's clients.
package querytest

import (
	"bufio"
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// timeout ends a peer that a test waits for in vain.
const timeout = 2 * time.Minute

// Server is the command line of a game on 127.0.0.1 that answers protocol on port, which must be free for both
// TCP and UDP. With a port and a password in rcon, it also takes `say TEXT`, `kick NAME`, `echo TEXT` and `stop`.
// It prints "listening", "joined NAME", "left NAME" and "console LINE".
func Server(t testing.TB, protocol, port string, rcon ...string) []string {
	return script(t, "server.js", append([]string{protocol, port}, rcon...)...)
}

// Client is the command line of a player of Server. It prints "welcome" and then what is said, and exits if kicked.
func Client(t testing.TB, protocol, port, name string) []string {
	return script(t, "client.js", protocol, port, name)
}

// Witness decodes into result what npm's client reads from port. The arguments are those of testdata/ask.js.
func Witness(t testing.TB, result any, protocol, port string, args ...string) {
	t.Helper()
	witness := Start(t, script(t, "ask.js", append([]string{protocol, port}, args...)...))
	require.NoError(t, json.Unmarshal([]byte(witness.Line()), result))
}

// Dial is the command line of an independent client that calls a gateway at an IP address and port.
// The arguments are those of testdata/dial.js.
func Dial(t testing.TB, mode, address string, args ...string) []string {
	return script(t, "dial.js", append([]string{mode, address}, args...)...)
}

func script(t testing.TB, name string, args ...string) []string {
	t.Helper()
	node, err := exec.LookPath("node")
	if err != nil {
		t.Skip("Node.js is not installed")
	}
	const self = "github.com/worldtree/worldtree/internal/testkit/querytest"
	source, err := exec.Command("go", "list", "-f", "{{.Dir}}", self).Output()
	if err != nil {
		t.Fatalf("find the query peers: %v", err)
	}
	dir := filepath.Join(strings.TrimSpace(string(source)), "testdata")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		t.Skip("the query peers are not installed: run make test, or npm ci in " + dir)
	}
	return append([]string{node, filepath.Join(dir, name)}, args...)
}

// FreePort returns a port of 127.0.0.1 that was free for both TCP and UDP.
func FreePort(t testing.TB) string {
	t.Helper()
	for {
		tcp, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		udp, err := net.ListenPacket("udp", tcp.Addr().String())
		tcp.Close()
		if err == nil {
			udp.Close()
			return strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port)
		}
	}
}

// Peer is a running Server or Client.
type Peer struct {
	t     testing.TB
	lines *bufio.Scanner
	// Kill ends it, as the end of the test does.
	Kill func()
}

// Start runs a command line.
func Start(t testing.TB, command []string) *Peer {
	t.Helper()
	ctx, kill := context.WithTimeout(t.Context(), timeout)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	return &Peer{t: t, lines: bufio.NewScanner(stdout), Kill: kill}
}

// Line waits for the next line that the peer prints.
func (p *Peer) Line() string {
	p.t.Helper()
	require.True(p.t, p.lines.Scan(), "the peer ended early")
	return p.lines.Text()
}

// Await reads the peer's output up to the line want.
func (p *Peer) Await(want string) *Peer {
	p.t.Helper()
	for p.lines.Scan() {
		if p.lines.Text() == want {
			return p
		}
	}
	p.t.Fatalf("the peer ended without printing %q", want)
	return p
}
