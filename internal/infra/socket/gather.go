package socket

import (
	"bufio"
	"net"
	"net/http"
	"sync"
	"time"
)

// smallBuffer holds any control frame. net/http's buffers would keep 8 KB for as long as a socket is open.
const smallBuffer = 256

var lent = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 16<<10) }}

// gatherer is a connection that borrows a buffer while there is something to send, so that many frames take one write.
type gatherer struct {
	net.Conn

	mu     sync.Mutex
	buffer *bufio.Writer
}

func (g *gatherer) begin() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.buffer = lent.Get().(*bufio.Writer)
	g.buffer.Reset(g.Conn)
}

func (g *gatherer) end() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.buffer.Flush()
	g.buffer.Reset(nil)
	lent.Put(g.buffer)
	g.buffer = nil
	return err
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.buffer != nil {
		return g.buffer.Write(p)
	}
	return g.Conn.Write(p)
}

// Close first sends what was gathered, which may end in a close frame, unless the peer is not reading.
func (g *gatherer) Close() error {
	giveUp := time.AfterFunc(100*time.Millisecond, func() { _ = g.Conn.Close() }) // which ends a write that is stuck
	defer giveUp.Stop()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.buffer != nil {
		_ = g.buffer.Flush() // the peer may be gone
	}
	return g.Conn.Close()
}

// hijacker puts a gatherer, and small buffers, under the WebSocket.
type hijacker struct {
	http.ResponseWriter
	conn  *gatherer
	quiet bool
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.conn.Conn = conn
	reader := buffers.Reader
	if h.quiet && reader.Buffered() == 0 {
		reader = bufio.NewReaderSize(conn, smallBuffer)
	}
	return h.conn, bufio.NewReadWriter(reader, bufio.NewWriterSize(h.conn, smallBuffer)), nil
}
