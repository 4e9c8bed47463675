package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
)

// release is a lease that waits to be released in a batch. done says whether the batch released it.
type release struct {
	lease db.Agenda
	next  time.Time
	done  chan bool
}

// releaseLease ends a lease. The proxy is due again at next, or at once if it was enqueued during the pass,
// which changes its mark. With a zero next and an unchanged mark, it leaves the agenda.
func (l *Loop) releaseLease(ctx context.Context, lease db.Agenda, next time.Time) {
	var released bool
	if next.IsZero() {
		if dropped, _ := l.store.AgendaDrop(ctx, lease.ProxyID, lease.Epoch, lease.Mark); dropped == 1 {
			return
		}
	} else {
		r := &release{lease, next, make(chan bool, 1)}
		l.releases.Add(r)
		select {
		case released = <-r.done:
		case <-ctx.Done():
			return
		}
	}
	if !released {
		marked, err := l.store.AgendaRelease(ctx, db.AgendaReleaseParams{
			ProxyID: lease.ProxyID, Epoch: lease.Epoch, Mark: lease.Mark, DueAt: next, Queued: lease.Queued,
		})
		if err != nil {
			return
		} else if marked {
			next = l.clock.Now()
		}
	}
	if soon := next.Sub(l.clock.Now()); soon < pollEvery { // the poll would be late for it
		time.AfterFunc(soon, l.wake)
	}
}

// releaseUnmarked releases, in one statement, the leases whose proxies were not enqueued during their passes.
func (l *Loop) releaseUnmarked(releases []*release) {
	var all db.AgendaReleaseUnmarkedParams
	for _, r := range releases {
		all.Ids, all.DueAts = append(all.Ids, r.lease.ProxyID), append(all.DueAts, r.next)
		all.Queued = append(all.Queued, r.lease.Queued)
		all.Epochs, all.Marks = append(all.Epochs, r.lease.Epoch), append(all.Marks, r.lease.Mark)
	}
	epochs, _ := l.store.AgendaReleaseUnmarked(context.Background(), all) // after an error, each tries alone
	for _, r := range releases {
		r.done <- slices.Contains(epochs, r.lease.Epoch)
	}
}
