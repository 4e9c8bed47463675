package postgres

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
)

const (
	// batchLockTimeout outlasts an ordinary transaction on a proxy. A large apply holds its locks for seconds.
	batchLockTimeout = "50ms"
	// markRetry is the pause before a locked proxy is tried again.
	markRetry = 100 * time.Millisecond
)

type mark struct {
	proxyID  string
	deadline time.Time
	// locked says that an earlier try found the proxy locked.
	locked bool
	done   chan error
}

// Enqueue makes proxies due. Concurrent marks share a commit, and a proxy that stays locked holds up only its own.
func (s *Store) Enqueue(ctx context.Context, proxyIDs ...string) error {
	done, deadline := make(chan error, len(proxyIDs)), time.Now().Add(queryTimeout)
	for _, id := range proxyIDs {
		s.marks.Add(mark{proxyID: id, deadline: deadline, done: done})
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

func (s *Store) runMarks(marks []mark) {
	results := map[string]error{}
	var fresh []string
	for _, m := range marks {
		if !m.locked {
			fresh = append(fresh, m.proxyID)
		}
	}
	if len(fresh) > 0 {
		if err := s.markWithin(batchLockTimeout, fresh...); !lockTimedOut(err) {
			for _, id := range fresh {
				results[id] = err
			}
		}
	}
	// What is left is tried one proxy at a time, without waiting.
	var outage error
	for _, m := range marks {
		err, tried := results[m.proxyID]
		if !tried {
			if err = outage; err == nil {
				err = s.markWithin("1ms", m.proxyID)
			}
			if results[m.proxyID] = err; !lockTimedOut(err) {
				outage = err
			}
		}
		switch {
		case !lockTimedOut(err):
			m.done <- err
		case time.Now().After(m.deadline):
			m.done <- unavailable(err)
		default:
			m.locked = true
			time.AfterFunc(markRetry, func() { s.marks.Add(m) })
		}
	}
}

func (s *Store) markWithin(lockTimeout string, proxyIDs ...string) error {
	ctx := context.Background()
	return s.Tx(ctx, func(q *db.Queries) error {
		if err := q.LockTimeoutSet(ctx, lockTimeout); err != nil {
			return err
		}
		return q.AgendaEnqueue(ctx, proxyIDs)
	})
}

func lockTimedOut(err error) bool { return sqlState(err) == lockNotAvailable }
