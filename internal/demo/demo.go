// Package demo is the example game server: players walk about tile maps, pass through gates,
// and place things that last.
// It reaches the manager through sdk/go/game alone, as a studio's game would.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// signalGrace is how long the last saves may take after a signal.
	signalGrace = 25 * time.Second
	// doneGrace is how long a cancelled instance that has nothing left to save waits to be heard.
	doneGrace = 2 * time.Second
)

// Run serves the instances that this process is given, on WORLDTREE_BIND, until the last has ended.
// An interrupt or SIGTERM stops them as a drain does.
func Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return game.Run(ctx, host)
}

// host opens an instance's port and serves it.
func host(ctx context.Context, i game.Instance) error {
	port, err := i.Port("game")
	if err != nil {
		return err
	}
	address := net.JoinHostPort(os.Getenv("WORLDTREE_BIND"), strconv.Itoa(port))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return Serve(ctx, i.Assignment, listener, slog.Default())
}

// Serve runs one instance on listener, which it closes, until the instance is drained or over or
// ctx ends. Then it waits up to 25 s for the manager to confirm what is unsaved, and 2 s to say done.
// It returns nil unless it could not start or its last saves failed. A nil log discards.
func Serve(ctx context.Context, assignment wire.Assignment, listener net.Listener, log *slog.Logger) error {
	defer func() { _ = listener.Close() }()
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	drains, changes := make(chan wire.Drain, 1), make(chan struct{}, 1)
	var opened atomic.Pointer[room]
	server, err := game.Connect(ctx, assignment, game.Options{
		Logger:   log,
		OnDrain:  func(_ *game.Server, drain wire.Drain) { drains <- drain },
		OnRedial: func(*game.Server) { notify(changes) },
		OnAnnounce: func(announce wire.Announce) {
			if r := opened.Load(); r != nil {
				r.announce(announce.Message)
			}
		},
		OnMessage: func(_ *game.Server, m wire.Message) {
			if r := opened.Load(); r != nil {
				r.hear(m)
			}
		},
		OnChanged: func(s *game.Server, changed wire.Changed) {
			if changed.Scope == wire.ScopeZone && changed.Key == s.Start().Zone {
				notify(changes)
			}
		},
	})
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer server.Close()

	i := newInstance(server, log)
	opened.Store(i.room)
	if err := i.keeper.load(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	if server.Start().Proxy.Realm != "" {
		if err := server.Subscribe(ctx, wire.ScopeRealm, chatTopic); err != nil {
			return unlessStopped(ctx, err)
		}
	}
	return i.run(ctx, listener, drains, changes)
}

// unlessStopped drops the error of a start that was cancelled, or whose instance is over.
func unlessStopped(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) || errors.Is(err, game.ErrOver) {
		return nil
	}
	return err
}

// instance joins the link, the room and the keeper of its things.
type instance struct {
	server *game.Server
	log    *slog.Logger
	room   *room
	keeper *keeper

	// closed is closed when the things are saved and the players must go.
	closed  chan struct{}
	sockets sync.WaitGroup
	// lobby bounds the sockets that have not been admitted.
	lobby chan struct{}
}

func newInstance(server *game.Server, log *slog.Logger) *instance {
	start := server.Start()
	r := newRoom(start)
	return &instance{
		server: server, log: log, room: r, keeper: newKeeper(server, r, log),
		closed: make(chan struct{}), lobby: make(chan struct{}, start.MaxPlayers+256),
	}
}

func (i *instance) run(
	ctx context.Context, listener net.Listener, drains <-chan wire.Drain, changes <-chan struct{},
) error {
	// Saves outlive ctx. Only closing the link abandons them.
	lasting := context.WithoutCancel(ctx)
	kept := make(chan error, 1)
	go func() { kept <- i.keeper.run(lasting, changes) }()
	web := &http.Server{Handler: i, ReadHeaderTimeout: joinTimeout, IdleTimeout: joinTimeout}
	defer func() { _ = web.Close() }()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	i.server.Ready()
	i.log.Info("ready", "channel", i.room.start.Channel, "map", i.room.start.Map, "address", listener.Addr().String())

	var fault error
	reason := "the server is shutting down"
	select {
	case drain := <-drains:
		reason = drain.Reason
	case <-i.server.Over():
		reason = game.ErrOver.Error()
	case fault = <-failed:
	case <-ctx.Done():
	}
	i.log.Info("stopping", "reason", reason)
	// A drain is for the manager to end, since it allows for its own outages. Only a signal sets a limit here.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(signalGrace, i.server.Close) })()
	err := i.stop(ctx, reason, kept, listener)
	if errors.Is(err, game.ErrClosed) {
		err = fmt.Errorf("the manager did not confirm the last saves within %s", signalGrace)
	}
	return errors.Join(fault, err)
}

// stop saves the things before it sends the players away, so that they hear what became of theirs.
func (i *instance) stop(ctx context.Context, reason string, kept <-chan error, listener net.Listener) error {
	i.server.SetJoinable(false)
	i.room.close(reason)
	err := <-kept
	close(i.closed)
	i.sockets.Wait()
	_ = listener.Close() // after done, its port may be assigned to another instance at once
	return errors.Join(err, i.done(ctx, reason))
}

// done tells the manager that all is saved. Once ctx has ended, a manager that is unreachable gets only
// doneGrace to come back: giving up loses nothing, since it finds the instance gone by itself.
func (i *instance) done(ctx context.Context, reason string) error {
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(doneGrace, giveUp) })()
	err := i.server.Done(waiting, reason)
	if errors.Is(err, context.Canceled) {
		i.log.Warn("everything is saved, but the manager did not answer done")
		return nil
	}
	return err
}

// notify signals on a channel of capacity 1, unless a signal is already pending.
func notify(due chan<- struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}
