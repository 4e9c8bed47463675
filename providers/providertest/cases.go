package providertest

import (
	"errors"
	"io/fs"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
)

const concurrentStarts = 8

var cases = []struct {
	name     string
	capacity int
	test     func(*suite, providers.Provider)
}{
	{"a started container is listed and has its assignment", 1, starts},
	{"stop ends one container and can be repeated", 2, stops},
	{"stopping an unknown container succeeds", 1, stopsUnknown},
	{"a restart finds the survivors", 2, reopens},
	{"another installation's containers are untouched", 2, keepsApart},
	{"a crash is noticed", 2, noticesCrash},
	{"a crash is noticed after a restart", 2, noticesAdoptedCrash},
	{"concurrent starts get distinct ports", concurrentStarts, startsConcurrently},
	{"no capacity starts nothing", 2, fillsUp},
}

func isFull(err error) bool { return errors.Is(err, providers.ErrNoCapacity) }

func starts(s *suite, p providers.Provider) {
	require.True(s, p.Fits(s.Build))
	s.requireListed(p)
	g, err := s.start(p)
	require.NoError(s, err)
	s.requireListed(p, g)
	require.NotEmpty(s, g.ProviderID)
	require.NotEmpty(s, g.Host)
	require.Empty(s, g.Exit)
	require.Equal(s, slices.Sorted(maps.Keys(s.Build.Ports)), slices.Sorted(maps.Keys(g.Ports)))
	s.requireReachable(g)
}

func stops(s *suite, p providers.Provider) {
	stopped, kept := s.mustStart(p), s.mustStart(p)
	s.stop(p, stopped.ProviderID)
	s.stop(p, stopped.ProviderID)
	s.requireGone(p, stopped)
	s.stop(p, stopped.ProviderID)
	s.requireListed(p, kept)
	s.requireReachable(kept)
}

func stopsUnknown(s *suite, p providers.Provider) {
	g := s.mustStart(p)
	s.stop(p, uuid.NewString())
	s.requireListed(p, g)
	if logs, ok := p.(providers.LogReader); ok {
		_, err := logs.Log(s.Context(), uuid.NewString(), 100)
		require.ErrorIs(s, err, fs.ErrNotExist)
	}
}

func reopens(s *suite, p providers.Provider) {
	first, second := s.mustStart(p), s.mustStart(p)
	again := s.open(s.installation)
	s.requireListed(again, first, second)
	s.requireReachable(first)
	s.stop(again, first.ProviderID)
	s.requireGone(again, first)
	s.requireGone(p, first)
	s.requireListed(again, second)
}

func keepsApart(s *suite, p providers.Provider) {
	other := s.open(uuid.NewString())
	ours, theirs := s.mustStart(p), s.mustStart(other)
	s.requireListed(p, ours)
	s.stop(p, theirs.ProviderID)
	s.requireListed(other, theirs)
	s.requireReachable(theirs)
}

func noticesCrash(s *suite, p providers.Provider) {
	crash(s, p, s.mustStart(p), s.mustStart(p))
}

func noticesAdoptedCrash(s *suite, p providers.Provider) {
	crashed, kept := s.mustStart(p), s.mustStart(p)
	crash(s, s.open(s.installation), crashed, kept)
}

func crash(s *suite, p providers.Provider, crashed, kept game) {
	hinted := s.watch(p, providers.Ended)
	require.NoError(s, s.Crash(crashed.Container))
	if hinted != nil {
		s.await(hinted, "the hint that a container ended")
	}
	require.EventuallyWithT(s, func(t *assert.CollectT) {
		list, err := p.List(s.Context())
		require.NoError(t, err)
		running := slices.DeleteFunc(list, func(c providers.Container) bool { return c.Exit != "" })
		require.Equal(t, []providers.Container{kept.Container}, running)
	}, timeout, tick)
	s.stop(p, crashed.ProviderID)
	s.requireGone(p, crashed)
}

func startsConcurrently(s *suite, p providers.Provider) {
	replicas := []providers.Provider{p, s.open(s.installation)}
	games, errs := make([]game, concurrentStarts), make([]error, concurrentStarts)
	var wg sync.WaitGroup
	for i := range concurrentStarts {
		wg.Go(func() { games[i], errs[i] = s.start(replicas[i%len(replicas)]) })
	}
	wg.Wait()
	require.NoError(s, errors.Join(errs...))
	s.requireListed(p, games...)
	taken := map[string]bool{}
	for _, g := range games {
		for _, port := range g.Ports {
			address := net.JoinHostPort(g.Host, strconv.Itoa(port))
			require.False(s, taken[address], "%s was given twice", address)
			taken[address] = true
		}
		s.requireReachable(g)
	}
}

func fillsUp(s *suite, p providers.Provider) {
	first, second := s.mustStart(p), s.mustStart(p)
	_, err := s.tryStart(p)
	require.ErrorIs(s, err, providers.ErrNoCapacity)
	s.requireListed(p, first, second)

	s.stop(p, first.ProviderID)
	s.requireGone(p, first)
	s.requireListed(p, second, s.mustStart(p))
}
