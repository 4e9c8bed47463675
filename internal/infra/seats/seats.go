// Package seats is Redis: held seats, tickets and queues, each change one script.
// It makes offers, which only an admission makes true, and may be emptied at any moment.
package seats

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/world"
)

// Seats runs the scripts. Concurrent calls share a round trip.
type Seats struct {
	redis       redis.Client
	prefix      string
	clock       *clock.Clock
	due         func(proxyID string)
	lanes       [laneCount]batch.Queue[*call]
	unreachable atomic.Bool
}

// New returns the seats of an installation. It calls due, which must not block,
// when a script has changed something that the planner should see.
func New(client redis.Client, installation string, clk *clock.Clock, due func(proxyID string)) *Seats {
	s := &Seats{redis: client, prefix: "wt:" + installation[:8] + ":", clock: clk, due: due}
	for n := range s.lanes {
		s.lanes[n] = batch.Queue[*call]{Flush: s.send, Size: laneBatch, Room: laneRoom, Yield: true}
	}
	return s
}

// Channel is the installation's channel for hints.
func (s *Seats) Channel() string { return s.prefix + "hints" }

// Probe checks that Redis answers. After a failure, calls fail at once until a probe succeeds.
func (s *Seats) Probe(ctx context.Context) error {
	err := s.redis.Ping(ctx)
	s.unreachable.Store(err != nil)
	if err != nil {
		return unavailable(err)
	}
	return nil
}

// Listeners counts the installation's replicas that are connected to Redis.
func (s *Seats) Listeners(ctx context.Context) (int64, error) {
	return s.redis.Subscribers(ctx, s.Channel())
}

// Purge deletes all of the installation's keys, and no others.
func (s *Seats) Purge(ctx context.Context) error { return s.redis.Purge(ctx, s.prefix) }

var (
	errUnreachable = errors.New("the last probe failed")
	errBusy        = errors.New("too many calls are waiting")
)

func unavailable(cause error) error { return world.Unavailable("Redis", cause) }
