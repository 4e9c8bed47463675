package wrapper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/host/agonessdk"
	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/host/secrets"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// outputTimeout is how long the last output is waited for, should a process outside the tree hold the pipes.
const outputTimeout = time.Second

// Game is a wrapped game's processes, and what is known of them. A process runs one at a time.
type Game struct {
	launch  Launch
	tree    *proctree.Tree
	output  *output
	console *console
	players *roster
	// secrets are starred out of its output.
	secrets map[string]string
	// sdk is nil unless the game uses the Agones SDK.
	sdk *agonessdk.Sidecar

	ready, ended chan struct{}
	setReady     func()
	// life ends once every process has.
	life context.Context
	end  context.CancelFunc

	// sdkEnd is why the Agones SDK has ended the game. It is set before ended is closed.
	sdkEnd error
	exit   *Exit
}

// Exit is how a game ended.
type Exit struct {
	// Reason is empty if it stopped as it was asked to.
	Reason string
	// Crashed says that it ended by a fault, and Killed that it had to be killed, so it may not have saved.
	Crashed, Killed bool
}

// Start writes the build's files and runs its command. Call Stop in the end.
func Start(l Launch) (_ *Game, err error) {
	g := &Game{
		launch: l, console: newConsole(l), players: newRoster(),
		ready: make(chan struct{}), ended: make(chan struct{}),
	}
	g.setReady = sync.OnceFunc(func() { close(g.ready) })
	g.life, g.end = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			g.end()
		}
	}()
	if g.secrets, err = secrets.Read(l.Build.SecretNames()); err != nil {
		return nil, err
	}
	if l.Build.Wrap.Console.RCON != "" {
		g.console.password = rand.Text()
		g.secrets["rcon.password"] = g.console.password
	}
	values := l.placeholders()
	maps.Copy(values, g.secrets)
	if l.api != nil { // engines log the URLs that they call
		g.secrets["local_url"] = l.api.Secret
	}
	sdkEnded := make(chan error, 1)
	if l.Build.UsesAgonesSDK() {
		if err := g.serveSDK(values, sdkEnded); err != nil {
			return nil, err
		}
	}
	if g.output, err = newOutput(l, g); err != nil {
		return nil, err
	}
	if err := l.writeFiles(values); err != nil {
		return nil, err
	}
	if err := g.spawn(values); err != nil {
		return nil, err
	}
	go g.watch()
	go func() {
		select {
		case <-g.tree.Exited():
		case g.sdkEnd = <-sdkEnded:
		}
		close(g.ended)
	}()
	return g, nil
}

func (g *Game) spawn(values map[string]string) error {
	cmd, err := g.launch.command(values)
	if err != nil {
		return err
	}
	var readers, writers [3]*os.File
	for i := range readers {
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			return err
		}
		context.AfterFunc(g.life, func() { _, _ = readers[i].Close(), writers[i].Close() })
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = readers[0], writers[1], writers[2]
	g.tree, err = proctree.Start(cmd)
	_, _ = writers[1].Close(), writers[2].Close()
	if err != nil {
		return err
	}
	g.console.stdin, g.console.unread = writers[0], readers[0]
	g.output.follow(secrets.Mask(readers[1], g.secrets), g.launch.Stdout)
	g.output.follow(secrets.Mask(readers[2], g.secrets), g.launch.Stderr)
	return nil
}

// serveSDK gives the game an Agones SDK of its own, which shows it no token.
func (g *Game) serveSDK(values map[string]string, ended chan<- error) error {
	var listeners []net.Listener
	for _, name := range []string{"sdk.grpc_port", "sdk.http_port"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		context.AfterFunc(g.life, func() { _ = listener.Close() })
		listeners = append(listeners, listener)
		values[name] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	l := g.launch
	first, err := l.Build.FirstValues()
	if err != nil {
		return err
	}
	g.sdk = agonessdk.New(agonessdk.GameServer{
		Name: l.Build.Name, Address: values["bind"], Ports: l.Ports, Health: l.Build.HealthCheck(), First: first,
	})
	go func() { ended <- g.sdk.Serve(g.life, listeners[0], listeners[1]) }()
	return nil
}

// Ready is closed once the build's ready has been seen.
func (g *Game) Ready() <-chan struct{} { return g.ready }

// Ended is closed when the game's first process has ended, or the Agones SDK says that it should.
func (g *Game) Ended() <-chan struct{} { return g.ended }

// Players returns who plays now.
func (g *Game) Players() wire.Unticketed { return g.players.now() }

// PlayersChanged has a value when Players may have changed.
func (g *Game) PlayersChanged() <-chan struct{} { return g.players.changed }

// Allocate shows a game on the Agones SDK that it has an instance.
func (g *Game) Allocate(annotations map[string]string) {
	if g.sdk != nil {
		g.sdk.Allocate(annotations)
	}
}

// LastLines returns the end of the game's output.
func (g *Game) LastLines() []string { return g.output.lastLines() }

// Stop asks the game to save and exit, kills what is left after timeout, and says how it ended. It may be repeated.
func (g *Game) Stop(timeout time.Duration) Exit {
	if g.exit != nil {
		return *g.exit
	}
	ctx, cancel := context.WithTimeout(g.life, timeout)
	defer cancel()
	byItself := closed(g.ended)
	sent := g.askToStop(ctx)
	select {
	case <-g.tree.Empty():
	case <-ctx.Done():
	}
	killed := !closed(g.tree.Empty())
	if err := g.tree.Kill(); err != nil {
		g.launch.Log.Error("could not kill the game", "error", err)
	}
	g.output.wait(outputTimeout)
	g.end()

	status, success := "it could not be killed", false
	if closed(g.tree.Exited()) {
		status, success = g.tree.Status()
	}
	asAsked := sent != 0 && (status == "signal: "+sent.String() || status == fmt.Sprint("exit status ", 128+int(sent)))
	g.exit = &Exit{}
	switch {
	case byItself && g.sdkEnd != nil:
		g.exit = &Exit{Reason: g.sdkEnd.Error(), Crashed: !errors.Is(g.sdkEnd, agonessdk.ErrShutdown)}
	case killed && !byItself:
		reason := fmt.Sprintf("the game did not exit within %s of being asked to, and was killed, "+
			"so what it had not written is lost; check wrap.stop, or raise the profile's drain",
			timeout.Round(time.Second))
		g.exit = &Exit{Killed: true, Reason: reason}
	case !success && (byItself || !asAsked) || byItself && !closed(g.ready):
		g.exit = &Exit{Crashed: true, Reason: status + g.output.errorLine()}
	case byItself:
		g.exit = &Exit{Reason: "the game exited"}
	}
	return *g.exit
}

// askToStop returns the signal that it sent, if any.
func (g *Game) askToStop(ctx context.Context) syscall.Signal {
	stop := g.launch.Build.Wrap.Stop
	if stop.Console != "" && closed(g.ready) && !closed(g.ended) {
		_, err := g.console.send(ctx, stop.Console)
		if err == nil || errors.Is(err, io.EOF) { // a remote console may hang up instead of answering
			go func() {
				<-g.tree.Exited()
				g.tree.Stop(syscall.SIGTERM) // whatever it has left behind
			}()
			return 0
		}
		g.launch.Log.Warn("could not send wrap.stop.console, so the game gets a signal", "error", err)
	}
	signal, named := proctree.Signal(stop.Signal)
	if !named {
		signal = syscall.SIGTERM
	}
	g.tree.Stop(signal)
	return signal
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
