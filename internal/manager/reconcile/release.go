package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
)

// release is a lease on its way back. done says whether the shared statement took it.
type release struct {
	turn db.Agenda
	next time.Time
	done chan bool
}

// giveBack ends a lease. The proxy is due again at next, or at once if it was marked during the pass.
func (l *Loop) giveBack(ctx context.Context, turn db.Agenda, next time.Time) {
	var released bool
	if next.IsZero() {
		if dropped, _ := l.store.AgendaDrop(ctx, turn.ProxyID, turn.Epoch, turn.Mark); dropped == 1 {
			return
		}
	} else {
		r := &release{turn, next, make(chan bool, 1)}
		l.releases.Add(r)
		select {
		case released = <-r.done:
		case <-ctx.Done():
			return
		}
	}
	if !released {
		marked, err := l.store.AgendaRelease(ctx, db.AgendaReleaseParams{ProxyID: turn.ProxyID, Epoch: turn.Epoch, Mark: turn.Mark, DueAt: next})
		if err != nil {
			return
		} else if marked {
			next = l.clock.Now()
		}
	}
	if soon := next.Sub(l.clock.Now()); soon < poll { // the poll would be late for it
		time.AfterFunc(soon, l.due)
	}
}

func (l *Loop) releaseUnmarked(releases []*release) {
	var all db.AgendaReleaseUnmarkedParams
	for _, r := range releases {
		all.Ids, all.DueAts = append(all.Ids, r.turn.ProxyID), append(all.DueAts, r.next)
		all.Epochs, all.Marks = append(all.Epochs, r.turn.Epoch), append(all.Marks, r.turn.Mark)
	}
	epochs, _ := l.store.AgendaReleaseUnmarked(context.Background(), all) // after an error, each tries alone
	for _, r := range releases {
		r.done <- slices.Contains(epochs, r.turn.Epoch)
	}
}
