package providertest

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Greeting is what the game of Play tells whoever connects to it.
type Greeting struct {
	providers.Assignment
	PID int
}

// FromEnvironment reads the assignment of a game with no SDK.
func FromEnvironment() providers.Assignment {
	return providers.Assignment{
		URL: os.Getenv(wire.KeyURL), Token: os.Getenv(wire.KeyToken),
		InstanceID: os.Getenv(wire.KeyInstance), Map: os.Getenv(wire.KeyMap),
	}
}

// Play is a game for a provider that runs processes on this machine. A test binary calls it from TestMain.
func Play(address string, assignment func() providers.Assignment) error {
	time.AfterFunc(5*time.Minute, func() { os.Exit(1) }) // in case the test is killed
	listener, err := net.Listen("tcp", address)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			_ = json.NewEncoder(conn).Encode(Greeting{assignment(), os.Getpid()})
			_ = conn.Close()
		}
	}
	return err
}

// Greet connects to the port `game` of a container that runs Play.
func Greet(c providers.Container) (g Greeting, err error) {
	conn, err := net.Dial("tcp", net.JoinHostPort(c.Host, strconv.Itoa(c.Ports["game"])))
	if err != nil {
		return g, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	err = json.NewDecoder(conn).Decode(&g)
	return g, err
}

// ReachProcess is a Backend's Reach for Play.
func ReachProcess(_ context.Context, c providers.Container) (providers.Assignment, error) {
	g, err := Greet(c)
	return g.Assignment, err
}

// CrashProcess is a Backend's Crash for Play.
func CrashProcess(c providers.Container) error {
	g, err := Greet(c)
	if err != nil {
		return err
	}
	game, err := os.FindProcess(g.PID)
	if err != nil {
		return err
	}
	return game.Kill()
}
