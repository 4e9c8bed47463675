package game

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxUnanswered = 3
	// readyID lets a refusal of `ready`, which has no other answer, be told from the rest.
	readyID = `"ready"`
)

var errSilent = errors.New("three heartbeats went unanswered")

// link is one WebSocket to the manager. One goroutine writes to it, because the library
// closes the socket when a writer's context ends, and a caller's must not do that.
type link struct {
	conn   *websocket.Conn
	ctx    context.Context
	cancel context.CancelCauseFunc

	frames       chan []byte
	readyDue     chan struct{}
	heartbeatDue chan struct{}
	unanswered   atomic.Int32
	readyRefused atomic.Bool
	waiting      sync.Map // by id, *attempt
}

// message is a frame from the manager, read far enough to be routed.
type message struct {
	wire.Failure
	frame []byte
}

func (m message) refusal() error { return &Error{Code: m.Code, Detail: m.Detail, Field: m.Field} }

func newLink(ctx context.Context, conn *websocket.Conn) *link {
	l := &link{
		conn: conn, frames: make(chan []byte),
		readyDue: make(chan struct{}, 1), heartbeatDue: make(chan struct{}, 1),
	}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	return l
}

func (l *link) close(cause error) {
	l.cancel(cause)
	_ = l.conn.CloseNow()
}

func (l *link) write(ctx context.Context, v any) error {
	frame, err := encode(v)
	if err != nil {
		return err
	}
	return l.conn.Write(ctx, websocket.MessageText, frame)
}

func (l *link) read(ctx context.Context) (message, error) {
	_, frame, err := l.conn.Read(ctx)
	switch websocket.CloseStatus(err) {
	case wire.CloseOver:
		return message{}, ErrOver
	case wire.CloseUnauthenticated:
		return message{}, errToken
	}
	if err != nil {
		return message{}, err
	}
	m := message{frame: frame}
	if err := json.Unmarshal(frame, &m.Failure); err != nil {
		return m, fmt.Errorf("the manager sent a malformed message: %w", err)
	}
	return m, nil
}

// heartbeatLoop runs apart from the writer, so that it also notices a write that hangs.
func (l *link) heartbeatLoop(every time.Duration) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		if l.unanswered.Add(1) > maxUnanswered {
			l.close(errSilent)
			return
		}
		notify(l.heartbeatDue)
		if l.readyRefused.Swap(false) {
			notify(l.readyDue)
		}
	}
}

// writeLoop first subscribes to the topics that the last link had.
func (s *Server) writeLoop(l *link, topics []wire.Topic) {
	var err error
	for _, t := range topics {
		err = cmp.Or(err, l.write(l.ctx, wire.Subscription{Header: wire.Header{Type: "subscribe"}, Topic: t}))
	}
	for err == nil {
		select {
		case <-l.ctx.Done():
			return
		case <-l.readyDue:
			s.mu.Lock()
			readiness := *s.readiness
			s.mu.Unlock()
			err = l.write(l.ctx, readiness)
		case <-l.heartbeatDue:
			err = l.write(l.ctx, s.roster("heartbeat"))
		case frame := <-l.frames:
			err = l.conn.Write(l.ctx, websocket.MessageText, frame)
		}
	}
	l.close(err)
}

func (s *Server) readLoop(l *link) error {
	for {
		m, err := l.read(l.ctx)
		if err != nil {
			return err
		}
		s.handle(l, m)
	}
}

// handle never blocks. It ignores types that it does not know, which a newer manager may send.
func (s *Server) handle(l *link, m message) {
	if l.deliver(m) {
		return
	}
	if s.options.OnNotice != nil && m.ID == nil {
		s.options.OnNotice(m.Type, m.frame)
	}
	switch m.Type {
	case "heartbeat":
		l.unanswered.Store(0)
	case "evict":
		decodeFor(s, m, s.evicted)
	case "drain":
		decodeFor(s, m, s.draining)
	case "announce":
		decodeFor(s, m, s.announced)
	case "kick":
		decodeFor(s, m, s.kicked)
	case "settings":
		decodeFor(s, m, s.settingsChanged)
	case "command":
		decodeFor(s, m, s.commanded)
	case "output", "snapshot":
		decodeFor(s, m, func(q wire.Question) { go s.answer(l, q) })
	case "assign":
		decodeFor(s, m, s.assigned)
	case "changed":
		decodeFor(s, m, s.changed)
	case "message":
		decodeFor(s, m, s.received)
	case "error":
		if string(m.ID) == readyID && m.Code == wire.Unavailable {
			l.readyRefused.Store(true)
		}
		s.log.Warn("worldtree refused a message", "code", m.Code, "detail", m.Detail)
	}
}

func decodeFor[T any](s *Server, m message, handle func(T)) {
	var v T
	if err := json.Unmarshal(m.frame, &v); err != nil {
		s.log.Warn("worldtree sent a malformed message", "type", m.Type, "error", err)
		return
	}
	handle(v)
}

// notify signals on a channel of capacity 1, unless a signal is already pending.
func notify(due chan<- struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}
