package worldtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Message is one from the manager, with the fields that tests most often read.
type Message struct {
	wire.Header
	Code     wire.Code       `json:"code"`
	Detail   string          `json:"detail"`
	Reason   string          `json:"reason"`
	Player   string          `json:"player"`
	Visit    int64           `json:"visit"`
	Revision int64           `json:"revision"`
	Data     json.RawMessage `json:"data"`
	Raw      []byte          `json:"-"`

	t testing.TB
}

// Is requires the message to be of a type.
func (m Message) Is(kind string) Message {
	m.t.Helper()
	require.Equal(m.t, kind, m.Type, "%.300s", m.Raw)
	return m
}

// Refused requires the message to be an error with a code.
func (m Message) Refused(code wire.Code) Message {
	m.t.Helper()
	require.Equal(m.t, code, m.Is("error").Code, m.Detail)
	return m
}

// Into decodes the whole message.
func (m Message) Into(value any) {
	m.t.Helper()
	require.NoError(m.t, json.Unmarshal(m.Raw, value))
}

// Link is a game's raw WebSocket to the manager.
type Link struct {
	t      testing.TB
	conn   *websocket.Conn
	life   context.Context // the game's
	asked  atomic.Int64
	closed chan struct{}
	code   int // set before closed is

	mu      sync.Mutex
	inbox   []Message
	arrived chan struct{} // closed and replaced by each message
}

// Dial opens a link on which nothing is said, and which does not become the game's newest.
// An empty token sends no Authorization header.
func (g *Game) Dial(url, token string) *Link {
	g.world.t.Helper()
	l, err := g.dial(url, token, func(*Link, Message) {})
	require.NoError(g.world.t, err)
	return l
}

func (g *Game) dial(url, token string, react func(*Link, Message)) (*Link, error) {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	ctx, cancel := context.WithTimeout(g.life, Timeout)
	defer cancel()
	options := &websocket.DialOptions{HTTPHeader: header}
	conn, _, err := websocket.Dial(ctx, url+"/v1/link", options) //nolint:bodyclose // Dial does
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(wire.MaxFrame)
	l := &Link{t: g.world.t, conn: conn, life: g.life, closed: make(chan struct{}), arrived: make(chan struct{})}
	go l.read(g, react)
	return l, nil
}

func (l *Link) read(g *Game, react func(*Link, Message)) {
	defer close(l.closed)
	// A game that is asked to stop still reads what it was sent before.
	defer context.AfterFunc(g.life, func() { _ = l.conn.Close(websocket.StatusGoingAway, "") })()
	for {
		_, frame, err := l.conn.Read(context.Background())
		if err != nil {
			l.code = int(websocket.CloseStatus(err))
			return
		}
		m := Message{Raw: frame, t: l.t}
		if json.Unmarshal(frame, &m) != nil {
			m.Type = "not JSON"
		}
		if start := (wire.Start{}); m.Type == "start" && json.Unmarshal(frame, &start) == nil {
			go g.beat(l, time.Duration(start.HeartbeatSeconds)*time.Second)
		}
		react(l, m)
		l.mu.Lock()
		l.inbox = append(l.inbox, m)
		close(l.arrived)
		l.arrived = make(chan struct{})
		l.mu.Unlock()
	}
}

// write leaves a failure to the reader, which sees the link close. A game that has ended says nothing more,
// though its link may not have closed yet.
func (l *Link) write(message any) {
	if l.life.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	_ = l.conn.Write(ctx, websocket.MessageText, []byte(encode(message)))
}

// Send sends a string or []byte as it is, and anything else as JSON.
func (l *Link) Send(message any) { l.write(message) }

// Ask sends a JSON object with an id added at its end, and waits for the reply.
func (l *Link) Ask(message any) Message {
	l.t.Helper()
	id, text := fmt.Sprintf(`"ask-%d"`, l.asked.Add(1)), encode(message)
	l.write(text[:len(text)-1] + `,"id":` + id + "}")
	return l.take(fmt.Sprintf("the reply to %.80s", text), func(m Message) bool { return string(m.ID) == id })
}

// Expect takes the oldest message of a type, waiting for one. Others stay to be expected.
func (l *Link) Expect(kind string) Message {
	l.t.Helper()
	return l.take(kind, func(m Message) bool { return m.Type == kind })
}

// Has reports whether a message of a type has come and not been taken.
func (l *Link) Has(kind string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.inbox, func(m Message) bool { return m.Type == kind })
}

func (l *Link) take(what string, match func(Message) bool) Message {
	l.t.Helper()
	deadline := time.After(Timeout)
	for closed := false; ; {
		l.mu.Lock()
		if at := slices.IndexFunc(l.inbox, match); at >= 0 {
			defer l.mu.Unlock()
			m := l.inbox[at]
			l.inbox = slices.Delete(l.inbox, at, at+1)
			return m
		}
		arrived := l.arrived
		l.mu.Unlock()
		if closed {
			l.t.Fatalf("the link closed with code %d before %s came", l.code, what)
		}
		select {
		case <-arrived:
		case <-l.closed:
			closed = true
		case <-deadline:
			l.t.Fatalf("gave up waiting for %s on a link", what)
		}
	}
}

// Closed waits for the link to close, and returns the code, or -1 if there was none.
func (l *Link) Closed() int {
	l.t.Helper()
	select {
	case <-l.closed:
	case <-time.After(Timeout):
		l.t.Fatal("gave up waiting for a link to close")
	}
	return l.code
}

// Drop cuts the link without a word.
func (l *Link) Drop() { _ = l.conn.CloseNow() }
