// Package agonessdk serves the Agones SDK protocol to one game process, so that a game written for
// Agones runs without a cluster.
package agonessdk

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/worldtree/worldtree/internal/host/agonessdk/sdkpb"
	"github.com/worldtree/worldtree/providers"
)

// ErrShutdown is what Serve returns once the game has called Shutdown.
var ErrShutdown = errors.New("the game called Shutdown")

// The states, as Agones spells them.
const (
	stateScheduled = "Scheduled"
	stateReady     = "Ready"
	stateReserved  = "Reserved"
	stateAllocated = "Allocated"
	stateUnhealthy = "Unhealthy"
	stateShutdown  = "Shutdown"
)

// watchBacklog is how many changes a watch may fall behind before it skips the oldest.
const watchBacklog = 64

// GameServer is what the game is told about itself.
type GameServer struct {
	Name, Address string
	Ports         map[string]int
	Health        providers.Health
	First         providers.FirstValues
}

// Sidecar holds the state of one game server. It is safe for concurrent use.
type Sidecar struct {
	health   providers.Health
	pinged   atomic.Bool
	ready    chan struct{}
	shutdown chan struct{}

	mu       sync.Mutex
	server   *sdkpb.GameServer
	wasReady bool
	claimed  bool              // Allocate was called, so the server is never a spare again.
	pending  map[string]string // An allocation that waits for the first Ready.
	reserve  *time.Timer
	watches  map[chan *sdkpb.GameServer]struct{}
}

// New returns the sidecar of a game that has yet to call Ready.
func New(gs GameServer) *Sidecar {
	s := &Sidecar{
		health:   providers.Build{Health: &gs.Health}.HealthCheck(),
		ready:    make(chan struct{}),
		shutdown: make(chan struct{}),
		server:   &sdkpb.GameServer{},
		watches:  map[chan *sdkpb.GameServer]struct{}{},
	}
	s.server.ObjectMeta = &sdkpb.Metadata{
		Name: gs.Name, Namespace: "default", Uid: uuid.NewString(),
		ResourceVersion: "1", Generation: 1, CreationTimestamp: time.Now().Unix(),
		Annotations: map[string]string{}, Labels: map[string]string{},
	}
	s.server.Spec = &sdkpb.Spec{Health: &sdkpb.HealthCheck{
		Disabled:            s.health.Disabled,
		PeriodSeconds:       int32(s.health.Period.Std().Seconds()),
		FailureThreshold:    int32(s.health.FailureThreshold),
		InitialDelaySeconds: int32(s.health.InitialDelay.Std().Seconds()),
	}}
	s.server.Status = &sdkpb.Status{
		State: stateScheduled, Address: gs.Address,
		Addresses: []*sdkpb.Address{{Type: "ExternalIP", Address: gs.Address}},
		Counters:  map[string]*sdkpb.CounterStatus{}, Lists: map[string]*sdkpb.ListStatus{},
	}
	for _, name := range slices.Sorted(maps.Keys(gs.Ports)) {
		s.server.Status.Ports = append(s.server.Status.Ports, &sdkpb.Port{Name: name, Port: int32(gs.Ports[name])})
	}
	s.declare(gs.First)
	return s
}

// Ready is closed when the game is Ready for the first time.
func (s *Sidecar) Ready() <-chan struct{} { return s.ready }

// Available reports whether the game is Ready and has never been given to Allocate.
func (s *Sidecar) Available() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.server.Status.State == stateReady && !s.claimed
}

// Allocate shows the game the state Allocated and the annotations in one change. Before the
// game's first Ready, the allocation is held until then.
func (s *Sidecar) Allocate(annotations map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claimed = true
	if s.pending == nil {
		s.pending = map[string]string{}
	}
	maps.Copy(s.pending, annotations)
	s.allocatePending()
}

func (s *Sidecar) allocatePending() {
	if s.pending == nil || !s.wasReady || s.ended() {
		return
	}
	maps.Copy(s.server.ObjectMeta.Annotations, s.pending)
	s.server.ObjectMeta.Annotations["agones.dev/last-allocated"] = time.Now().UTC().Format(time.RFC3339Nano)
	s.pending = nil
	s.enter(stateAllocated)
}

func (s *Sidecar) ended() bool {
	return s.server.Status.State == stateShutdown || s.server.Status.State == stateUnhealthy
}

// enter changes the state, unless the server has ended. The caller holds mu.
func (s *Sidecar) enter(state string) {
	if s.ended() {
		return
	}
	s.stopReserve()
	s.server.Status.State = state
	s.publish()
	switch {
	case state == stateShutdown:
		close(s.shutdown)
	case state == stateReady && !s.wasReady:
		s.wasReady = true
		s.allocatePending()
		close(s.ready)
	}
}

func (s *Sidecar) stopReserve() {
	if s.reserve != nil {
		s.reserve.Stop()
		s.reserve = nil
	}
}

// publish sends the server as it is now to every watch. The caller holds mu.
func (s *Sidecar) publish() {
	s.server.ObjectMeta.Generation++
	s.server.ObjectMeta.ResourceVersion = strconv.FormatInt(s.server.ObjectMeta.Generation, 10)
	now := proto.CloneOf(s.server)
	for watch := range s.watches {
		if len(watch) == cap(watch) {
			select {
			case <-watch:
			default:
			}
		}
		watch <- now
	}
}

// watch sends the server, now and at each change, until done is closed or send fails.
func (s *Sidecar) watch(done <-chan struct{}, send func(*sdkpb.GameServer) error) error {
	changes := make(chan *sdkpb.GameServer, watchBacklog)
	s.mu.Lock()
	changes <- proto.CloneOf(s.server)
	s.watches[changes] = struct{}{}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watches, changes)
	}()
	for {
		select {
		case change := <-changes:
			if err := send(change); err != nil {
				return err
			}
		case <-done:
			// The last change says why the sidecar stops, so the backlog goes out first.
			if len(changes) == 0 {
				return nil
			}
		}
	}
}
