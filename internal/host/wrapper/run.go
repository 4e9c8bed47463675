package wrapper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/host/folder"
	"github.com/worldtree/worldtree/internal/host/gamelog"
	"github.com/worldtree/worldtree/internal/host/localapi"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// stopTimeout is how long a game has to exit when no drain says.
	stopTimeout = time.Minute
	// snapshotMargin is the part of a drain that is kept back from the game, for the upload to begin in.
	snapshotMargin = 3 * time.Second
	// readyMargin lets the game's last lines reach the manager before start_timeout does.
	readyMargin = time.Second
	// requestTimeout bounds one attempt to move a batch of chunks.
	requestTimeout = 2 * time.Minute
)

var errSignalled = errors.New("the wrapper was stopped by a signal")

// run is one instance, from its link to its last snapshot.
type run struct {
	*Wrapper
	server *game.Server
	folder *folder.Folder
	// remote is nil unless the folder is kept.
	remote *remote
	game   *Game
	// api is nil unless the build has one, and apiEnded with it.
	api      *localapi.API
	apiEnded <-chan struct{}
	// console is game once that is ready, for the link's callbacks.
	console atomic.Pointer[Game]

	// printed is the end of the game's output, for a manager whose provider keeps none.
	printed gamelog.Tail
	// snapshotAsked carries where to answer a request for one.
	snapshotAsked   chan chan error
	settingsChanged chan struct{}
	// playing ends when the game should stop. life goes on for its last snapshot, until the instance is over.
	playing, life context.Context
	stop, end     context.CancelCauseFunc
}

// drained is a cause of a run's stop.
type drained struct {
	reason string
	by     time.Time
}

func (d drained) Error() string { return d.reason }

// newRun returns a run whose game is stopped when ctx ends.
func (w *Wrapper) newRun(ctx context.Context) *run {
	r := &run{Wrapper: w, snapshotAsked: make(chan chan error), settingsChanged: make(chan struct{}, 1)}
	r.life, r.end = context.WithCancelCause(context.Background())
	r.playing, r.stop = context.WithCancelCause(r.life)
	ignore := context.AfterFunc(ctx, func() { r.stop(errSignalled) })
	context.AfterFunc(r.life, func() { ignore() })
	return r
}

func (r *run) close() {
	if r.game != nil {
		r.stopGame()
	}
	if r.api != nil {
		r.api.Close()
	}
	r.end(nil)
	if r.folder != nil {
		r.folder.Close()
	}
	if r.server != nil {
		r.server.Close()
	}
}

func (r *run) connect(ctx context.Context, i game.Instance) (err error) {
	options := game.Options{
		Logger: r.Log, HTTPClient: &http.Client{Timeout: requestTimeout},
		OnDrain: func(_ *game.Server, d wire.Drain) {
			r.stop(drained{d.Reason, time.Now().Add(time.Duration(d.Seconds) * time.Second)})
		},
		OnAnnounce: func(a wire.Announce) {
			r.command("announce", func(g *Game) error { return g.Announce(r.playing, a.Message) })
		},
		OnCommand: func(c wire.Command) {
			r.command("send a command", func(g *Game) error { return g.Type(r.playing, c.Line) })
		},
		OnSettings: func(wire.Settings) { notify(r.settingsChanged) },
		OnQuestion: r.answer,
		OnKick: func(k wire.Kick) {
			r.command("kick", func(g *Game) error { return g.Kick(r.playing, k.Name, k.Reason) })
		},
	}
	if r.api != nil { // its game gets these as messages
		options.OnAnnounce, options.OnCommand, options.OnKick = nil, nil, nil
		options = r.api.Options(options)
	}
	if r.server, err = game.Connect(ctx, i.Assignment, options); err != nil {
		return err
	}
	if r.api != nil {
		r.api.Attach(r.server)
	}
	go func() {
		select {
		case <-r.server.Over():
			r.end(game.ErrOver)
		case <-r.life.Done():
		}
	}()
	return nil
}

func (r *run) command(what string, send func(*Game) error) {
	if g := r.console.Load(); g != nil {
		if err := send(g); err != nil {
			r.Log.Warn("could not "+what, "error", err)
		}
	}
}

func (r *run) answer(q wire.Question) (a wire.Answer) {
	if q.Type == "output" {
		a.Output = r.printed.After(q.After)
	} else if err := r.snapshotNow(); err != nil {
		a.Failure = err.Error()
	}
	return a
}

// followSettings keeps the running game's settings those of its world, until ctx ends.
func (r *run) followSettings(ctx context.Context) {
	for given := r.game.launch.Settings; ; {
		settings := r.server.Start().Proxy.Settings
		r.command("change a setting", func(g *Game) error { return g.Set(ctx, given, settings) })
		given = settings
		select {
		case <-r.settingsChanged:
		case <-ctx.Done():
			return
		}
	}
}

// serveWarm starts the game before it has an instance, and offers the container only once the game is ready.
func (r *run) serveWarm(ctx context.Context) (err error) {
	if err := r.listen(); err != nil {
		return err
	}
	if r.folder, err = r.Cache.Scratch(ctx); err != nil {
		return err
	}
	if err := r.startGame(game.Instance{}, wire.Start{}); err != nil {
		return err
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-r.game.Ended()
		cancel()
	}()
	started := r.game.Ready()
	if r.api != nil { // it is ready only once it has heard of its instance
		started = r.api.Called()
	}
	select {
	case <-started:
		err = game.Run(waiting, func(_ context.Context, i game.Instance) error { return r.serve(ctx, i) })
	case <-waiting.Done():
	}
	if r.server == nil && err == nil && ctx.Err() == nil {
		return errors.New(r.stopGame().Reason)
	}
	return err
}

// serve returns an error if the game crashed or was not saved.
func (r *run) serve(ctx context.Context, i game.Instance) error {
	if err := r.listen(); err != nil {
		return err
	}
	if err := r.connect(ctx, i); err != nil {
		return err
	}
	if err := r.start(i); err != nil {
		// What a game that never came up has written stays on this machine, and replaces no snapshot.
		return r.finish(wire.Done{Reason: err.Error(), Crashed: r.playing.Err() == nil})
	}
	r.play()
	var done wire.Done
	if r.api != nil {
		done = r.endByAPI()
	} else {
		exit := r.stopGame()
		done = wire.Done{Reason: exit.Reason, Crashed: exit.Crashed, Failed: exit.Killed}
	}
	if errors.Is(context.Cause(r.playing), errSignalled) {
		done.Reason = cmp.Or(done.Reason, errSignalled.Error())
	}
	r.server.SetUnticketed(wire.Unticketed{})
	if r.remote != nil {
		r.saveLast(&done)
	}
	return r.finish(done)
}

// start returns once the game takes players.
func (r *run) start(i game.Instance) error {
	start := r.server.Start()
	if r.game == nil {
		if err := r.loadFolder(start); err != nil {
			return fmt.Errorf("load the world's folder: %w", err)
		}
		if err := r.startGame(i, start); err != nil {
			return err
		}
	}
	r.game.Allocate(map[string]string{wire.KeyMap: start.Map, wire.KeyInstance: start.InstanceID})
	var late <-chan time.Time
	if left := time.Duration(start.ReadyWithin * float64(time.Second)); left > 0 {
		late = time.After(left - min(readyMargin, left/4))
	}
	select {
	case <-r.game.Ready():
		r.console.Store(r.game)
		if r.api != nil {
			r.server.ReadyAt(r.api.Readiness())
		} else {
			r.server.Ready()
		}
		return nil
	case <-r.apiEnded:
		return errors.New("the game said done before it was ready: " + r.api.Done().Reason)
	case <-r.game.Ended():
		return errors.New(r.stopGame().Reason)
	case <-late:
		return r.game.notReady()
	case <-r.playing.Done():
		return context.Cause(r.playing)
	}
}

func (r *run) startGame(i game.Instance, start wire.Start) (err error) {
	l := Launch{
		Build: r.Build, Folder: r.folder.Path(), Bind: r.Bind, Map: start.Map, MaxPlayers: start.MaxPlayers,
		Settings: start.Proxy.Settings, Ports: map[string]int{}, Log: r.Log,
		Stdout: io.MultiWriter(&r.printed, r.Stdout), Stderr: io.MultiWriter(&r.printed, r.Stderr),
		container: r.container, instance: start.InstanceID, api: r.api,
	}
	for name := range r.Build.Ports {
		if l.Ports[name], err = i.Port(name); err != nil {
			return err
		}
	}
	if err := r.folder.SetRunning(true); err != nil {
		return err
	}
	r.game, err = Start(l)
	return err
}

// play reports the players and takes snapshots, until the game should stop or has ended.
func (r *run) play() {
	ctx, cancel := context.WithCancel(r.playing)
	var beside sync.WaitGroup
	defer beside.Wait()
	defer cancel()
	defer r.server.SetJoinable(false)
	go r.Cache.Evict(0)
	if r.remote != nil {
		beside.Go(func() { r.savePeriodically(ctx) })
	}
	beside.Go(func() { r.followSettings(ctx) })
	if r.api != nil {
		beside.Go(func() { r.watchAPI(ctx) })
	} else {
		r.server.SetUnticketed(r.game.Players())
	}
	for {
		select {
		case <-r.game.PlayersChanged():
			r.server.SetUnticketed(r.game.Players())
		case <-r.apiEnded:
			return
		case <-r.game.Ended():
			return
		case <-ctx.Done():
			return
		}
	}
}

// timeToStop is most of a drain's time.
func (r *run) timeToStop() time.Duration {
	drain, ok := errors.AsType[drained](context.Cause(r.playing))
	if !ok {
		return stopTimeout
	}
	left := time.Until(drain.by)
	return left - min(snapshotMargin, left/3)
}

// stopGame may be repeated.
func (r *run) stopGame() Exit {
	exit := r.game.Stop(r.timeToStop())
	_ = r.folder.SetRunning(false) // if the mark stays, the folder is only kept for longer
	return exit
}

// recover saves what the game of a wrapper that was killed has left on the disk, and reports the crash.
func (r *run) recover(i game.Instance, how string) error {
	if err := r.connect(r.playing, i); err != nil {
		return err
	}
	r.server.SetJoinable(false)
	done := wire.Done{Reason: "the wrapper was killed (" + how + ")", Crashed: true}
	// A game that was never ready has nothing to save, and its folder may be half loaded.
	if start := r.server.Start(); r.keeps(start) && start.ReadyWithin == 0 {
		if _, err := r.openFolder(r.life); err != nil {
			done.Failed, done.Reason = true, done.Reason+", and its folder could not be opened: "+err.Error()
		} else {
			r.saveLast(&done)
		}
	}
	return r.finish(done)
}

func (r *run) finish(done wire.Done) error {
	if err := r.server.Finish(r.life, done); err != nil && r.life.Err() == nil {
		return fmt.Errorf("tell the manager that the game has ended (%s): %w", done.Reason, err)
	}
	if done.Crashed || done.Failed {
		return errors.New(done.Reason)
	}
	return nil
}
