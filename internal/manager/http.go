package manager

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

type connKey struct{}

// listen serves the API on the listener. The channel says why it stopped.
func (s *Server) listen(listener net.Listener) (*http.Server, <-chan error) {
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Backend.Log.Handler(), slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c := r.Context().Value(connKey{}).(*conn)
			c.idleSince.Store(inCall)
			c.used.Store(true)
			defer c.markIdle()
			s.routes.ServeHTTP(w, r)
		}),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, c)
		},
		ConnState: func(c net.Conn, state http.ConnState) {
			if state == http.StateHijacked {
				c.(*conn).forget() // sockets have limits and timeouts of their own
			}
		},
	}
	served := make(chan error, 1)
	go func() {
		all := newConns(listener, s.config.Limits.IdleConnections)
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		go all.watch(ctx)
		served <- server.Serve(all)
	}()
	return server, served
}
