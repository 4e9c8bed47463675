package game

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Instance is one instance that this process is to serve.
type Instance struct {
	wire.Assignment
	// ports is nil for an instance whose ports are in the environment.
	ports map[string]int
}

// Port returns the number that this instance should listen on for one of the build's ports.
func (i Instance) Port(name string) (int, error) {
	if i.ports == nil {
		return Port(name)
	}
	if port, ok := i.ports[name]; ok {
		return port, nil
	}
	return 0, fmt.Errorf("the assignment has no port %q; add it to the build's ports", name)
}

// Run is a game server's whole life. It takes the assignment from the environment or, failing that,
// from an Agones sidecar, to which it says Ready, Health and at last Shutdown.
//
// It calls serve for that instance and, at the same time, for each further one that the manager
// packs into this process. serve must pass its context to Connect: that is how they reach Run.
// Run returns once the last call has, with their errors, or with nil if ctx ends before the first.
func Run(ctx context.Context, serve func(context.Context, Instance) error) error {
	if !underAgones() {
		first, err := FromEnv()
		if err != nil {
			return err
		}
		return runAll(ctx, Instance{Assignment: first}, serve)
	}

	agones, err := newSidecar()
	if err != nil {
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx)) // the last saves outlast ctx
	defer end()
	go agones.keepHealthy(life)
	defer agones.shutdown(life)
	if first, err := agones.await(ctx); err == nil {
		return runAll(ctx, Instance{Assignment: first}, serve)
	}
	return nil
}

// container is the instances of one Run.
type container struct {
	ctx   context.Context
	serve func(context.Context, Instance) error
	empty chan struct{}

	mu      sync.Mutex
	linked  map[string]bool // by id, every instance that was ever assigned
	running int
	errs    []error
}

type containerKey struct{}

func runAll(ctx context.Context, first Instance, serve func(context.Context, Instance) error) error {
	c := &container{serve: serve, empty: make(chan struct{}), linked: map[string]bool{}}
	c.ctx = context.WithValue(ctx, containerKey{}, c)
	c.start(first)
	<-c.empty
	return errors.Join(c.errs...)
}

// start does not block. An assignment may be repeated, even after its instance has ended.
func (c *container) start(i Instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, repeated := c.linked[i.InstanceID]
	if repeated || c.running == 0 && len(c.linked) > 0 {
		return
	}
	c.linked[i.InstanceID] = false
	c.running++
	go func() {
		err := c.serve(c.ctx, i)
		if err != nil && i.ports != nil {
			c.reportFailure(i, err)
		}
		c.finish(i, err)
	}()
}

func (c *container) markLinked(instanceID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.linked[instanceID] = true
}

// reportFailure tells the manager of a further or registered instance that failed before it linked,
// since the process does not exit.
func (c *container) reportFailure(i Instance, cause error) {
	c.mu.Lock()
	linked := c.linked[i.InstanceID]
	c.mu.Unlock()
	if linked {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, 5*time.Second)
	defer cancel()
	if s, err := Connect(ctx, i.Assignment, Options{}); err == nil {
		_ = s.Done(ctx, cause.Error()) // otherwise start_timeout ends it
		s.Close()
	}
}

func (c *container) finish(i Instance, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.errs = append(c.errs, err)
	c.running--
	if c.running == 0 {
		close(c.empty)
	} else if err != nil {
		slog.Error("an instance failed; the others play on", "instance", i.InstanceID, "error", err)
	}
}

func (s *Server) assigned(assign wire.Assign) {
	if s.container == nil {
		s.log.Warn("worldtree assigned a further instance, which takes game.Run; " +
			"use it, or set instances_per_container to 1")
		return
	}
	if assign.Ports == nil {
		assign.Ports = map[string]int{}
	}
	s.container.start(Instance{Assignment: assign.Assignment, ports: assign.Ports})
}
