package redis

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	goredis "github.com/redis/go-redis/v9"
)

// server is one primary, at a fixed address or wherever its sentinels say.
type server struct {
	target *target
	alone  atomic.Bool // it is known not to be one node of several

	mu     sync.Mutex
	redis  *goredis.Client
	closed bool
}

func (s *server) node(context.Context) (*goredis.Client, error) { return s.current(), nil }

func (s *server) current() *goredis.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.redis
}

// renew drops every connection to a primary that has been demoted. New ones find its successor.
func (s *server) renew(demoted *goredis.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.redis == demoted && !s.closed {
		s.redis = s.target.openServer()
		go func() { _ = demoted.Close() }()
	}
}

func (s *server) run(ctx context.Context, calls []*Call) {
	node := s.current()
	evaluate(ctx, node.Pipeline(), calls, func(call *Call) []string { return call.Keys })
	if slices.ContainsFunc(calls, func(call *Call) bool { return mentions(call.Err, "READONLY ") }) {
		s.renew(node)
	}
}

func (s *server) probe(ctx context.Context) error {
	node := s.current()
	err := writable(ctx, node, probeKey)
	if mentions(err, "READONLY ") {
		s.renew(node)
	}
	if err != nil || s.alone.Load() {
		return err
	}
	// A node that happens to hold the probe's key would fail only some worlds, and only later.
	slots, _ := node.ClusterSlots(ctx).Result() //nolint:staticcheck // its successor needs Redis 7
	for _, slot := range slots {
		if len(slot.Nodes) > 0 && len(slots[0].Nodes) > 0 && slot.Nodes[0].Addr != slots[0].Nodes[0].Addr {
			return errClusterNode
		}
	}
	s.alone.Store(true)
	return nil
}

func (s *server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.redis.Close()
}
