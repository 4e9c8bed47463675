//go:build unix

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

// machineRoutes begin the paths that games, hosts and registered servers call.
var machineRoutes = []string{"/v1/link", protocol.Path, "/registry/"}

// firewall is a proxy in front of the manager that can block games, hosts and servers. It always lets players through.
type firewall struct {
	mu sync.Mutex
	// allowed ends when the machines are blocked.
	allowed context.Context
	block   context.CancelFunc
}

// setBlocking breaks the machines' connections and refuses their calls, or stops doing so.
func (f *firewall) setBlocking(on bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if on {
		f.block()
	} else {
		f.allowed, f.block = context.WithCancel(context.Background())
	}
}

func (f *firewall) before(next http.HandlerFunc) http.HandlerFunc {
	f.setBlocking(false)
	return func(w http.ResponseWriter, r *http.Request) {
		matches := func(route string) bool { return strings.HasPrefix(r.URL.Path, route) }
		if !slices.ContainsFunc(machineRoutes, matches) {
			next(w, r)
			return
		}
		f.mu.Lock()
		allowed := f.allowed
		f.mu.Unlock()
		if allowed.Err() != nil {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusForbidden)
			// the manager's own shape and code
			fmt.Fprint(w, `{"status":403,"code":"forbidden","detail":"this address is not allowed"}`)
			return
		}
		ctx, hangUp := context.WithCancel(r.Context())
		defer hangUp()
		defer context.AfterFunc(allowed, hangUp)()
		next(w, r.WithContext(ctx))
	}
}
