package manager

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// grace is how long a connection has to begin a call before it may be closed to make room.
	grace = time.Second
	// writeTimeout is how long one write may wait for a caller who does not read.
	writeTimeout = 35 * time.Second
	// inCall stands in for the time since which a connection has been idle.
	inCall = -1
)

// conns is a listener that bounds what the API's limits cannot see: connections that are in no call, and answers that
// nobody reads. It closes old connections and never refuses a new one, which may be a link or a probe.
type conns struct {
	net.Listener
	limit int
	began time.Time

	mu       sync.Mutex
	open     map[*conn]struct{}
	accepted int
}

// conn tracks when a connection is idle or writing, with a few atomic stores for each call and no timer.
type conn struct {
	net.Conn
	all *conns
	// These count from all.began. writingSince is 0 between writes.
	idleSince, writingSince atomic.Int64
	used                    atomic.Bool
}

func newConns(listener net.Listener, limit int) *conns {
	return &conns{Listener: listener, limit: limit, began: time.Now(), open: map[*conn]struct{}{}}
}

func (all *conns) now() int64 { return int64(time.Since(all.began)) + 1 }

func (all *conns) Accept() (net.Conn, error) {
	accepted, err := all.Listener.Accept()
	if errors.Is(err, syscall.EMFILE) { // net/http tries again
		all.sweep(func(idle int) int { return idle / 2 })
	}
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, all: all}
	c.markIdle()
	all.mu.Lock()
	all.open[c] = struct{}{}
	all.accepted++
	due := len(all.open) > all.limit && all.accepted%max(all.limit/8, 64) == 0
	all.mu.Unlock()
	if due {
		all.sweep(all.allowed)
	}
	return c, nil
}

func (all *conns) allowed(int) int { return all.limit }

func (all *conns) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(grace):
			all.sweep(all.allowed)
		}
	}
}

// sweep closes the connections whose write is stuck, and then the longest idle until keep are left. Of those idle for
// less than grace it spares as many again, and all that have made no call yet: a client retries a call only if it
// failed on a reused connection.
func (all *conns) sweep(keep func(idle int) int) {
	type idleConn struct {
		*conn
		since int64
	}
	var idle []idleConn
	var toClose []*conn
	now := all.now()
	all.mu.Lock()
	for c := range all.open {
		if since := c.writingSince.Load(); since != 0 && now-since > int64(writeTimeout) {
			toClose = append(toClose, c)
		} else if since := c.idleSince.Load(); since != inCall {
			idle = append(idle, idleConn{c, since})
		}
	}
	all.mu.Unlock()

	if most := keep(len(idle)); len(idle) > most {
		slices.SortFunc(idle, func(a, b idleConn) int { return cmp.Compare(b.since, a.since) })
		for i, c := range idle[most:] {
			if (i >= most && c.used.Load() || now-c.since > int64(grace)) && c.idleSince.Load() == c.since {
				toClose = append(toClose, c.conn)
			}
		}
	}
	for _, c := range toClose {
		_ = c.Close() // it may be closed already
	}
}

func (c *conn) markIdle() { c.idleSince.Store(c.all.now()) }

func (c *conn) forget() {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	delete(c.all.open, c)
}

func (c *conn) Write(b []byte) (int, error) {
	c.writingSince.Store(c.all.now())
	defer c.writingSince.Store(0)
	return c.Conn.Write(b)
}

// CloseWrite lets net/http deliver a refusal before it closes a connection whose body is unread.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *conn) Close() error {
	c.forget()
	return c.Conn.Close()
}
