package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// What links ask of the database runs in lanes. An instance is in one lane at a time, so its requests commit
// in the order sent. What a lane takes shares a transaction and a round trip. Large saves have one more lane.
const (
	laneCount      = 2
	opBytes        = 4 << 10 // what an operation weighs without its data
	rosterBytes    = 64      // what a heartbeat weighs for each player
	laneBatchBytes = 128 * opBytes
	laneRoomBytes  = 128 << 20
)

var errLaneFull = errors.New("too many requests from games are waiting")

// Op is a link's request that is under way. Its results are valid once Wait has returned nil.
type Op struct {
	instanceID string
	locks      []int64 // its save's comes first
	bytes      int
	// One of save, admit and sql is set. The first two go to the database in sets.
	save    *saveArgs
	admit   *admitArgs
	sql     string
	args    []any
	results []any

	queued time.Time
	done   chan struct{}
	err    error
}

// Wait returns when the operation has committed or failed.
func (op *Op) Wait() error {
	<-op.done
	return op.err
}

// Done reports whether Wait would return at once.
func (op *Op) Done() bool {
	select {
	case <-op.done:
		return true
	default:
		return false
	}
}

func (op *Op) weight() int { return opBytes + op.bytes }

func (op *Op) finish(err error) {
	op.args, op.save, op.admit, op.err = nil, nil, nil, err
	close(op.done)
}

func (s *Store) submit(op *Op) {
	op.done, op.queued = make(chan struct{}), time.Now()
	if !s.lanes.Add(op.instanceID, op) {
		op.finish(unavailable(errLaneFull))
	}
}

func (s *Store) runOps(ops []*Op) {
	ops = slices.DeleteFunc(ops, func(op *Op) bool {
		late := time.Since(op.queued) > queryTimeout
		if late {
			op.finish(unavailable(errLaneFull))
		}
		return late
	})
	if len(ops) == 0 {
		return
	}
	err := s.commit(ops)
	if deadlocked(err) {
		err = s.commit(ops)
	}
	// One operation's fault must not fail the others that happened to travel with it.
	alone := len(ops) > 1 && world.CodeOf(err) == wire.Internal
	for _, op := range ops {
		if alone {
			err = s.commit([]*Op{op})
		}
		op.finish(err)
	}
}

func (s *Store) commit(ops []*Op) error {
	var instances []string
	var locks []int64
	for _, op := range ops {
		instances = append(instances, op.instanceID)
		locks = append(locks, op.locks...)
	}
	slices.Sort(instances)
	slices.Sort(locks)

	var b pgx.Batch
	deadline := s.clock.Now().Add(queryTimeout - time.Second)
	b.Queue("SELECT lock_batch($1, $2, $3)", slices.Compact(instances), slices.Compact(locks), deadline)
	for _, stage := range stages(ops) {
		queueStage(&b, stage, s.clock.Now())
	}
	return s.withTimeout(context.Background(), func(ctx context.Context) error {
		return s.links.SendBatch(ctx, &b).Close()
	})
}
