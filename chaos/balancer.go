//go:build unix

package main

import (
	"context"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
)

// balancer spreads calls and sockets among the replicas whose /readyz last answered. It retries nothing.
type balancer struct {
	*http.Server
	address string
}

func balance(addresses []string, f *firewall) (*balancer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	open, closed := context.WithCancel(context.Background())
	ready, proxies := make([]atomic.Bool, len(addresses)), make([]*httputil.ReverseProxy, len(addresses))
	for n, address := range addresses {
		proxies[n] = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
		proxies[n].Transport, proxies[n].ErrorLog = &http.Transport{MaxIdleConnsPerHost: 64}, log.New(io.Discard, "", 0)
		go func() {
			for clock.Sleep(open, 250*time.Millisecond) == nil {
				probe, cancel := context.WithTimeout(open, time.Second)
				ready[n].Store(client.New("http://"+address, "").Ready(probe) == nil)
				cancel()
			}
		}()
	}
	server := &http.Server{Handler: f.before(func(w http.ResponseWriter, r *http.Request) {
		for _, n := range rand.Perm(len(proxies)) {
			if ready[n].Load() {
				proxies[n].ServeHTTP(w, r)
				return
			}
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	})}
	go func() {
		_ = server.Serve(listener) // until Close
		closed()
	}()
	return &balancer{server, listener.Addr().String()}, nil
}

// freeAddress is below the ephemeral range, so that no outgoing connection takes the port of a replica that is down.
func freeAddress() (string, error) {
	for range 200 {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 10000 + rand.N(8000)}
		if l, err := net.ListenTCP("tcp", address); err == nil {
			return l.Addr().String(), l.Close()
		}
	}
	return "", errors.New("no free port on 127.0.0.1")
}
