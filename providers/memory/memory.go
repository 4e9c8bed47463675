// Package memory is a provider for tests and benchmarks. Each container is a goroutine.
package memory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/worldtree/worldtree/providers"
)

// ErrKilled is the context.Cause of a game that was ended by Kill rather than by Stop.
var ErrKilled = errors.New("killed")

// Provider implements providers.Provider and providers.Watcher.
type Provider struct {
	run func(context.Context, providers.Container, providers.Build, providers.Assignment) error

	mu         sync.Mutex
	containers map[string]*container
	watchers   map[*func(providers.Hint)]struct{}
	capacity   int
	running    int
	portsGiven int
}

type container struct {
	providers.Container
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// New returns a provider whose containers each call run. Its ctx ends on Stop or Kill, and what
// it returns is the container's Exit. Ports are only numbers: nothing listens on them.
func New(
	run func(ctx context.Context, c providers.Container, b providers.Build, a providers.Assignment) error,
) *Provider {
	return &Provider{
		run:        run,
		containers: map[string]*container{},
		watchers:   map[*func(providers.Hint)]struct{}{},
		capacity:   -1,
	}
}

// Fits accepts every build.
func (p *Provider) Fits(providers.Build) bool { return true }

// Start implements providers.Provider.
func (p *Provider) Start(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (providers.Container, error) {
	if err := ctx.Err(); err != nil {
		return providers.Container{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	providerID := "memory-" + id
	if p.containers[providerID] != nil {
		return providers.Container{}, fmt.Errorf("container %s was already started", id)
	}
	if p.capacity >= 0 && p.running >= p.capacity {
		return providers.Container{}, fmt.Errorf("%w: all %d places are taken", providers.ErrNoCapacity, p.capacity)
	}
	life, cancel := context.WithCancelCause(context.Background())
	c := &container{cancel: cancel, done: make(chan struct{})}
	c.Container = providers.Container{ID: id, ProviderID: providerID, Host: "127.0.0.1", Ports: map[string]int{}}
	for name := range b.Ports {
		c.Ports[name] = 1024 + p.portsGiven%(65536-1024)
		p.portsGiven++
	}
	p.containers[providerID] = c
	p.running++
	go p.play(life, c, c.snapshot(), b, a)
	return c.snapshot(), nil
}

func (p *Provider) play(
	ctx context.Context, c *container, seen providers.Container, b providers.Build, a providers.Assignment,
) {
	defer close(c.done)
	exit := "exit status 0"
	if err := p.run(ctx, seen, b, a); err != nil && err.Error() != "" {
		exit = err.Error()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end(c, exit)
	c.cancel(nil)
}

func (c *container) snapshot() providers.Container {
	seen := c.Container
	seen.Ports = maps.Clone(c.Ports)
	return seen
}

// Stop ends the game's context and waits for it to return. One that outlasts grace is abandoned.
func (p *Provider) Stop(ctx context.Context, providerID string, grace time.Duration) error {
	p.mu.Lock()
	c := p.containers[providerID]
	p.mu.Unlock()
	if c == nil {
		return nil
	}
	c.cancel(nil)
	select {
	case <-c.done:
	case <-time.After(grace):
	case <-ctx.Done():
		return ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end(c, ErrKilled.Error())
	delete(p.containers, providerID)
	return nil
}

// Kill ends a container as a crash would: it is listed, with an Exit, until it is stopped.
func (p *Provider) Kill(providerID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c := p.containers[providerID]; c != nil {
		c.cancel(ErrKilled)
		p.end(c, ErrKilled.Error())
	}
}

// List implements providers.Provider.
func (p *Provider) List(context.Context) ([]providers.Container, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := make([]providers.Container, 0, len(p.containers))
	for _, c := range p.containers {
		list = append(list, c.snapshot())
	}
	return list, nil
}

// SetCapacity limits how many containers may run at once. A negative n, the default, means no limit.
func (p *Provider) SetCapacity(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	raised := p.capacity >= 0 && (n < 0 || n > p.capacity)
	p.capacity = n
	if raised {
		p.notifyWatchers(providers.Capacity)
	}
}

// Watch implements providers.Watcher. The hint must not call the provider.
func (p *Provider) Watch(ctx context.Context, hint func(providers.Hint)) {
	p.mu.Lock()
	p.watchers[&hint] = struct{}{}
	// What ended before the watch began would otherwise wait for a poll.
	if len(p.containers) > p.running {
		hint(providers.Ended)
	}
	p.mu.Unlock()
	<-ctx.Done()
	p.mu.Lock()
	delete(p.watchers, &hint)
	p.mu.Unlock()
}

// end keeps the first account of how a container ended. The caller holds mu.
func (p *Provider) end(c *container, exit string) {
	if c.Exit != "" {
		return
	}
	c.Exit = exit
	p.running--
	p.notifyWatchers(providers.Ended)
	if p.running < p.capacity {
		p.notifyWatchers(providers.Capacity)
	}
}

func (p *Provider) notifyWatchers(h providers.Hint) {
	for hint := range p.watchers {
		(*hint)(h)
	}
}

// Room implements providers.Gauge.
func (p *Provider) Room(context.Context, []providers.Build) (providers.Room, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.capacity < 0 {
		return providers.Room{}, nil
	}
	return providers.Room{Capacity: new(p.capacity)}, nil
}
