package process_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/providers/providertest"
)

// TestMain lets the test binary stand in for `worldtree`: as a sidecar, and as a game with an SDK or without.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "agones-game" {
		playAgones(os.Args[2:])
	}
	if len(os.Args) == 3 && os.Args[1] == "game" {
		fmt.Println(play(os.Args[2], providertest.FromEnvironment))
		os.Exit(1)
	}
	leaks.Main(m)
}

func play(port string, assignment func() providers.Assignment) error {
	bind := os.Getenv("WORLDTREE_BIND")
	beacon, err := net.ListenPacket("udp", net.JoinHostPort(bind, os.Getenv("PORT_BEACON")))
	if err != nil {
		return err
	}
	defer beacon.Close()
	return providertest.Play(net.JoinHostPort(bind, port), assignment)
}

var (
	nextPort  = 12000 + rand.IntN(2000)
	portsLock sync.Mutex
)

// freeRange finds n free ports in a row that no other test has had, below those that the system hands out by itself.
func freeRange(n int) (low int) {
	portsLock.Lock()
	defer portsLock.Unlock()
	for run, port := 0, nextPort; ; port++ {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err != nil {
			run = 0
		} else if _ = listener.Close(); run+1 == n {
			nextPort = port + 1
			return port - run
		} else {
			run++
		}
	}
}

var ports = map[string]providers.Port{"game": {Number: 7777, Protocol: "tcp"}, "beacon": {Number: 12345, Protocol: "udp"}}

func TestContract(t *testing.T) {
	contract(t, providers.Build{Command: []string{"worldtree", "game", "{port.game}"}, Ports: ports})
}

func contract(t *testing.T, b providers.Build) {
	providertest.Run(t, func(t *testing.T, capacity int) providertest.Backend {
		dir, low := t.TempDir(), freeRange(2*capacity)
		return providertest.Backend{
			Build: b,
			Open: func(installation string) providers.Provider {
				p, err := process.New(process.Options{Installation: installation, Dir: dir, Host: "127.0.0.1", PortLow: low, PortHigh: low + 2*capacity - 1})
				require.NoError(t, err)
				require.NoError(t, p.Prepare(t.Context(), []providers.Build{b}))
				t.Cleanup(func() { require.NoError(t, p.Prepare(context.Background(), nil)) })
				return p
			},
			Reach: providertest.ReachProcess, Crash: providertest.CrashProcess,
		}
	})
}

func open(t *testing.T, dir string) *process.Provider {
	p, err := process.New(process.Options{Installation: "test", Dir: dir, Host: "127.0.0.1", PortLow: 7500, PortHigh: 7999})
	require.NoError(t, err)
	return p
}

func TestFits(t *testing.T) {
	p := open(t, t.TempDir())
	require.True(t, p.Fits(providers.Build{Command: []string{"game"}, SDK: providers.SDKNone}))
	require.True(t, p.Fits(providers.Build{Command: []string{"game"}, SDK: providers.SDKAgones}))
	require.False(t, p.Fits(providers.Build{Image: "game:1", SDK: providers.SDKNone}))
}

func TestPlaceBelongsToTheDir(t *testing.T) {
	dir := t.TempDir()
	require.Equal(t, open(t, dir).Place(), open(t, dir).Place())
	require.NotEqual(t, open(t, dir).Place(), open(t, t.TempDir()).Place())
}
