package worldtest

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Replica is one manager.
type Replica struct {
	// URL stays the same across Stop and Start.
	URL    string
	Server *manager.Server

	world    *World
	listener *net.TCPListener
	http     *http.Client
	stop     func()
}

// AddReplica starts another manager on the same stores and providers.
func (w *World) AddReplica() *Replica {
	w.t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(w.t, err)
	r := &Replica{
		URL: "http://" + listener.Addr().String(), world: w, listener: listener,
		http: &http.Client{Transport: &http.Transport{}},
	}
	if w.options.URL == "" {
		w.options.URL = r.URL
	}
	w.mu.Lock()
	w.replicas = append(w.replicas, r)
	w.mu.Unlock()
	r.Start()
	return r
}

// lent is a listener whose Close keeps the port, so that no other test takes it before a restart.
type lent struct {
	*net.TCPListener
	closed atomic.Bool
}

func (l *lent) Accept() (net.Conn, error) {
	conn, err := l.TCPListener.Accept()
	if err != nil && l.closed.Load() {
		return nil, net.ErrClosed
	}
	return conn, err
}

func (l *lent) Close() error {
	l.closed.Store(true)
	return l.SetDeadline(time.Unix(1, 0))
}

// Start starts a replica that was stopped.
func (r *Replica) Start() {
	t := r.world.t
	t.Helper()
	s, err := manager.Open(t.Context(), r.world.options)
	require.NoError(t, err)
	require.NoError(t, r.listener.SetDeadline(time.Time{}))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx, &lent{TCPListener: r.listener}) }()
	r.Server, r.stop = s, func() {
		r.http.CloseIdleConnections()
		cancel()
		if err := <-served; err != nil {
			t.Errorf("a replica ended badly: %v", err)
		}
		s.Close()
	}
}

// Stop stops the replica as SIGTERM does. Its games go on, and new connections wait for Start.
func (r *Replica) Stop() {
	r.stop()
	r.stop = nil
}

// Restart is Stop and Start.
func (r *Replica) Restart() {
	r.Stop()
	r.Start()
}

// Reconfigure restarts the replica with another configuration, which later ones get too.
func (r *Replica) Reconfigure(edit func(*config.Config)) {
	r.Stop()
	edit(&r.world.options.Config)
	r.Start()
}

// Client calls the replica with a token, or with none.
func (r *Replica) Client(token string) *client.Client {
	c := client.New(r.URL, token)
	c.HTTP = r.http
	return c
}

// Admin calls the replica as the admin "admin".
func (r *Replica) Admin() *client.Client { return r.Client(r.world.Token(auth.Admin, "admin")) }

// Service calls the replica as the service "service".
func (r *Replica) Service() *client.Client { return r.Client(r.world.Token(auth.Service, "service")) }

// Player calls the replica as a player.
func (r *Replica) Player(id string) *client.Client { return r.Client(r.world.Token(auth.Player, id)) }

// Response is an answer, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Problem reads the body as a refusal. It is empty if the body is none.
func (r Response) Problem() (p wire.Problem) {
	_ = json.Unmarshal(r.Body, &p)
	return p
}

// Do makes one call. A string or []byte body is sent as it is, and any other but nil as JSON.
// headers are names and values in turn.
func (r *Replica) Do(method, path, token string, body any, headers ...string) Response {
	t := r.world.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, strings.NewReader(encode(body)))
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.http.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return Response{Status: response.StatusCode, Header: response.Header, Body: text}
}

func encode(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case []byte:
		return string(value)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
