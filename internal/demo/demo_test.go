package demo_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// stage is a running demo whose manager the test plays.
type stage struct {
	*gametest.Link
	t      *testing.T
	ctx    context.Context
	url    string
	stop   func()
	exited <-chan error
}

func async(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

func launch(t *testing.T, kind string) *stage {
	t.Parallel()
	m := gametest.New(t)
	m.Start.Kind = kind
	return serve(t, m)
}

// serve runs the game until the test ends, when its manager tells it that it is over.
func serve(t *testing.T, m *gametest.Manager) *stage {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*gametest.Patience)
	t.Cleanup(cancel)
	running, stop := context.WithCancel(ctx)
	exited, ended := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(ended)
		exited <- demo.Serve(running, m.Assignment, listener, nil)
	}()
	t.Cleanup(func() {
		m.Status.Store(http.StatusGone)
		gametest.Await(t, ended)
	})
	return &stage{Link: m.Greet(), t: t, ctx: ctx, url: "ws://" + listener.Addr().String(), stop: stop, exited: exited}
}

func area(t *testing.T, data string) *stage {
	s := launch(t, "area")
	load := s.Expect("load")
	require.Equal(t, `"zone""commons"`, load.Field("scope")+load.Field("key"))
	s.Reply(load, "loaded", `"revision":1,"data":`+data)
	s.Expect("ready")
	return s
}

func (s *stage) enter(name string, fields ...string) (p *player.Player) {
	dialled := async(func() (err error) { p, err = player.Dial(s.ctx, s.url, "ticket"); return err })
	s.Reply(s.Expect("admit"), "admitted", append(fields, fmt.Sprintf(`"player":%q,"visit":1`, name))...)
	require.NoError(s.t, gametest.Await(s.t, dialled))
	s.t.Cleanup(p.Close)
	return p
}

func (s *stage) await(p *player.Player, kind string) protocol.Event {
	event, err := p.Await(s.ctx, kind)
	require.NoError(s.t, err)
	return event
}

const well = `{"x":21,"y":15,"kind":"well","by":"bob"}`

func TestAVisit(t *testing.T) {
	s := area(t, `{"things":[`+well+`]}`)
	bob := s.enter("bob", `"position":{"x":-5,"y":900}`)
	require.Equal(t, bob.Welcome.Map.Spawn, bob.Welcome.You.Tile)
	ann := s.enter("ann", `"data":{"counter":4,"name":"Ann"},"position":{"x":22,"y":16}`)
	require.Equal(t, protocol.Avatar{Player: "ann", Name: "Ann", Tile: protocol.Tile{X: 22, Y: 16}}, ann.Welcome.You)
	require.Equal(t, []protocol.Avatar{bob.Welcome.You}, ann.Welcome.Players)
	require.Equal(t, "well", ann.Welcome.Things[0].Kind)

	counter, err := ann.Count(s.ctx)
	require.NoError(t, err)
	require.EqualValues(t, 5, counter)
	_, err = ann.Walk(s.ctx, 1, 0)
	require.NoError(t, err)
	for seen := false; !seen; {
		for _, avatar := range s.await(bob, protocol.Players).Players {
			seen = seen || (avatar.Player == "ann" && avatar.X == 23)
		}
	}

	save := s.Expect("save")
	require.Equal(t, `{"counter":5,"name":"Ann","area":"commons"}`, save.Field("data"), "saved periodically")
	s.Reply(save, "saved")

	left := async(func() error { return ann.Bye(s.ctx) })
	leave := s.Expect("leave")
	require.Equal(t, `{"x":23,"y":16}`, leave.Field("position"))
	require.Empty(t, leave.Field("reconnect"))
	s.Reply(leave, "left")
	require.NoError(t, gametest.Await(t, left))
	require.Equal(t, []string{"ann"}, s.await(bob, protocol.Players).Left)

	bob.Close()
	require.Equal(t, "true", s.Expect("leave").Field("reconnect"))
}

func TestThingsAreMergedAndReloaded(t *testing.T) {
	s := area(t, `{"things":[]}`)
	ann := s.enter("ann")
	placed := async(func() error { return ann.Place(s.ctx, protocol.Tile{X: 22, Y: 16}, "tree") })
	s.Refuse(s.Expect("save"), wire.Conflict)
	s.Reply(s.Expect("load"), "loaded", `"revision":2,"data":{"things":[`+well+`]}`)
	save := s.Expect("save")
	require.Equal(t, "2", save.Field("revision"))
	require.Equal(t, `{"things":[`+well+`,{"x":22,"y":16,"kind":"tree","by":"ann"}]}`, save.Field("data"))
	require.Empty(t, placed, "not acknowledged before the save")
	s.Reply(save, "saved", `"revision":3`)
	require.NoError(t, gametest.Await(t, placed))
	require.Equal(t, "well", s.await(ann, protocol.Things).Things[0].Kind)
	require.Equal(t, "tree", s.await(ann, protocol.Things).Things[0].Kind)

	s.Send(`{"type":"changed","scope":"zone","key":"commons","revision":4}`)
	s.Reply(s.Expect("load"), "loaded", `"revision":4,"data":{"things":[`+well+`]}`)
	require.Equal(t, []protocol.Tile{{X: 22, Y: 16}}, s.await(ann, protocol.Things).Removed)
}

func TestStopSavesEverythingBeforeDone(t *testing.T) {
	for name, stop := range map[string]func(*stage){
		"drain":  func(s *stage) { s.Send(`{"type":"drain","reason":"archived","seconds":60}`) },
		"signal": func(s *stage) { s.stop() },
	} {
		t.Run(name, func(t *testing.T) {
			s := area(t, "null")
			ann := s.enter("ann", `"data":{"counter":9}`)
			placed := async(func() error { return ann.Place(s.ctx, ann.Welcome.You.Tile, "tree") })
			save := s.Expect("save")
			stop(s)
			require.NotEmpty(t, s.await(ann, protocol.Closing).Reason)
			_, err := ann.Count(s.ctx)
			require.Equal(t, protocol.Unavailable, player.CodeOf(err))

			s.Reply(save, "saved", `"revision":2`)
			require.NoError(t, gametest.Await(t, placed))
			leave := s.Expect("leave")
			require.Contains(t, leave.Field("data"), `"counter":9`)
			s.Reply(leave, "left")
			s.Expect("done")
			s.End()
			require.NoError(t, gametest.Await(t, s.exited))
			gametest.Await(t, ann.Gone())
		})
	}
}

func TestUnconfirmedSavesAreSentUntilTheInstanceIsOver(t *testing.T) {
	s := area(t, "null")
	s.enter("ann")
	s.Send(`{"type":"drain","seconds":1}`)
	for began := time.Now(); time.Since(began) < 1500*time.Millisecond; {
		s.Refuse(s.Expect("leave"), "unavailable")
	}
	s.Expect("leave")
	s.End()
	require.NoError(t, gametest.Await(t, s.exited), "the manager records the loss")
}

func TestEviction(t *testing.T) {
	s := area(t, "null")
	ann := s.enter("ann", `"data":{"counter":3}`)
	s.Send(`{"type":"evict","player":"ann","visit":1,"reason":"signed in elsewhere"}`)
	require.Equal(t, "signed in elsewhere", s.await(ann, protocol.Evicted).Reason)
	leave := s.Expect("leave")
	require.Contains(t, leave.Field("data"), `"counter":3`)
	s.Reply(leave, "left")
	gametest.Await(t, ann.Gone())
	s.End()
	require.NoError(t, gametest.Await(t, s.exited))
}

func TestAForeignSaveIsNotOverwritten(t *testing.T) {
	s := launch(t, "area")
	s.Reply(s.Expect("load"), "loaded", `"revision":1,"data":[1]`)
	require.ErrorContains(t, gametest.Await(t, s.exited), "left as it is")
}

func TestRefusalsInADungeonThatSavesNoThings(t *testing.T) {
	s := launch(t, "dungeon")
	s.Expect("ready")
	refused := async(func() error { _, err := player.Dial(s.ctx, s.url, "forged"); return err })
	s.Refuse(s.Expect("admit"), wire.BadTicket)
	require.Equal(t, protocol.BadTicket, player.CodeOf(gametest.Await(t, refused)))
	_, err := player.DialAs(s.ctx, s.url, "ticket", "a\x00b")
	require.Equal(t, protocol.Invalid, player.CodeOf(err))

	ann := s.enter("ann")
	require.NoError(t, ann.Place(s.ctx, ann.Welcome.You.Tile, "torch"))
	for _, c := range []struct {
		code    string
		request protocol.Request
	}{
		{protocol.Invalid, protocol.Request{Type: "fly"}},
		{protocol.Invalid, protocol.Request{Type: protocol.Walk, DX: 2}},
		{protocol.Invalid, protocol.Request{Type: protocol.Place}},
		{protocol.Blocked, protocol.Request{Type: protocol.Place, Kind: "tree", X: new(-1)}},
		{protocol.Occupied, protocol.Request{Type: protocol.Place, Kind: "tree"}},
	} {
		_, err := ann.Ask(s.ctx, c.request)
		require.Equal(t, c.code, player.CodeOf(err), "%+v", c.request)
	}
	require.NoError(t, ann.Remove(s.ctx, ann.Welcome.You.Tile))

	err = ann.Place(s.ctx, ann.Welcome.You.Tile, strings.Repeat("x", protocol.MaxRequest))
	require.ErrorIs(t, err, player.ErrGone)
	s.Expect("leave")
}

func TestAPlayerWhoDoesNotReadIsCutOff(t *testing.T) {
	s := area(t, "null")
	ann := s.enter("ann")
	conn, _, err := websocket.Dial(s.ctx, s.url, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://example.com"}}}) //nolint:bodyclose // Dial closes it.
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	require.NoError(t, conn.Write(s.ctx, websocket.MessageText, []byte(`{"type":"join","ticket":"t"}`)))
	s.Reply(s.Expect("admit"), "admitted", `"player":"deaf","visit":1`)
	for err == nil {
		err = conn.Write(s.ctx, websocket.MessageText, []byte("not JSON"))
	}
	require.Equal(t, `"deaf"`, s.Expect("leave").Field("player"))
	_, err = ann.Count(s.ctx)
	require.NoError(t, err)
}
