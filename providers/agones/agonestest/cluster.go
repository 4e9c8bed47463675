// Package agonestest is a fake Kubernetes API server with Agones in it, modelled on the replies of Agones 1.60.
// It has one namespace, and its controllers act at once.
package agonestest

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Namespace is the cluster's one namespace.
const Namespace = "games"

// The resources.
const (
	Fleets      = "fleets"
	GameServers = "gameservers"
	Autoscalers = "fleetautoscalers"
	Allocations = "gameserverallocations"
	Nodes       = "nodes"
)

// The cluster's nodes. A new server goes to the first that exists and is not cordoned.
const (
	FirstNode  = "node-1"
	SecondNode = "node-2"
)

// Faults is what is wrong with a cluster. The zero value is a sound one.
type Faults struct {
	// Denied lists what RBAC forbids, such as "create fleets".
	Denied []string
	// NoAgones takes the CRDs and the allocation API away.
	NoAgones bool
	// Reject, unless it is empty, is why every Fleet is invalid.
	Reject string
	// Booting keeps new servers from turning Ready.
	Booting bool
	// LostNode keeps deleted servers, with a deletionTimestamp.
	LostNode bool
	// Contentions, LostReplies and LateErrors each count down the next allocations. The first lose a race.
	// The others succeed, and then drop the connection or answer 503 with Retry-After.
	Contentions, LostReplies, LateErrors int
	// Conflicts counts down the next allocations that get Agones's plain-text 500
	// for a server that it could not update.
	Conflicts int
	// SlowWatch holds back the events of watches that have begun.
	SlowWatch bool
}

// Cluster is a fake cluster that ends with the test.
type Cluster struct {
	// Kubeconfig is the path of a file that leads to it.
	Kubeconfig string

	server *httptest.Server
	play   func(ctx context.Context, annotations map[string]string)
	life   context.Context
	games  sync.WaitGroup

	mu      sync.Mutex
	faults  Faults
	objects map[string]map[string]Object // by resource and name
	stops   map[string]context.CancelFunc
	calls   []string
	serial  int
	events  []event // of GameServers and nodes; a resourceVersion counts them
	changed chan struct{}
}

// New starts a cluster. Each allocated server runs play, unless that is nil. Its context ends
// when the server is deleted, and the server is deleted when play returns.
func New(t testing.TB, play func(ctx context.Context, annotations map[string]string)) *Cluster {
	t.Helper()
	life, end := context.WithCancel(context.Background())
	c := &Cluster{
		Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), play: play, life: life,
		objects: map[string]map[string]Object{Fleets: {}, GameServers: {}, Autoscalers: {}, Nodes: {}},
		stops:   map[string]context.CancelFunc{}, changed: make(chan struct{}),
	}
	for i, name := range []string{FirstNode, SecondNode} {
		c.store(Nodes, parse(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q}, "status": {
			"conditions": [{"type": "Ready", "status": "True"}],
			"addresses": [{"type": "InternalIP", "address": "127.0.0.%d"},
			{"type": "InternalDNS", "address": "%[1]s.internal"}]}}`, name, i+1)))
	}
	c.server = httptest.NewUnstartedServer(c.routes())
	c.server.Config.BaseContext = func(net.Listener) context.Context { return life }
	c.server.Start()
	t.Cleanup(func() { end(); c.server.Close(); c.games.Wait() })
	kubeconfig := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "fake",
		"clusters": [{"name": "fake", "cluster": {"server": %q}}],
		"contexts": [{"name": "fake", "context": {"cluster": "fake", "namespace": %q}}]}`, c.server.URL, Namespace)
	require.NoError(t, os.WriteFile(c.Kubeconfig, kubeconfig, 0o600))
	return c
}

// Disconnect makes the cluster unreachable for good. Its games go on.
func (c *Cluster) Disconnect() {
	_ = c.server.Listener.Close()
	c.server.CloseClientConnections()
}

// change makes a change, and lets the controllers answer it.
func (c *Cluster) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	c.control()
}

// Set replaces the cluster's faults.
func (c *Cluster) Set(f Faults) { c.change(func() { c.faults = f; c.wakeWatches() }) }

// Put stores an object, written as JSON, as a studio would with kubectl.
func (c *Cluster) Put(resource, object string) { c.change(func() { c.store(resource, parse(object)) }) }

// Delete removes an object behind the provider's back.
func (c *Cluster) Delete(resource, name string) { c.change(func() { c.remove(resource, name) }) }

// Crash makes a server Unhealthy, which is soon followed by its deletion.
func (c *Cluster) Crash(name string) { c.end(name, "Unhealthy") }

// Exit ends a server as a game does that exits with 0.
func (c *Cluster) Exit(name string) { c.end(name, "Shutdown") }

// Cordon marks a node as unschedulable, or as schedulable again.
func (c *Cluster) Cordon(name string, cordoned bool) {
	c.change(func() {
		c.objects[Nodes][name].set(cordoned, "spec", "unschedulable")
		c.store(Nodes, c.objects[Nodes][name])
	})
}

func (c *Cluster) end(name, state string) {
	c.change(func() {
		if s := c.objects[GameServers][name]; s != nil {
			s.set(state, "status", "state")
			c.store(GameServers, s)
			c.remove(GameServers, name)
		}
	})
}

// Get returns a copy of an object, or nil.
func (c *Cluster) Get(resource, name string) (o Object) {
	c.change(func() { o = parse(encode(c.objects[resource][name])) })
	return o
}

// Servers returns copies of the GameServers in a state.
func (c *Cluster) Servers(state string) (servers []Object) {
	c.change(func() {
		for _, s := range c.selected(GameServers, nil) {
			if s.state() == state {
				servers = append(servers, parse(encode(s)))
			}
		}
	})
	return servers
}

// Calls lists the verbs that RBAC has been asked for, such as "create fleets", oldest first.
func (c *Cluster) Calls() (calls []string) {
	c.change(func() { calls = slices.Clone(c.calls) })
	return calls
}

// Count is how often Calls has a call.
func (c *Cluster) Count(call string) int {
	return len(slices.DeleteFunc(c.Calls(), func(other string) bool { return other != call }))
}
