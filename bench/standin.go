package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/worldtree/worldtree/sdk/go/wire"

	"github.com/worldtree/worldtree/internal/testkit/child"
)

// loneGame starts the demo under a stand-in manager, which answers from memory.
// It returns the game and the time from its spawn to its `ready`.
func (r *rig) loneGame(ctx context.Context) (*child.Child, time.Duration, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, 0, err
	}
	ready := make(chan time.Time, 1)
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if conn, err := websocket.Accept(w, req, nil); err == nil {
			defer conn.CloseNow()
			answerLink(req.Context(), conn, ready)
		}
	}))
	defer r.Later(func() error { standIn.Close(); return nil })
	game, err := r.spawn([]string{
		wire.KeyURL + "=" + standIn.URL, wire.KeyToken + "=token",
		wire.KeyInstance + "=instance", wire.KeyMap + "=Meadow",
		"WORLDTREE_BIND=127.0.0.1", fmt.Sprint("PORT_GAME=", address.Port),
	}, "demo")
	if err != nil {
		return nil, 0, err
	}
	r.Later(func() error { game.Kill(); return nil }) // it has nothing to save
	select {
	case at := <-ready:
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
