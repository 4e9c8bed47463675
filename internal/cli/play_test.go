package cli_test

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// island is a game with a rock in the way, which closes when a player removes something.
func island(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	terrain, you := protocol.Map{Rows: []string{".#.~.", "...~~"}}, protocol.Avatar{Player: "p"}
	for {
		var request protocol.Request
		if wsjson.Read(r.Context(), conn, &request) != nil {
			return
		}
		you.X, you.Y = you.X+request.DX, you.Y+request.DY
		answer := protocol.Event{ID: request.ID, You: you, Map: terrain}
		switch {
		case !terrain.Open(you.Tile):
			return
		case request.Type == protocol.Remove:
			_ = wsjson.Write(r.Context(), conn, protocol.Event{Type: protocol.Closing, Reason: "patch day"})
			return
		case request.Type == protocol.Place:
			_ = wsjson.Write(r.Context(), conn, protocol.Event{Type: protocol.Things, Things: []protocol.Thing{{Tile: you.Tile, Kind: request.Kind}}})
		}
		_ = wsjson.Write(r.Context(), conn, answer)
	}
}

func TestPlay(t *testing.T) {
	mux, server := manager(t)
	var guests, oldest atomic.Int32
	mux.HandleFunc("/game", island)
	mux.HandleFunc("POST /v1/guest", func(w http.ResponseWriter, r *http.Request) {
		reply(wire.Guest{Token: strconv.Itoa(int(guests.Add(1)))})(w, r)
	})
	mux.HandleFunc("POST /v1/proxies/main/join", func(w http.ResponseWriter, r *http.Request) {
		if guest, _ := strconv.Atoi(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); guest <= int(oldest.Load()) {
			reply(wire.Problem{Status: 401, Code: wire.Unauthenticated})(w, r)
			return
		}
		reply(wire.Joined{Status: wire.StatusReady, Connection: &wire.Connection{URL: "ws" + server.URL[4:] + "/game"}})(w, r)
	})

	got := run(t, "walk 2 0\r\n\nPLACE old oak\nwalk 0 1\nlook\nquit\nlook\n", "play", "main")
	require.Zero(t, got.code, got.errOut)
	require.Equal(t, `Walked to 2 0.
Placed old oak at 2 0.
Walked to 0 1.
  0  . # * ~ .
  1  @ . . ~ ~
@ you at 0 1
* old oak at 2 0
`, got.out)

	for script, want := range map[string]string{"walk 4 0": "no way to 4 0", "walk 1": "walk 1 0", "fly": "not a command", "remove": "patch day"} {
		got := run(t, script+"\nlook\n", "play", "main")
		require.Equal(t, 1, got.code)
		require.Contains(t, got.errOut, want)
		require.Empty(t, got.out)
	}
	require.EqualValues(t, 1, guests.Load(), "the guest is kept")

	oldest.Store(1)
	require.Zero(t, run(t, "", "play", "main").code)
	require.EqualValues(t, 2, guests.Load(), "a guest that is refused gives way to a new one")
}

func TestPlayTheRealDemo(t *testing.T) {
	mux, _ := manager(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	mux.Handle("POST /v1/proxies/main/join", reply(wire.Joined{Status: wire.StatusReady, Ticket: "t", Connection: &wire.Connection{URL: "ws://" + listener.Addr().String()}}))
	m := gametest.New(t)
	exited, played := make(chan error, 1), make(chan result, 1)
	go func() { exited <- demo.Serve(t.Context(), m.Assignment, listener, nil) }()
	link := m.Greet()
	link.Reply(link.Expect("load"), "loaded", `"revision":1,"data":{"things":[{"x":21,"y":15,"kind":"well"}]}`)
	link.Expect("ready")

	go func() { played <- run(t, "place lantern\nlook\n", "play", "main", "--token", "t") }()
	link.Reply(link.Expect("admit"), "admitted", `"player":"p","visit":1`)
	link.Reply(link.Expect("save"), "saved", `"revision":2`)
	link.Reply(link.Expect("leave"), "left")
	got := gametest.Await(t, played)
	require.Zero(t, got.code, got.errOut)
	require.Contains(t, got.out, "@ you at 24 16\n* lantern at 24 16\n* well at 21 15\n")
	link.End()
	require.NoError(t, gametest.Await(t, exited))
}
