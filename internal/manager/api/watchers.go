package api

import (
	"container/list"
	"net"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// signInGrace is how long an anonymous event socket is sure to stay open, so that it can send its token.
const signInGrace = 5 * time.Second

// watchers counts event sockets against the load limits.
//
// A browser cannot send a header, so every page's socket begins as anonymous. It therefore moves to its caller's tier
// when it signs in, and a full anonymous tier closes its oldest socket rather than refuse one that may be about to.
type watchers struct {
	load   *load
	limits *config.Limits
	now    func() time.Time

	mu        sync.Mutex
	anonymous list.List // of *watcherRoom, oldest first
	byAddress map[string]int
}

// watcherRoom is the room of one socket. The lock of watchers guards it.
type watcherRoom struct {
	*watchers
	permit permit
	// address is empty if the socket counts against none.
	address string
	conn    net.Conn
	// listed and since are set while it is anonymous.
	listed *list.Element
	since  time.Time
	left   bool
}

func (w *watchers) enter(by call) (*watcherRoom, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := &watcherRoom{watchers: w}
	if !by.Staff() && !w.limits.Exempts(by.address) {
		r.address = by.address
		if w.byAddress[r.address] >= w.limits.SocketsPerAddress {
			w.load.shed[sockets].Add(1)
			return nil, world.Shed(wire.RateLimited, "this address has too many event sockets")
		}
	}
	if err := r.take(tierOf(by.Caller)); err != nil {
		return nil, err
	}
	if r.address != "" {
		w.byAddress[r.address]++
	}
	return r, nil
}

// take gets room in a tier, and only then gives up what it had.
func (r *watcherRoom) take(t tier) error {
	if t == unauthenticated && r.anonymous.Len() >= r.limits.EventSockets {
		oldest := r.anonymous.Front().Value.(*watcherRoom)
		if oldest.conn != nil && r.now().Sub(oldest.since) >= signInGrace {
			r.load.shed[sockets].Add(1)
			oldest.drop()
		}
	}
	p, err := r.load.enter(sockets, t, "", 1)
	if err != nil {
		return err
	}
	r.release()
	r.permit = p
	if t == unauthenticated {
		r.listed, r.since = r.anonymous.PushBack(r), r.now()
	}
	return nil
}

func (r *watcherRoom) release() {
	r.permit.leave()
	if r.listed != nil {
		r.anonymous.Remove(r.listed)
	}
	r.permit, r.listed = permit{}, nil
}

// move is called whenever the socket's caller changes. A socket for which there is no room even as anonymous is closed.
func (r *watcherRoom) move(by auth.Caller) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := tierOf(by)
	if r.left || t == r.permit.tier {
		return nil
	}
	err := r.take(t)
	if err != nil && t == unauthenticated {
		r.drop()
	}
	return err
}

// drop frees the room at once, and closes the socket in the background.
func (r *watcherRoom) drop() {
	r.end()
	go r.conn.Close()
}

func (r *watcherRoom) hijacked(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conn = conn
}

func (r *watcherRoom) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end()
}

func (r *watcherRoom) end() {
	if r.left {
		return
	}
	r.left = true
	r.release()
	r.byAddress[r.address]--
	if r.byAddress[r.address] <= 0 {
		delete(r.byAddress, r.address)
	}
}
