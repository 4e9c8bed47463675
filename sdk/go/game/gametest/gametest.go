// Package gametest lets a test play the manager's side of the link by hand, to cause what
// a real manager will not do on request: lost replies, silence and refusals.
package gametest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Patience is how long a step may take before it fails the test.
const Patience = 30 * time.Second

// Manager accepts links on loopback, under a path prefix.
type Manager struct {
	// Assignment points a game at this manager.
	Assignment wire.Assignment
	// Start is what Greet answers.
	Start wire.Start
	// Status, unless 0, refuses each dial with that HTTP status. 401 and 410 have the manager's own body.
	Status atomic.Int32

	t     testing.TB
	links chan *Link
}

// New starts a manager that lasts as long as the test.
func New(t testing.TB) *Manager {
	m := &Manager{t: t, links: make(chan *Link, 16), Start: wire.Start{
		Header: wire.Header{Type: "start"}, InstanceID: "instance", Channel: "commons:alpha",
		Zone: "commons", Kind: "area", Map: "Meadow", MaxPlayers: 40, HeartbeatSeconds: 3600,
	}}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.Assignment = wire.Assignment{URL: server.URL + "/prefix/", Token: "token", InstanceID: "instance", Map: "Meadow"}
	return m
}

// ServeHTTP accepts a link.
func (m *Manager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch status := int(m.Status.Load()); {
	case r.URL.Path != "/prefix/v1/link":
		w.WriteHeader(http.StatusNotFound)
	case r.Header.Get("Authorization") != "Bearer token":
		refuse(w, http.StatusUnauthorized)
	case status != 0:
		refuse(w, status)
	default:
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			conn.SetReadLimit(wire.MaxFrame)
			l := &Link{t: m.t, conn: conn, messages: make(chan Message, 1024)}
			m.links <- l
			l.listen(m.t.Context())
		}
	}
}

func refuse(w http.ResponseWriter, status int) {
	w.WriteHeader(status)
	code := map[int]wire.Code{
		http.StatusUnauthorized: wire.Unauthenticated, http.StatusGone: wire.InstanceOver,
	}[status]
	if code != "" {
		_ = json.NewEncoder(w).Encode(wire.Problem{
			Title: http.StatusText(status), Status: status, Code: code, Detail: "refused by the test",
		})
	}
}

// Accept waits for the game's next link.
func (m *Manager) Accept() *Link {
	m.t.Helper()
	return Await(m.t, m.links)
}

// Greet accepts the next link and answers its hello.
func (m *Manager) Greet() *Link {
	m.t.Helper()
	l := m.Accept()
	l.Hello = l.Expect("hello")
	start, _ := json.Marshal(m.Start)
	l.Send("%s", start)
	return l
}

// Link is one link from the game. Nothing is answered unless the test does it.
type Link struct {
	// Hello is set by Greet.
	Hello Message

	t        testing.TB
	conn     *websocket.Conn
	messages chan Message
}

// Message is a message from the game.
type Message struct {
	wire.Header
	Frame string
}

// Field returns the JSON of one field, or "" if it is missing.
func (m Message) Field(name string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(m.Frame), &fields)
	return string(fields[name])
}

func (l *Link) listen(ctx context.Context) {
	defer close(l.messages)
	for {
		_, frame, err := l.conn.Read(ctx)
		if err != nil {
			return
		}
		m := Message{Frame: string(frame)}
		_ = json.Unmarshal(frame, &m.Header)
		l.messages <- m
	}
}

// Expect returns the next message, and fails unless it has the given type. It skips heartbeats.
func (l *Link) Expect(kind string) Message {
	l.t.Helper()
	for {
		m := Await(l.t, l.messages)
		if m.Type == kind {
			return m
		}
		if m.Type != "heartbeat" {
			l.t.Fatalf("expected %s, got %.200s", kind, cmp.Or(m.Frame, "a closed link"))
		}
	}
}

// Send formats a message and sends it.
func (l *Link) Send(format string, args ...any) {
	l.t.Helper()
	if err := l.conn.Write(l.t.Context(), websocket.MessageText, fmt.Appendf(nil, format, args...)); err != nil {
		l.t.Fatalf("send: %v", err)
	}
}

// Reply answers a request with a type and further fields, such as `"revision":1`.
func (l *Link) Reply(to Message, kind string, fields ...string) {
	l.t.Helper()
	more := ""
	for _, field := range fields {
		more += "," + field
	}
	l.Send(`{"type":%q,"id":%s%s}`, kind, to.ID, more)
}

// Refuse answers a request with an error.
func (l *Link) Refuse(to Message, code wire.Code) {
	l.t.Helper()
	l.Reply(to, "error", fmt.Sprintf(`"code":%q,"detail":"refused by the test"`, code))
}

// Drop cuts the link with no goodbye.
func (l *Link) Drop() { _ = l.conn.CloseNow() }

// End says that the instance is over.
func (l *Link) End() { _ = l.conn.Close(wire.CloseOver, "over") }

// Await receives from c, or fails the test after Patience.
func Await[T any](t testing.TB, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(Patience):
		t.Fatalf("nothing came within %s", Patience)
	}
	return v
}
