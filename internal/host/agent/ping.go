package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

const (
	maxPingers = 512
	// pingLife bounds a connection, and maxEchoes and maxEcho what it may send as a WebSocket.
	pingLife  = 10 * time.Second
	maxEchoes = 64
	maxEcho   = 128
)

func servePings(address string) (port int, stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return 0, nil, fmt.Errorf("%w; give --ping-listen a free address, such as :7499", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /ping", ping)
	routes.HandleFunc("OPTIONS /ping", ping)
	server := &http.Server{Handler: routes, ReadTimeout: pingLife, WriteTimeout: pingLife, MaxHeaderBytes: 8 << 10}
	go func() { _ = server.Serve(&limitListener{Listener: listener}) }()
	return listener.Addr().(*net.TCPAddr).Port, func() { _ = server.Close(); _ = listener.Close() }, nil
}

// limitListener refuses connections past maxPingers, and ends each after pingLife.
type limitListener struct {
	net.Listener
	open atomic.Int32
}

func (l *limitListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Load() >= maxPingers {
			_ = conn.Close()
			continue
		}
		l.open.Add(1)
		life, end := context.WithTimeout(context.Background(), pingLife)
		context.AfterFunc(life, func() {
			_ = conn.Close()
			l.open.Add(-1)
		})
		return pinger{conn, end}, nil
	}
}

type pinger struct {
	net.Conn
	end func()
}

func (p pinger) Close() error {
	defer p.end()
	return p.Conn.Close()
}

func ping(w http.ResponseWriter, r *http.Request) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "*")
		w.Header().Set("Timing-Allow-Origin", "*")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // Any page may ping.
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(maxEcho)
	for range maxEchoes {
		kind, message, err := conn.Read(r.Context())
		if err != nil || conn.Write(r.Context(), kind, message) != nil {
			return
		}
	}
	_ = conn.Close(websocket.StatusNormalClosure, "that is enough pings")
}
