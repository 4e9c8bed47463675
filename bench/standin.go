package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// standIn is a manager that answers games from memory. ready has the time at which each said so.
type standIn struct {
	url   string
	ready chan time.Time
}

func (r *rig) standIn(address string) (*standIn, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	r.Later(listener.Close)
	s := &standIn{url: "http://" + listener.Addr().String(), ready: make(chan time.Time, dungeons)}
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if conn, err := websocket.Accept(w, req, nil); err == nil {
				defer conn.CloseNow()
				answerLink(req.Context(), conn, s.ready)
			}
		}))
	}()
	return s, nil
}

// loneGame starts the demo under a stand-in. It returns the game and the time from its spawn to its `ready`.
func (r *rig) loneGame(ctx context.Context) (*child.Child, time.Duration, error) {
	address, addressErr := freeAddress()
	standIn, err := r.standIn("127.0.0.1:0")
	if err := errors.Join(err, addressErr); err != nil {
		return nil, 0, err
	}
	game, err := r.spawn([]string{
		wire.KeyURL + "=" + standIn.url, wire.KeyToken + "=token",
		wire.KeyInstance + "=instance", wire.KeyMap + "=Meadow",
		"WORLDTREE_BIND=127.0.0.1", fmt.Sprint("PORT_GAME=", address.Port),
	}, "demo")
	if err != nil {
		return nil, 0, err
	}
	r.Later(func() error { game.Kill(); return nil }) // it has nothing to save
	select {
	case at := <-standIn.ready:
		return game, at.Sub(game.Began), nil
	case <-game.Exited():
	case <-ctx.Done():
	case <-time.After(child.Timeout):
	}
	return nil, 0, game.Explain(errors.New("it did not say ready"))
}

func answerLink(ctx context.Context, conn *websocket.Conn, ready chan<- time.Time) {
	for {
		var asked wire.Header
		err := wsjson.Read(ctx, conn, &asked)
		switch asked.Type {
		case "hello":
			err = wsjson.Write(ctx, conn, wire.Start{
				Header: wire.Header{Type: "start", ID: asked.ID}, InstanceID: "instance", Channel: "commons:alpha",
				Zone: "commons", Kind: "area", Map: "Meadow", MaxPlayers: 5000, HeartbeatSeconds: 3600,
			})
		case "load":
			err = wsjson.Write(ctx, conn, wire.Loaded{Header: wire.Header{Type: "loaded", ID: asked.ID}})
		case "ready":
			select {
			case ready <- time.Now():
			default:
			}
		}
		if err != nil {
			return
		}
	}
}
