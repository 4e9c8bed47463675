package process_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/runner"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/providers/providertest"
)

// TestMain lets the test binary stand in for `worldtree`: as a sidecar, and as a game with an SDK or without.
func TestMain(m *testing.M) {
	runner.MaybeSidecar()
	if len(os.Args) > 1 && os.Args[1] == "agones-game" {
		playAgones(os.Args[2:])
	}
	if len(os.Args) == 3 && os.Args[1] == "game" {
		fmt.Println(play(os.Args[2], fromEnvironment))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

type greeting struct {
	providers.Assignment
	PID int
}

func fromEnvironment() providers.Assignment {
	return providers.Assignment{URL: os.Getenv("WORLDTREE_URL"), Token: os.Getenv("JWT_TOKEN"), InstanceID: os.Getenv("SESSION_ID"), Map: os.Getenv("MAP")}
}

func play(port string, assignment func() providers.Assignment) error {
	time.AfterFunc(5*time.Minute, func() { os.Exit(1) }) // In case the test is killed.
	bind := os.Getenv("WORLDTREE_BIND")
	beacon, err := net.ListenPacket("udp", net.JoinHostPort(bind, os.Getenv("PORT_BEACON")))
	if err != nil {
		return err
	}
	defer beacon.Close()
	listener, err := net.Listen("tcp", net.JoinHostPort(bind, port))
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			_ = json.NewEncoder(conn).Encode(greeting{assignment(), os.Getpid()})
			_ = conn.Close()
		}
	}
	return err
}

func greet(c providers.Container) (g greeting, err error) {
	conn, err := net.Dial("tcp", net.JoinHostPort(c.Host, strconv.Itoa(c.Ports["game"])))
	if err != nil {
		return g, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	return g, json.NewDecoder(conn).Decode(&g)
}

// freeRange finds n free ports in a row, below those that the system hands out by itself.
func freeRange(n int) (low int) {
	for run, port := 0, 12000+rand.IntN(4000); ; port++ {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err != nil {
			run = 0
		} else if _ = listener.Close(); run+1 == n {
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
			Reach: func(_ context.Context, c providers.Container) (providers.Assignment, error) {
				g, err := greet(c)
				return g.Assignment, err
			},
			Crash: func(c providers.Container) error {
				g, err := greet(c)
				if err != nil {
					return err
				}
				game, err := os.FindProcess(g.PID)
				if err != nil {
					return err
				}
				return game.Kill()
			},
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
