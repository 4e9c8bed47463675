// Command server is a small game server on the SDK: players dig for gold, over lines of text.
package main

import (
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// grace is how long the last saves wait for an unreachable manager after a signal.
const grace = 25 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := game.Run(ctx, serve)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// serve is one instance's life.
func serve(ctx context.Context, instance game.Instance) error {
	port, err := instance.Port("game")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("WORLDTREE_BIND"), strconv.Itoa(port)))
	if err != nil {
		return err
	}
	defer listener.Close()

	// open ends when the players must go: on a drain or a signal, or when the instance is over.
	open, shut := context.WithCancelCause(ctx)
	defer shut(nil)
	server, err := game.Connect(ctx, instance.Assignment, game.Options{
		OnDrain: func(_ *game.Server, drain wire.Drain) { shut(errors.New(drain.Reason)) },
	})
	if err != nil {
		return err
	}
	defer server.Close()
	go func() {
		select {
		case <-server.Over():
			shut(game.ErrOver)
		case <-open.Done():
		}
		_ = listener.Close()
	}()

	server.Ready()
	var players sync.WaitGroup
	for open.Err() == nil {
		if conn, err := listener.Accept(); err != nil {
			shut(err)
		} else {
			players.Go(func() { servePlayer(open, server, conn) })
		}
	}

	// A drain is for the manager to end, since it allows for its own outages. Only a signal sets a limit here.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, server.Close) })()
	players.Wait()       // each has left, and is saved
	_ = listener.Close() // after Done its port may be another instance's
	return server.Done(context.WithoutCancel(ctx), "saved")
}
