package socket

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// spreadPerSocket is each socket's share of the spread, so that a replica with few of them stops quickly.
const spreadPerSocket = 10 * time.Millisecond

// Shutdown closes a stopping replica's sockets at random moments, so that they do not all reconnect at once.
type Shutdown struct {
	// Spread is the longest that a socket stays open after the replica begins to stop.
	Spread time.Duration
	// Force, once closed, ends every such wait.
	Force <-chan struct{}

	sockets atomic.Int64
	serves  sync.WaitGroup
}

type shutdownKey struct{}

// WithShutdown returns a context whose sockets e closes when it ends. With no Shutdown they close at once.
func WithShutdown(serving context.Context, e *Shutdown) context.Context {
	return context.WithValue(serving, shutdownKey{}, e)
}

func shutdownOf(serving context.Context) *Shutdown {
	if e, ok := serving.Value(shutdownKey{}).(*Shutdown); ok {
		return e
	}
	return &Shutdown{}
}

// Serve is Group.Serve in the caller's goroutine, with the Shutdown's Wait in place of a group's.
func Serve(serving context.Context, w http.ResponseWriter, r *http.Request, room int, serve func(*Socket)) {
	e := shutdownOf(serving)
	e.serves.Add(1)
	defer e.serves.Done()
	conn, err := accept(w, r, room, false)
	if err != nil {
		return
	}
	defer conn.Drop()
	defer e.watch(serving, conn)()
	serve(conn)
}

// Wait returns when every call of Serve has.
func (e *Shutdown) Wait() { e.serves.Wait() }

// watch hands a socket over at a random moment after serving ends, unless stop is called first.
func (e *Shutdown) watch(serving context.Context, s *Socket) (stop func()) {
	e.sockets.Add(1)
	gone := make(chan struct{})
	unwatch := context.AfterFunc(serving, func() {
		window := min(e.Spread, time.Duration(e.sockets.Load())*spreadPerSocket)
		select {
		case <-gone:
			return
		case <-e.Force:
		case <-time.After(rand.N(window + 1)):
		}
		if prepare := s.onHandover.Load(); prepare != nil {
			(*prepare)()
		} else {
			s.HandOver()
		}
	})
	return func() {
		unwatch()
		close(gone)
		e.sockets.Add(-1)
	}
}

// OnHandover has prepare called in place of HandOver when this socket is due to close. It must lead to HandOver.
func (s *Socket) OnHandover(prepare func()) { s.onHandover.Store(&prepare) }

// HandOver tells the peer to redial, and so to find another replica.
func (s *Socket) HandOver() { s.End(Restarting, "this replica is stopping; redial") }
