package batch

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Set hands the keys added to it to Flush, each once, with a pause after every Flush.
// So a lone change goes out at once, and a storm of them at a steady rate.
type Set struct {
	Flush func([]string)
	Pause time.Duration

	mu      sync.Mutex
	keys    map[string]struct{}
	running bool
}

// Add notes that keys have changed.
func (s *Set) Add(keys ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keys == nil {
		s.keys = map[string]struct{}{}
	}
	for _, key := range keys {
		s.keys[key] = struct{}{}
	}
	if !s.running {
		s.running = true
		go s.run()
	}
}

func (s *Set) run() {
	for keys := s.take(); len(keys) > 0; keys = s.take() {
		s.Flush(keys)
		time.Sleep(s.Pause)
	}
}

func (s *Set) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.Sorted(maps.Keys(s.keys))
	s.keys, s.running = nil, len(keys) > 0
	return keys
}
