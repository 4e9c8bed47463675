//go:build unix

package upgrade_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/client"
)

// process is one run of a binary. It is killed when the test ends.
type process struct {
	*child.Child
	logFile string
}

func start(t *testing.T, env []string, binary string, args ...string) process {
	log := filepath.Join(t.TempDir(), "log")
	c, err := child.Start(log, env, binary, args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if c.Kill(); t.Failed() {
			t.Log(c.Explain(errors.New("the end of its log")))
		}
	})
	return process{c, log}
}

func (p process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// exit waits for the process to end by itself, and returns its output.
func (p process) exit(t *testing.T) string {
	t.Helper()
	until(t, "the process to exit", p.Ended)
	return strings.TrimSpace(p.log())
}

// manager is a process that serves at url.
type manager struct {
	process
	url string
}

func startManager(t *testing.T, address string, env []string, binary string, args ...string) manager {
	t.Helper()
	m := manager{start(t, env, binary, append(args, "--listen", address)...), "http://" + address}
	require.NoError(t, m.Await(t.Context(), client.New(m.url, "").Ready))
	return m
}

// settings is a worldtree.yaml.
const settings = `
auth: {guests: true}
providers: [{name: machines, kind: hosts, host_timeout: 1m}]
`

// installation is what the replicas of `worldtree serve` share: their environment and their arguments.
type installation struct{ env, args []string }

func newInstallation(t *testing.T) installation {
	return installation{
		env: []string{
			"WORLDTREE_DATABASE_URL=" + stores.Database(t), "WORLDTREE_REDIS_URL=" + stores.RealRedis(t),
			"WORLDTREE_SECRET=a secret of at least thirty-two bytes",
		},
		args: []string{"serve", "--config", writeFile(t, "worldtree.yaml", settings)},
	}
}

func (i installation) serve(t *testing.T, binary string) manager {
	t.Helper()
	return startManager(t, freeAddress(t), i.env, binary, i.args...)
}

func (i installation) token(t *testing.T, binary, role, sub string) string {
	return start(t, i.env, binary, "token", "--role", role, "--sub", sub).exit(t)
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// This package has the ports from 11000 to 11999. The system gives none of them to an outgoing
// connection, so a manager that is killed can have its port again.
const hostPorts = "11900-11999"

var (
	firstPort  = 11000 + rand.Int32N(800)
	portsGiven atomic.Int32
)

func freeAddress(t *testing.T) (address string) {
	until(t, "a free port", func() bool {
		address = fmt.Sprint("127.0.0.1:", firstPort+portsGiven.Add(1))
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

// record is what a runner's folder says of a container.
type record struct {
	ID        string
	ClaimedAs string `json:"claimed_as"`
	Token     string
	Process   proctree.Process
	Spare     *struct{}
}

// runnerFolder is the folder of dev's runner, or of a host's.
type runnerFolder string

// records passes over a container that is removed meanwhile.
func (f runnerFolder) records() map[string]record {
	all := map[string]record{}
	paths, _ := filepath.Glob(filepath.Join(string(f), "containers", "*.json"))
	for _, path := range paths {
		var r record
		if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &r) == nil {
			all[r.ID] = r
		}
	}
	return all
}

// killGamesAtEnd ends the games, which outlive their manager. Call it before starting one.
func (f runnerFolder) killGamesAtEnd(t *testing.T) {
	t.Cleanup(func() {
		for id, r := range f.records() {
			games := proctree.Search{Leader: r.Process, Variable: "WORLDTREE_CONTAINER=" + id}
			require.NoError(t, games.Stop(context.Background(), 0))
		}
	})
}

func until(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(20 * time.Millisecond) {
		require.Less(t, time.Since(began), child.Timeout, "waiting for %s", what)
	}
}
