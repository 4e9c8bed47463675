// Package providertest is the suite that every provider passes.
package providertest

import (
	"context"
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
)

// Backend is what a provider runs on: a folder, a cluster or a set of machines. The suite asks
// nothing of the game but through Reach and Crash, and allows for backends that are slow to agree.
type Backend struct {
	// Open returns a provider for an installation. A second call is a restart, or another replica.
	Open func(installation string) providers.Provider
	// Build is a game that the provider fits, and that runs until it is stopped.
	Build providers.Build
	// Reach asks the game at c's host and ports for its assignment. It fails if none answers.
	Reach func(ctx context.Context, c providers.Container) (providers.Assignment, error)
	// Crash ends the game behind the provider's back.
	Crash func(c providers.Container) error
}

// Setup makes a new, empty backend, with room for exactly capacity containers of its Build.
// Installations may share that room, or each have as much.
type Setup func(t *testing.T, capacity int) Backend

// Run proves a provider.
func Run(t *testing.T, setup Setup) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := &suite{T: t, Backend: setup(t, c.capacity), installation: uuid.NewString()}
			c.test(s, s.open(s.installation))
		})
	}
}

const (
	timeout = time.Minute
	tick    = 10 * time.Millisecond
	grace   = 10 * time.Second
)

type suite struct {
	*testing.T
	Backend
	installation string
}

// game is a container with the assignment that it was given.
type game struct {
	providers.Container
	assignment providers.Assignment
}

// open returns a provider whose containers are stopped when the test ends.
func (s *suite) open(installation string) providers.Provider {
	p := s.Open(installation)
	s.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		list, err := p.List(ctx)
		assert.NoError(s, err)
		for _, c := range list {
			assert.NoError(s, p.Stop(ctx, c.ProviderID, 0))
		}
	})
	return p
}

func (s *suite) tryStart(p providers.Provider) (game, error) {
	id := uuid.NewString()
	a := providers.Assignment{
		URL: "http://127.0.0.1:1/prefix", Token: rand.Text(), InstanceID: uuid.NewString(), Map: `Île d'Or "$HOME"`,
	}
	// A container outlives the context that started it.
	ctx, cancel := context.WithTimeout(s.Context(), timeout)
	defer cancel()
	c, err := p.Start(ctx, id, s.Build, a)
	if err == nil {
		assert.Equal(s, id, c.ID)
	}
	return game{c, a}, err
}

// start waits out ErrNoCapacity, since a warm pool may still be filling.
func (s *suite) start(p providers.Provider) (g game, err error) {
	for deadline := time.Now().Add(timeout); ; time.Sleep(tick) {
		if g, err = s.tryStart(p); !isFull(err) || time.Now().After(deadline) {
			return g, err
		}
	}
}

func (s *suite) mustStart(p providers.Provider) game {
	s.Helper()
	g, err := s.start(p)
	require.NoError(s, err)
	s.requireReachable(g)
	return g
}

func (s *suite) requireReachable(g game) {
	s.Helper()
	require.EventuallyWithT(s, func(t *assert.CollectT) {
		got, err := s.Reach(s.Context(), g.Container)
		require.NoError(t, err)
		require.Equal(t, g.assignment, got)
	}, timeout, tick)
}

func (s *suite) requireGone(p providers.Provider, g game) {
	s.Helper()
	require.EventuallyWithT(s, func(t *assert.CollectT) {
		list, err := p.List(s.Context())
		require.NoError(t, err)
		listed := slices.ContainsFunc(list, func(c providers.Container) bool { return c.ID == g.ID })
		require.False(t, listed, "still listed")
		got, err := s.Reach(s.Context(), g.Container)
		require.True(t, err != nil || got != g.assignment, "still answers")
	}, timeout, tick)
}

// requireListed does not wait: List must show a container as soon as Start has returned.
func (s *suite) requireListed(p providers.Provider, games ...game) {
	s.Helper()
	var want []providers.Container
	for _, g := range games {
		want = append(want, g.Container)
	}
	list, err := p.List(s.Context())
	require.NoError(s, err)
	require.ElementsMatch(s, want, list)
}

func (s *suite) stop(p providers.Provider, providerID string) {
	s.Helper()
	require.NoError(s, p.Stop(s.Context(), providerID, grace))
}

// watch returns a channel that receives when p gives the hint, or nil if p is no Watcher.
func (s *suite) watch(p providers.Provider, want providers.Hint) <-chan struct{} {
	watcher, ok := p.(providers.Watcher)
	if !ok {
		return nil
	}
	hinted, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		watcher.Watch(s.Context(), func(h providers.Hint) {
			if h == want {
				select {
				case hinted <- struct{}{}:
				default:
				}
			}
		})
	}()
	s.Cleanup(func() { s.await(done, "Watch to return when its context ends") })
	return hinted
}

func (s *suite) await(signal <-chan struct{}, what string) {
	s.Helper()
	select {
	case <-signal:
	case <-time.After(timeout):
		s.Errorf("timed out waiting for %s", what)
	}
}
