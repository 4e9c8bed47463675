//go:build unix

package main

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/s3server"
)

// bucket is a real S3 server, behind a proxy that faults switch.
type bucket struct {
	url              string
	slow, away, lost atomic.Bool
}

// openBucket does nothing beside an earlier release, which would have to stand down for it.
func (r *rig) openBucket(ctx context.Context) error {
	if r.old != "" {
		return nil
	}
	server, err := s3server.Start(ctx, filepath.Join(r.dir, "s3"))
	if err != nil {
		return err
	}
	r.Later(func() error { server.Kill(); return nil })
	b, pass := &r.bucket, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	pass.ErrorLog = log.New(io.Discard, "", 0) // replicas are killed in the middle of calls
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case b.away.Load():
			panic(http.ErrAbortHandler)
		case b.lost.Load() && req.Method == http.MethodGet:
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		case !b.slow.Load() || clock.Sleep(req.Context(), 2*time.Second) == nil:
			pass.ServeHTTP(w, req)
		}
	}))
	r.Later(func() error { front.Close(); return nil })
	b.url = s3server.URL(front.Listener.Addr().String(), "chaos")
	return nil
}

func (s injector) disturbBucket(trouble *atomic.Bool) error {
	return s.during(4*time.Second, 6*time.Second, trouble)
}
