package socket

import (
	"context"
	"net/http"
	"sync"
)

// Group is the sockets of one kind that a replica serves. Its zero value is ready to use.
type Group struct {
	// Quiet says that the peers seldom send anything, so that their sockets read with a small buffer.
	Quiet bool

	open sync.WaitGroup
}

// Serve upgrades a request whose origin the caller has checked, or answers why it cannot, and runs serve in the
// background. Send queues at most room bytes. When serving ends, the peer is told to redial: see Shutdown.
func (g *Group) Serve(serving context.Context, w http.ResponseWriter, r *http.Request, room int, serve func(*Socket)) {
	// Counted before the upgrade, after which the HTTP server's shutdown no longer waits for this request.
	g.open.Add(1)
	defer g.open.Done()
	conn, err := accept(w, r, room, g.Quiet)
	if err != nil {
		return
	}
	g.open.Go(func() {
		defer conn.CloseNow()
		defer shutdownOf(serving).watch(serving, conn)()
		serve(conn)
	})
}

// Wait returns when every serve has.
func (g *Group) Wait() { g.open.Wait() }
