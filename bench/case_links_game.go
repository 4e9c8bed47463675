package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// bareGame speaks just enough of the link to cost little, since it shares the cores with what it measures.
// It never redials.
type bareGame struct {
	conn    *websocket.Conn
	over    chan struct{}
	serial  atomic.Int64
	waiting sync.Map // chan linkReply by id

	mu     sync.Mutex
	roster []wire.Presence
}

// linkReply is what a bare game reads of any message.
type linkReply struct {
	Type   string `json:"type"`
	ID     int64  `json:"id"`
	Detail string `json:"detail"`
	wire.Presence
	HeartbeatSeconds int `json:"heartbeat_seconds"`
}

// playBare makes the arena's games bare ones, and returns them by instance.
func (a *arena) playBare() *sync.Map {
	var games sync.Map
	a.play = func(ctx context.Context, assignment wire.Assignment) error {
		g := &bareGame{}
		games.Store(assignment.InstanceID, g)
		return g.play(ctx, assignment)
	}
	return &games
}

func (g *bareGame) play(ctx context.Context, a wire.Assignment) (err error) {
	g.over = make(chan struct{})
	defer close(g.over)
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + a.Token}}}
	g.conn, _, err = websocket.Dial(ctx, a.URL+"/v1/link", options) //nolint:bodyclose // the library's
	if err != nil {
		return err
	}
	defer g.conn.CloseNow()
	g.report("hello")
	for frame := new(bytes.Buffer); ; frame.Reset() {
		var reply linkReply
		_, r, err := g.conn.Reader(context.Background()) // the manager's end is the game's
		if err == nil {
			_, err = frame.ReadFrom(r)
		}
		if err == nil {
			err = json.Unmarshal(frame.Bytes(), &reply)
		}
		if err != nil {
			return err
		}
		if asker, ok := g.waiting.LoadAndDelete(reply.ID); ok {
			asker.(chan linkReply) <- reply
		} else if reply.Type == "start" {
			g.send([]byte(`{"type":"ready"}`))
			go g.beat(ctx, time.Duration(reply.HeartbeatSeconds)*time.Second)
		} else if reply.Type != "heartbeat" {
			return fmt.Errorf("the manager said %.300s", frame)
		}
	}
}

func (g *bareGame) beat(ctx context.Context, every time.Duration) {
	for clock.Sleep(ctx, every) == nil {
		g.report("heartbeat")
	}
}

// report sends the roster. It leaves out those who only pass through, whose visits are too young to be closed for that.
func (g *bareGame) report(kind string) {
	g.mu.Lock()
	// it has nothing that could fail
	frame, _ := json.Marshal(wire.Roster{Header: wire.Header{Type: kind}, Players: g.roster})
	g.mu.Unlock()
	g.send(frame)
}

// keep makes a player a resident.
func (g *bareGame) keep(who wire.Presence) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.roster = append(g.roster, who)
	return nil
}

func (g *bareGame) admit(ticket string) (wire.Presence, error) {
	admitted, err := g.ask("admit", "admitted", `"ticket":"`, ticket, `"`)
	return admitted.Presence, err
}

func (g *bareGame) leave(who wire.Presence, save string) error {
	g.mu.Lock()
	g.roster = slices.DeleteFunc(g.roster, func(other wire.Presence) bool { return other == who })
	g.mu.Unlock()
	_, err := g.ask("leave", "left", fmt.Sprintf(`"player":%q,"visit":%d,"data":`, who.Player, who.Visit), save)
	return err
}

func (g *bareGame) send(frame []byte) {
	_ = g.conn.Write(context.Background(), websocket.MessageText, frame) // a failure closes the socket, which play sees
}

// ask sends a request, whose fields are given as pieces of JSON, and waits for a reply of the expected type.
func (g *bareGame) ask(kind, expected string, fields ...string) (linkReply, error) {
	id, replied := g.serial.Add(1), make(chan linkReply, 1)
	g.waiting.Store(id, replied)
	frame := append(append(append(make([]byte, 0, 1280), `{"type":"`...), kind...), `","id":`...)
	frame = append(strconv.AppendInt(frame, id, 10), ',')
	for _, piece := range fields {
		frame = append(frame, piece...)
	}
	g.send(append(frame, '}'))
	select {
	case reply := <-replied:
		if reply.Type != expected {
			return reply, fmt.Errorf("%s was answered with %s: %s", kind, reply.Type, reply.Detail)
		}
		return reply, nil
	case <-g.over:
		return linkReply{}, fmt.Errorf("the link dropped during %s", kind)
	}
}
