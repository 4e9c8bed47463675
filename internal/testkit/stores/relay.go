package stores

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// Wire is a TCP relay in front of a store, which a test can break.
type Wire struct {
	// URL is the store's URL, leading through the relay.
	URL string

	// roaming is set for a cluster or sentinels, whose replies send the client on to other servers.
	roaming bool
	running sync.WaitGroup

	mu          sync.Mutex
	changed     *sync.Cond
	cut, frozen bool
	closed      bool
	listeners   map[string]net.Listener // by the address that each leads to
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
	if strings.HasPrefix(u.Scheme, "redis") {
		usualPort = "6379"
	}
	w := &Wire{
		roaming: strings.Contains(u.Scheme, "+"), listeners: map[string]net.Listener{},
		conns: map[net.Conn]struct{}{},
	}
	w.changed = sync.NewCond(&w.mu)
	t.Cleanup(func() {
		w.mu.Lock()
		w.closed = true
		for _, listener := range w.listeners {
			listener.Close()
		}
		w.mu.Unlock()
		w.Cut()
		w.running.Wait()
	})
	hosts := strings.Split(u.Host, ",")
	for i, host := range hosts {
		at := url.URL{Host: host}
		if hosts[i], err = w.front(net.JoinHostPort(at.Hostname(), cmp.Or(at.Port(), usualPort))); err != nil {
			t.Fatalf("relay: %v", err)
		}
	}
	u.Host = strings.Join(hosts, ",")
	w.URL = u.String()
	return w
}

// front returns the address at which the relay leads to target.
func (w *Wire) front(target string) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return "", net.ErrClosed
	}
	if w.listeners[target] == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		w.listeners[target] = listener
		w.running.Go(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				w.running.Go(func() { w.serve(client, target) })
			}
		})
	}
	return w.listeners[target].Addr().String(), nil
}

// Our servers' ports and the relay's all have five digits, so a reply keeps its length.
var namedPort = regexp.MustCompile(
	`((?:\nport|\n127\.0\.0\.1)\r\n(?::|\$5\r\n)|-(?:MOVED|ASK) \d+ 127\.0\.0\.1:)(\d{5})\r\n`)

// redirect changes the servers that a reply names into their relays.
func (w *Wire) redirect(reply []byte) {
	for _, match := range namedPort.FindAllSubmatch(reply, -1) {
		if address, err := w.front("127.0.0.1:" + string(match[2])); err == nil {
			copy(match[2], strings.TrimPrefix(address, "127.0.0.1:"))
		}
	}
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

func (w *Wire) serve(client net.Conn, target string) {
	defer w.forget(client)
	if !w.track(client) {
		return
	}
	store, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer w.forget(store)
	if w.track(store) {
		w.running.Go(func() { w.pump(client, store, w.roaming) })
		w.pump(store, client, false)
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

func (w *Wire) pump(to, from net.Conn, redirect bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		if redirect {
			w.redirect(buffer[:n])
		}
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
