package postgres

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
)

const (
	// batchLockTimeout outlasts an ordinary transaction on a proxy. A large apply holds its locks for seconds.
	batchLockTimeout = "50ms"
	// enqueueRetry is the pause before a locked proxy is tried again.
	enqueueRetry = 100 * time.Millisecond
)

// enqueueing is a request to make one proxy due.
type enqueueing struct {
	proxyID  string
	deadline time.Time
	// locked says that an earlier try found the proxy locked.
	locked bool
	done   chan error
}

// Enqueue makes proxies due. Concurrent calls share a commit, and a proxy that stays locked holds up only its own.
func (s *Store) Enqueue(ctx context.Context, proxyIDs ...string) error {
	done, deadline := make(chan error, len(proxyIDs)), time.Now().Add(queryTimeout)
	for _, id := range proxyIDs {
		s.enqueues.Add(enqueueing{proxyID: id, deadline: deadline, done: done})
	}
	for range proxyIDs {
		select {
		case err := <-done:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return unavailable(ctx.Err())
		}
	}
	return nil
}

func (s *Store) runEnqueues(requests []enqueueing) {
	results := map[string]error{}
	var fresh []string
	for _, r := range requests {
		if !r.locked {
			fresh = append(fresh, r.proxyID)
		}
	}
	if len(fresh) > 0 {
		if err := s.enqueueWithin(batchLockTimeout, fresh...); !lockTimedOut(err) {
			for _, id := range fresh {
				results[id] = err
			}
		}
	}
	// What is left is tried one proxy at a time, without waiting.
	var outage error
	for _, r := range requests {
		err, tried := results[r.proxyID]
		if !tried {
			err = outage
			if err == nil {
				err = s.enqueueWithin("1ms", r.proxyID)
			}
			results[r.proxyID] = err
			if !lockTimedOut(err) {
				outage = err
			}
		}
		switch {
		case !lockTimedOut(err):
			r.done <- err
		case time.Now().After(r.deadline):
			r.done <- unavailable(err)
		default:
			r.locked = true
			time.AfterFunc(enqueueRetry, func() { s.enqueues.Add(r) })
		}
	}
}

func (s *Store) enqueueWithin(lockTimeout string, proxyIDs ...string) error {
	ctx := context.Background()
	return s.Tx(ctx, func(q *db.Queries) error {
		if err := q.LockTimeoutSet(ctx, lockTimeout); err != nil {
			return err
		}
		return q.AgendaEnqueue(ctx, proxyIDs)
	})
}

func lockTimedOut(err error) bool { return sqlState(err) == lockNotAvailable }
