package demo

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/demo/protocol"
)

const (
	maxQueued = 256 // messages that a player may fall behind
	// flushTimeout is how long a player gets to read their last messages.
	flushTimeout = time.Second
)

var errMalformed = errors.New(`a message must be a JSON object such as {"type":"walk","dx":1}, with whole numbers`)

// socket is a player's WebSocket. Sending never blocks: who cannot keep up is cut off.
type socket struct {
	conn    *websocket.Conn
	ctx     context.Context
	cut     context.CancelFunc
	out     chan []byte // nil asks to close
	flushed chan struct{}
}

func newSocket(ctx context.Context, conn *websocket.Conn) *socket {
	conn.SetReadLimit(protocol.MaxRequest)
	s := &socket{conn: conn, out: make(chan []byte, maxQueued), flushed: make(chan struct{})}
	s.ctx, s.cut = context.WithCancel(ctx)
	go s.writeLoop()
	return s
}

func (s *socket) writeLoop() {
	defer close(s.flushed)
	defer s.cut()
	for s.ctx.Err() == nil {
		select {
		case <-s.ctx.Done():
		case frame := <-s.out:
			if frame == nil {
				return
			}
			if s.conn.Write(s.ctx, websocket.MessageText, frame) != nil {
				s.cut()
			}
		}
	}
	_ = s.conn.CloseNow()
}

func (s *socket) read(ctx context.Context) (request protocol.Request, err error) {
	_, frame, err := s.conn.Read(ctx)
	if err == nil && json.Unmarshal(frame, &request) != nil {
		err = errMalformed
	}
	return request, err
}

func (s *socket) queue(frame []byte) {
	select {
	case s.out <- frame:
	default:
		s.cut()
	}
}

func (s *socket) send(event protocol.Event) { s.queue(encode(event)) }

func (s *socket) answer(id int64, event protocol.Event) {
	event.ID = id
	s.send(event)
}

// close sends what is queued first. A player who does not answer the close holds up no drain.
func (s *socket) close() {
	defer time.AfterFunc(flushTimeout, s.cut).Stop()
	s.queue(nil)
	<-s.flushed
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = s.conn.Close(websocket.StatusNormalClosure, "")
	}()
	select {
	case <-closed:
	case <-time.After(flushTimeout / 4):
	}
}
