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

// Exit sends a stopping replica's sockets away at random moments, so that the other replicas do not get them all at once.
type Exit struct {
	// Spread is the longest that a socket waits for its turn.
	Spread time.Duration
	// Hurry, once closed, ends every such wait.
	Hurry <-chan struct{}

	sockets atomic.Int64
	serves  sync.WaitGroup
}

type exitKey struct{}

// WithExit returns a context whose sockets leave by e when it ends. With no Exit they leave at once.
func WithExit(serving context.Context, e *Exit) context.Context {
	return context.WithValue(serving, exitKey{}, e)
}

func exitOf(serving context.Context) *Exit {
	if e, ok := serving.Value(exitKey{}).(*Exit); ok {
		return e
	}
	return &Exit{}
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
func (e *Exit) Wait() { e.serves.Wait() }

// watch dismisses a socket in its turn, unless stop is called first.
func (e *Exit) watch(serving context.Context, s *Socket) (stop func()) {
	e.sockets.Add(1)
	gone := make(chan struct{})
	unwatch := context.AfterFunc(serving, func() {
		window := min(e.Spread, time.Duration(e.sockets.Load())*pace)
		select {
		case <-gone:
			return
		case <-e.Hurry:
		case <-time.After(rand.N(window + 1)):
		}
		if settle := s.settle.Load(); settle != nil {
			(*settle)()
		} else {
			s.Dismiss()
		}
	})
	return func() {
		unwatch()
		close(gone)
		e.sockets.Add(-1)
	}
}

// OnTurn has settle called in place of Dismiss when it is this socket's turn to leave. It must lead to Dismiss.
func (s *Socket) OnTurn(settle func()) { s.settle.Store(&settle) }

// Dismiss tells the peer to redial, and so to find another replica.
func (s *Socket) Dismiss() { s.End(Restarting, "this replica is stopping; redial") }
