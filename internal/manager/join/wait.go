package join

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// poll keeps the place, and finds a seat whose hint was lost.
	poll = 3 * time.Second
	// retryPause keeps two calls of one player, which replace each other's place, from waking each other in a tight
	// loop.
	retryPause = 100 * time.Millisecond
)

var errCancelled = world.Refuse(wire.Conflict, "the place in the queue was given up; join again to wait")

// repeat calls try whenever the leader's place may have changed, for as long as they are queued.
func (j *Joiner) repeat(
	ctx context.Context, id, leader string, until time.Time, try func() (seats.Answer, error),
) (seats.Answer, error) {
	answer, err := try()
	if err != nil || answer.Status != wire.StatusQueued || time.Until(until) <= 0 {
		return answer, err
	}

	wake := make(chan struct{}, 1)
	var cancelled atomic.Bool
	defer j.bus.Listen(bus.Cancelled, leader, func(h bus.Hint) { cancelled.CompareAndSwap(false, h.Proxy == id) })()
	defer j.bus.Wake(bus.Seated, leader, wake)()
	defer j.bus.Wake(bus.Access, id, wake)()
	defer j.bus.Wake(bus.Missed, bus.All, wake)()
	deadline := time.After(time.Until(until))

	// The seat may have come before anybody listened. Trying again to find out would mark the proxy due twice.
	now, err := j.seats.Status(ctx, id, leader)
	if err != nil || now[leader].Status != wire.StatusQueued || now[leader].Reason != answer.Reason {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	for last, woken := false, 0; ; {
		select {
		case <-wake:
			woken++
		case <-time.After(poll):
		case <-deadline:
			last = true
		case <-j.Stopping:
			return answer, nil
		case <-ctx.Done():
			return answer, nil
		}
		// A hint can come late, and be about an earlier place.
		if cancelled.Swap(false) {
			if now, err := j.seats.Status(ctx, id, leader); err != nil || now[leader].Status == seats.None {
				return answer, cmp.Or[error](err, errCancelled)
			}
		}
		if answer, err = try(); err != nil || answer.Status != wire.StatusQueued || last {
			return answer, err
		}
		if woken > 2 {
			time.Sleep(retryPause)
		}
	}
}
