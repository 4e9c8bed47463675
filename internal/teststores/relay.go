package teststores

import (
	"cmp"
	"net"
	"net/url"
	"sync"
	"testing"
)

// Wire is a TCP relay in front of a store, which a test can break.
type Wire struct {
	// URL is the store's URL, leading through the relay.
	URL string

	target  string
	running sync.WaitGroup

	mu          sync.Mutex
	changed     *sync.Cond
	cut, frozen bool
	conns       map[net.Conn]struct{}
}

// Relay puts a relay on loopback in front of the PostgreSQL or Redis at storeURL, until the test ends.
func Relay(t testing.TB, storeURL string) *Wire {
	t.Helper()
	u, err := url.Parse(storeURL)
	if err != nil {
		t.Fatalf("relay: %v", err)
	}
	usualPort := "5432"
	if u.Scheme == "redis" {
		usualPort = "6379"
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("relay: %v", err)
	}
	w := &Wire{target: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPort)), conns: map[net.Conn]struct{}{}}
	w.changed = sync.NewCond(&w.mu)
	u.Host = listener.Addr().String()
	w.URL = u.String()
	w.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			w.running.Go(func() { w.serve(client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		w.Cut()
		w.running.Wait()
	})
	return w
}

// Cut closes every connection, and each new one at once, as when the store has crashed.
func (w *Wire) Cut() { w.set(true, false) }

// Freeze keeps connections open but holds back all that they send, as when the network is down.
func (w *Wire) Freeze() { w.set(false, true) }

// Restore ends a Cut or a Freeze. What was held back is delivered.
func (w *Wire) Restore() { w.set(false, false) }

func (w *Wire) set(cut, frozen bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut, w.frozen = cut, frozen
	if cut {
		for conn := range w.conns {
			conn.Close()
		}
	}
	w.changed.Broadcast()
}

func (w *Wire) serve(client net.Conn) {
	defer w.forget(client)
	if !w.track(client) {
		return
	}
	store, err := net.Dial("tcp", w.target)
	if err != nil {
		return
	}
	defer w.forget(store)
	if w.track(store) {
		w.running.Go(func() { w.pump(client, store) })
		w.pump(store, client)
	}
}

func (w *Wire) track(conn net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns[conn] = struct{}{}
	return !w.cut
}

func (w *Wire) forget(conn net.Conn) {
	conn.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.conns, conn)
}

func (w *Wire) pump(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		w.mu.Lock()
		for w.frozen {
			w.changed.Wait()
		}
		w.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
