package api_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// games is a provider that runs nothing, and hands each assignment to the test.
type games struct {
	started chan wire.Assignment
	running sync.Map
}

func (*games) Fits(providers.Build) bool { return true }

func (g *games) Start(_ context.Context, id string, _ providers.Build, a providers.Assignment) (providers.Container, error) {
	c := providers.Container{ID: id, ProviderID: id, Host: "127.0.0.1", Ports: map[string]int{"game": 7777}}
	g.running.Store(id, c)
	g.started <- a
	return c, nil
}

func (g *games) Stop(_ context.Context, id string, _ time.Duration) error {
	g.running.Delete(id)
	return nil
}

func (g *games) List(context.Context) (all []providers.Container, _ error) {
	for _, c := range g.running.Range {
		all = append(all, c.(providers.Container))
	}
	return all, nil
}

func (*games) Log(context.Context, string, int) ([]byte, error) { return []byte("<b>started</b>"), nil }

type socket struct {
	t    *testing.T
	conn *websocket.Conn
}

func (s *site) dial(token, path, origin string) (socket, int) {
	s.t.Helper()
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if origin != "" {
		header.Set("Origin", origin)
	}
	conn, response, err := websocket.Dial(s.t.Context(), s.url+path, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial closes it
	require.NotNil(s.t, response, "%v", err)
	if err == nil {
		s.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return socket{s.t, conn}, response.StatusCode
}

func (w socket) send(message any) {
	w.t.Helper()
	require.NoError(w.t, wsjson.Write(w.t.Context(), w.conn, message))
}

// await reads up to the first message of a type that holds every part, and returns all that it read.
func (w socket) await(kind string, parts ...string) (read []string) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	parts = append(parts, `"type":"`+kind+`"`)
	for {
		_, frame, err := w.conn.Read(ctx)
		require.NoError(w.t, err, "waiting for %v after %v", parts, read)
		read = append(read, string(frame))
		if !slices.ContainsFunc(parts, func(part string) bool { return !bytes.Contains(frame, []byte(part)) }) {
			return read
		}
	}
}

// assignment is that of the next game that was started.
func (s *site) assignment() (a wire.Assignment) {
	s.t.Helper()
	select {
	case a = <-s.games.started:
	case <-time.After(patience):
		s.t.Fatal("no game was started")
	}
	return a
}

// link plays the next game that was started, up to its ready.
func (s *site) link() socket {
	s.t.Helper()
	game, _ := s.dial(s.assignment().Token, "/v1/link", "")
	game.send(object{"type": "hello", "id": 1, "players": []any{}})
	game.await("start")
	game.send(object{"type": "ready", "id": 2})
	return game
}

// play wakes a world, and admits that many players to it.
func (s *site) play(ref string, players int) (game socket, seat wire.Joined) {
	s.t.Helper()
	for i := range players {
		player := token(s.t, auth.Player, fmt.Sprint("player", i))
		if i == 0 {
			s.do(player, "POST /v1/proxies/"+ref+"/join", nil).is(202)
			game = s.link()
		}
		seat = as[wire.Joined](s.do(player, "POST /v1/proxies/"+ref+"/join?wait=30s", nil).is(200))
		game.send(object{"type": "admit", "id": 3, "ticket": seat.Ticket})
		game.await("admitted")
	}
	s.until("the players are counted", func() bool { return s.proxy("", ref).Players == players })
	return game, seat
}
