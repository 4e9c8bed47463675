package manager

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"time"

	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/version"
)

// listenForMetrics returns nil if there is no address.
func listenForMetrics(ctx context.Context, address string) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics_listen: %w; "+
			"give each replica a free address of its own in worldtree.yaml, or leave the key out", err)
	}
	return listener, nil
}

// MetricsAddress is where /metrics is served, or empty.
func (s *Server) MetricsAddress() string {
	if s.private == nil {
		return ""
	}
	return s.private.Addr().String()
}

// serveMetrics answers until ctx ends, which is after the replica has handed its work over.
func (s *Server) serveMetrics(ctx context.Context) {
	if s.private == nil {
		return
	}
	m := s.Backend.Metrics
	m.Collect(s.services.Overview.Measure)
	m.Collect(func(scrape metrics.Scrape) {
		scrape.Gauge("build_info", "Always 1. The labels say what runs.",
			1, "version", version.String(), "goversion", runtime.Version())
	})
	server := &http.Server{
		Handler: m.Handler(), ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.Backend.Log.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	s.Backend.Log.Info("serving metrics", "address", s.MetricsAddress())
	if err := server.Serve(s.private); ctx.Err() == nil {
		s.Backend.Log.Report(err, "serve metrics")
	}
}
