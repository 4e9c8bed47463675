package localapi

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// closeDelay keeps the close apart from the last answer, since Godot drops what arrives together with it.
const closeDelay = 100 * time.Millisecond

// peer is a game that speaks the link itself, as the Go, TypeScript and Godot SDKs do, with the wrapper for its manager.
type peer struct {
	*API
	conn    *websocket.Conn
	ctx     context.Context
	greeted bool
}

func (a *API) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(wire.MaxFrame)
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	defer context.AfterFunc(a.life, func() {
		time.Sleep(closeDelay)
		_ = conn.Close(wire.CloseOver, string(wire.InstanceOver)) // the game may be gone
	})()
	p := &peer{API: a, conn: conn, ctx: ctx}
	for _, frame, err := conn.Read(ctx); err == nil; _, frame, err = conn.Read(ctx) {
		p.receive(frame)
	}
}

func (p *peer) receive(frame []byte) {
	var kind string
	fields, err := parse(frame)
	if err == nil && json.Unmarshal(fields["type"], &kind) != nil {
		err = world.Invalid("type", "is missing; see docs/link.md")
	}
	switch {
	case err != nil:
		p.fail(nil, err)
	case kind == "auth": // the path has shown who it is
	case kind == "hello":
		if p.ask(kind, fields) && !p.greeted {
			p.greeted = true
			go p.passMessages()
		}
	case kind == "heartbeat" || kind == "publish": // these keep their order
		p.ask(kind, fields)
	default:
		go p.ask(kind, fields)
	}
}

func (p *peer) ask(kind string, fields game.Fields) (ok bool) {
	defer p.calls.begin()()
	id := fields["id"]
	reply, err := p.handle(p.ctx, kind, fields)
	switch {
	case err != nil:
		p.fail(id, err)
	case kind == "ready" || kind == "done" || id == nil && (kind == "leave" || kind == "publish"):
	default:
		p.send(socket.Encode(reply))
	}
	return err == nil
}

// passMessages sends a drain again, as the manager does after each hello.
func (p *peer) passMessages() {
	if drain := p.drain.Load(); drain != nil {
		p.send(socket.Encode(drain))
	}
	for p.ctx.Err() == nil {
		items, _, _ := p.inbox.read(p.ctx, p.inbox.sent())
		for _, item := range items {
			var h wire.Header
			switch _ = json.Unmarshal(item, &h); h.Type {
			case "start", "over":
			case resync.Type: // a link's game takes a redial for that
				_ = p.conn.Close(websocket.StatusServiceRestart, "relinked") // the game may be gone
			default:
				p.send(item)
			}
		}
	}
}

func (p *peer) fail(id json.RawMessage, err error) {
	r := p.refusal(err)
	p.send(socket.Encode(wire.Failure{
		Header: wire.Header{Type: "error", ID: id}, Code: r.Code, Detail: r.Detail, Field: r.Field,
	}))
}

func (p *peer) send(frame []byte) {
	_ = p.conn.Write(p.ctx, websocket.MessageText, frame) // the reader notices a failure
}
