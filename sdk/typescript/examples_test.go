package typescript_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func playExamples(t *testing.T, project string) {
	dir := filepath.Join(project, "examples")
	worlds, err := os.ReadFile(filepath.Join(dir, "worlds.yaml"))
	require.NoError(t, err)
	mayStart, letStart := context.WithCancel(t.Context())
	defer letStart()
	w := worldtest.New(t, string(worlds), runBuilds(t, dir, mayStart.Done()))

	ada, bob := startPlayer(t, w, dir, "ada"), startPlayer(t, w, dir, "bob")
	ada.ask("list", "mine: The Mine, sleeping")
	code := ada.ask("party", `code is (\w+)\n`)[1]
	bob.ask("party "+code, "code is "+code)
	ada.expect("party: ada, bob")
	ada.ask("join mine", "waiting: starting, place 1")
	letStart()
	ada.expect("ada is in the camp with 0 gold")
	bob.expect("bob is in the camp with 0 gold")
	ada.ask("dig", "you have 1 gold")

	// A game that listened on every address would hold its port on this one too.
	beside, err := net.Listen("tcp", fmt.Sprint("127.0.0.2:", w.Seat("cy", "mine").Connection.Ports["game"]))
	require.NotErrorIs(t, err, syscall.EADDRINUSE, "the example listens only on WORLDTREE_BIND")
	if err == nil { // not every system has that address
		require.NoError(t, beside.Close())
	}

	w.Stop()
	ada.say("dig")
	w.Start()
	ada.expect("you have 2 gold")
	bob.ask("dig", "you have 1 gold")

	ada.ask("travel pit", "ada is in the pit with 2 gold")
	ada.ask("dig", "you have 3 gold")

	archived := archive(t, w)
	ada.expect("the mine is closing")
	bob.expect("the mine is closing")
	require.Len(t, archived.Instances, 2)
	for _, instance := range archived.Instances {
		require.Equal(t, wire.Stopped, instance.State)
	}
	for _, want := range [][3]string{
		{"zone", "camp", `{"holes":3,`}, {"zone", "pit", `{"holes":1,`}, {"player", "bob", `{"gold":1}`},
	} {
		save, err := w.Service().Save(t.Context(), "mine", want[0], want[1])
		require.NoError(t, err)
		require.Contains(t, string(save.Data), want[2])
	}
	ada.ask("party", "code is")
	ada.ask("join mine", "ada is in the pit with 3 gold")
	archive(t, w)
}

func archive(t *testing.T, w *worldtest.World) wire.Collection {
	archived, err := w.Admin().Archive(t.Context(), *w.Proxy("mine").CollectionID, wire.Stop{}, worldtest.Timeout)
	require.NoError(t, err)
	require.Equal(t, wire.Archived, archived.State)
	return archived
}

// runBuilds has each container run its build's command in dir, once mayStart is closed.
func runBuilds(t *testing.T, dir string, mayStart <-chan struct{}) worldtest.Option {
	var ports sync.Map
	portOf := func(containerID string) int {
		once, _ := ports.LoadOrStore(containerID, sync.OnceValue(freePort))
		return once.(func() int)()
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	play := func(g *worldtest.Game) error {
		running.Add(1)
		defer running.Done()
		<-mayStart
		game := exec.CommandContext(t.Context(), g.Build.Command[0], g.Build.Command[1:]...)
		game.Dir = dir
		game.Env = append(os.Environ(), "WORLDTREE_BIND=127.0.0.1", fmt.Sprint("PORT_GAME=", portOf(g.Container.ID)))
		for key, value := range g.Assignment.Values() {
			game.Env = append(game.Env, key+"="+value)
		}
		output, err := game.CombinedOutput()
		t.Logf("the game of %s ended with %v\n%s", g.Assignment.Map, err, output)
		return err
	}
	return func(w *worldtest.World) {
		worldtest.Address(func(c *providers.Container) { c.Ports["game"] = portOf(c.ID) })(w)
		worldtest.Play(play)(w)
	}
}

// freePort looks below the range that the system hands out, where no other test takes it before the game listens.
func freePort() int {
	port := 12000 + rand.N(2000)
	for ; port < 15000; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = listener.Close()
			break
		}
	}
	return port
}

// player is the example player, typed to and read from.
type player struct {
	t     *testing.T
	world *worldtest.World
	input io.Writer

	mu     sync.Mutex
	output strings.Builder
	read   int
}

func startPlayer(t *testing.T, w *worldtest.World, dir, name string) *player {
	p := &player{t: t, world: w}
	node := exec.CommandContext(t.Context(), "node", "player.js")
	node.Dir, node.Stdout, node.Stderr = dir, p, p
	node.Env = append(os.Environ(), "WORLDTREE_URL="+w.URL, "WORLDTREE_TOKEN="+w.Token(auth.Player, name))
	var err error
	p.input, err = node.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	t.Cleanup(func() {
		_ = node.Wait() // It was killed.
		t.Logf("%s saw:\n%s", name, &p.output)
	})
	p.expect(name + " is online")
	return p
}

func (p *player) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *player) say(command string) {
	_, err := fmt.Fprintln(p.input, command)
	require.NoError(p.t, err)
}

// expect waits for a pattern in what the player has printed since the last match.
func (p *player) expect(pattern string) (match []string) {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	p.world.Eventually(pattern, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		unread := p.output.String()[p.read:]
		if match = wanted.FindStringSubmatch(unread); match != nil {
			p.read += wanted.FindStringIndex(unread)[1]
		}
		return match != nil
	})
	return match
}

func (p *player) ask(command, pattern string) []string {
	p.t.Helper()
	p.say(command)
	return p.expect(pattern)
}
