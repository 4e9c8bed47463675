// Package socket is the manager's end of a WebSocket of JSON messages, on which a slow reader holds up nobody else.
package socket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/infra/batch"
)

// The standard close codes that the manager uses.
const (
	Restarting = int(websocket.StatusServiceRestart)
	TryLater   = int(websocket.StatusTryAgainLater)
)

const (
	writeTimeout = 30 * time.Second
	// offeredBatch is how many offered bytes another frame may have to wait for.
	offeredBatch = 32 << 10
)

// Socket is an accepted WebSocket.
type Socket struct {
	*websocket.Conn
	under           *bufferedConn
	sending         sync.Mutex
	outbox, offered batch.Queue[[]byte]
	closing         sync.Once
	onHandover      atomic.Pointer[func()]
}

// accept upgrades a request whose origin the caller has checked. Send queues at most room bytes.
func accept(w http.ResponseWriter, r *http.Request, room int, quiet bool) (_ *Socket, err error) {
	s := &Socket{under: &bufferedConn{}}
	options := &websocket.AcceptOptions{InsecureSkipVerify: true}
	if s.Conn, err = websocket.Accept(hijacker{w, s.under, quiet}, r, options); err != nil {
		return nil, err
	}
	s.outbox = batch.Queue[[]byte]{Flush: s.flush, Room: room, Weigh: weigh}
	s.offered = batch.Queue[[]byte]{Flush: s.flush, Room: room, Size: offeredBatch, Weigh: weigh}
	return s, nil
}

func weigh(frame []byte) int { return len(frame) }

// Encode is json.Marshal for messages, whose text is not escaped for HTML: saves come back as they were sent.
func Encode(message any) []byte {
	var frame bytes.Buffer
	encoder := json.NewEncoder(&frame)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(message); err != nil {
		return []byte(`{"type":"error","code":"internal","detail":"stored data is not JSON"}`)
	}
	return bytes.TrimSuffix(frame.Bytes(), []byte("\n"))
}

// Send queues a frame and returns at once. A peer that has fallen too far behind is dropped.
func (s *Socket) Send(frame []byte) {
	if !s.outbox.Add(frame) {
		s.Drop()
	}
}

// Offer is Send for a frame that may be lost. It reports false, and drops only the frame, if the peer is behind.
func (s *Socket) Offer(frame []byte) bool { return s.offered.Add(frame) }

// SendNow writes frames, and waits while the peer does not read.
func (s *Socket) SendNow(frames ...[]byte) { s.flush(frames) }

// flush drops a peer that does not read. Any other failure is left for the reader, which may have requests still to
// read.
func (s *Socket) flush(frames [][]byte) {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.under.begin()
	for _, frame := range frames {
		_ = s.under.SetWriteDeadline(time.Now().Add(writeTimeout)) // it fails only once it is closed
		if s.Write(context.Background(), websocket.MessageText, frame) != nil {
			break // the buffer keeps the error
		}
	}
	if errors.Is(s.under.end(), os.ErrDeadlineExceeded) {
		s.Drop()
		return // with the deadline past, nothing follows half a frame
	}
	_ = s.under.SetWriteDeadline(time.Time{})
}

// End closes the socket with a code, in the background.
func (s *Socket) End(code int, reason string) {
	s.closing.Do(func() { go s.Close(websocket.StatusCode(code), reason) }) //nolint:errcheck // the peer may be gone
}

// Drop closes the socket with no close frame, in the background.
func (s *Socket) Drop() {
	s.closing.Do(func() { go s.CloseNow() }) //nolint:errcheck // it may be closed already
}
