package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

const (
	// smallRead holds the usual message of a game, and is all that a quiet connection keeps.
	smallRead = 1536
	// A bulk transfer is counted after each bulkChunk, and is over when one takes longer than bulkTimeout.
	bulkChunk   = 4 << 20
	bulkTimeout = time.Second
	// halfClosedTimeout is how long one direction may go on after the other has ended.
	halfClosedTimeout = 30 * time.Second
)

// relay copies in both directions, in the background, and releases the connection when both have ended.
func (s *stream) relay(game net.Conn) {
	_ = s.conn.SetDeadline(time.Time{})
	context.AfterFunc(s.ctx, func() { _ = game.Close() })
	var ended atomic.Int32
	direction := func(to, from net.Conn, count *atomic.Int64) {
		err := pipe(to, from, count)
		if err == nil {
			err = to.(interface{ CloseWrite() error }).CloseWrite()
		}
		switch {
		case ended.Add(1) == 2:
			s.connections.release(s.connection)
		case err != nil:
			s.close()
		default:
			timer := time.AfterFunc(halfClosedTimeout, s.close)
			context.AfterFunc(s.ctx, func() { timer.Stop() })
		}
	}
	s.work.Go(func() { direction(game, s.conn, &s.in) })
	s.work.Go(func() { direction(s.conn, game, &s.out) })
}

// pipe copies until from ends. It leaves bulk to the standard library, which has the kernel move it where it can,
// but holds a large buffer or two file descriptors for as long as it waits.
func pipe(to, from net.Conn, count *atomic.Int64) error {
	buffer := make([]byte, smallRead)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			written, writeErr := to.Write(buffer[:n])
			if count.Add(int64(written)); writeErr != nil {
				return writeErr
			}
		}
		if n == len(buffer) && err == nil {
			err = pipeBulk(to, from, count)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func pipeBulk(to, from net.Conn, count *atomic.Int64) error {
	for {
		_ = from.SetReadDeadline(time.Now().Add(bulkTimeout)) // a failure shows in the read
		n, err := io.CopyN(to, from, bulkChunk)
		if count.Add(n); errors.Is(err, os.ErrDeadlineExceeded) {
			return from.SetReadDeadline(time.Time{})
		} else if err != nil {
			return err
		}
	}
}
