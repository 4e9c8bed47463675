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

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 16<<10) }}

// bufferedConn borrows a buffer while there is something to send, so that many frames take one write.
type bufferedConn struct {
	net.Conn

	mu     sync.Mutex
	buffer *bufio.Writer
}

func (g *bufferedConn) begin() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.buffer = writeBuffers.Get().(*bufio.Writer)
	g.buffer.Reset(g.Conn)
}

func (g *bufferedConn) end() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.buffer.Flush()
	g.buffer.Reset(nil)
	writeBuffers.Put(g.buffer)
	g.buffer = nil
	return err
}

func (g *bufferedConn) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.buffer != nil {
		return g.buffer.Write(p)
	}
	return g.Conn.Write(p)
}

// Close first sends what is buffered, which may end in a close frame, unless the peer is not reading.
func (g *bufferedConn) Close() error {
	giveUp := time.AfterFunc(100*time.Millisecond, func() { _ = g.Conn.Close() }) // which ends a write that is stuck
	defer giveUp.Stop()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.buffer != nil {
		_ = g.buffer.Flush() // the peer may be gone
	}
	return g.Conn.Close()
}

// hijacker puts a bufferedConn, and small buffers, under the WebSocket.
type hijacker struct {
	http.ResponseWriter
	conn  *bufferedConn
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
