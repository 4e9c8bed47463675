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
	go func() { _ = server.Serve(&door{Listener: listener}) }()
	return listener.Addr().(*net.TCPAddr).Port, func() { _ = server.Close(); _ = listener.Close() }, nil
}

// door turns away connections past maxPingers, and ends each after pingLife.
type door struct {
	net.Listener
	inside atomic.Int32
}

func (d *door) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if d.inside.Load() >= maxPingers {
			_ = conn.Close()
			continue
		}
		d.inside.Add(1)
		life, end := context.WithTimeout(context.Background(), pingLife)
		context.AfterFunc(life, func() {
			_ = conn.Close()
			d.inside.Add(-1)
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
		for _, name := range []string{"Access-Control-Allow-Origin", "Access-Control-Allow-Headers", "Timing-Allow-Origin"} {
			w.Header().Set(name, "*")
		}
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
