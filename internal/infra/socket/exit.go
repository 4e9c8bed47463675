package socket

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// pace is each socket's share of the spread, so that a replica with few of them stops quickly.
const pace = 10 * time.Millisecond

// Shutdown sends a stopping replica's sockets away at random moments, so that the other replicas do not get them all at once.
type Shutdown struct {
	// Spread is the longest that a socket waits for its turn.
	Spread time.Duration
	// Force, once closed, ends every such wait.
	Force <-chan struct{}

	sockets atomic.Int64
	serves  sync.WaitGroup
}

type exitKey struct{}

// WithShutdown returns a context whose sockets leave by e when it ends. With no Exit they leave at once.
func WithShutdown(serving context.Context, e *Shutdown) context.Context {
	return context.WithValue(serving, exitKey{}, e)
}

func exitOf(serving context.Context) *Shutdown {
	if e, ok := serving.Value(exitKey{}).(*Shutdown); ok {
		return e
	}
	return &Shutdown{}
}

// Serve is Group.Serve in the caller's goroutine, with the Exit's Wait in place of a group's.
func Serve(serving context.Context, w http.ResponseWriter, r *http.Request, room int, serve func(*Socket)) {
	e := exitOf(serving)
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

// watch dismisses a socket in its turn, unless stop is called first.
func (e *Shutdown) watch(serving context.Context, s *Socket) (stop func()) {
	e.sockets.Add(1)
	gone := make(chan struct{})
	unwatch := context.AfterFunc(serving, func() {
		window := min(e.Spread, time.Duration(e.sockets.Load())*pace)
		select {
		case <-gone:
			return
		case <-e.Force:
		case <-time.After(rand.N(window + 1)):
		}
		if settle := s.settle.Load(); settle != nil {
			(*settle)()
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

// OnHandover has settle called in place of HandOver when this socket is due to leave. It must lead to HandOver.
func (s *Socket) OnHandover(settle func()) { s.settle.Store(&settle) }

// HandOver tells the peer to redial, and so to find another replica.
func (s *Socket) HandOver() { s.End(Restarting, "this replica is stopping; redial") }
