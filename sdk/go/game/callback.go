package game

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// callback takes one payload from the manager. Its token is new for each offer,
// so that a call meant for an earlier server at this address is refused.
type callback struct {
	url, token string
	wants      func(json.RawMessage) bool
	listener   net.Listener
	web        *http.Server
	accepted   func()

	mu      sync.Mutex
	payload json.RawMessage
	taken   bool
	closed  bool
}

// openCallback takes a free port if that of address is 0.
func openCallback(ctx context.Context, address, bind string, wants func(json.RawMessage) bool) (*callback, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || port == "" {
		return nil, fmt.Errorf("the callback is %.100q; "+
			"it must be the host and port that the manager reaches, such as 10.0.0.7:3999", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(bind, host), port))
	if err != nil {
		return nil, fmt.Errorf("%w; give the callback a free port of this machine", err)
	}
	port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	c := &callback{
		url: net.JoinHostPort(host, port) + "/allocate", token: rand.Text(), wants: wants, listener: listener,
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /allocate", c.allocate)
	c.web = &http.Server{
		Handler: routes, ReadTimeout: callbackTimeout, WriteTimeout: callbackTimeout, MaxHeaderBytes: 8 << 10,
	}
	return c, nil
}

// serve lasts until close, and calls accepted once the manager has been told yes.
func (c *callback) serve(accepted func()) {
	c.accepted = accepted
	_ = c.web.Serve(c.listener) // if it fails, the manager's call does, and it tries another server
}

func (c *callback) allocate(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+c.token)) != 1 {
		http.Error(w, "the token is not this server's", http.StatusUnauthorized)
		return
	}
	var body wire.CallbackBody
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPayload)).Decode(&body) != nil || !c.wants(body.Payload) {
		http.Error(w, "the payload is not one that this server can use", http.StatusUnprocessableEntity)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken || c.closed {
		http.Error(w, "this server is no longer offered", http.StatusConflict)
		return
	}
	c.payload, c.taken = body.Payload, true
	w.WriteHeader(http.StatusNoContent)
	_ = http.NewResponseController(w).Flush() // if it is lost, the manager revokes this assignment
	c.accepted()
}

// close returns the payload that was accepted, if any was.
func (c *callback) close() (json.RawMessage, bool) {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	_ = c.web.Close()
	_ = c.listener.Close() // in case serve has not begun
	return c.payload, c.taken
}
