package client

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// Seat's waits are short, so that progress shows. A seat that comes ends a wait at once.
	firstWait = 250 * time.Millisecond
	seatWait  = 2 * time.Second
	// maxQueuePause is the longest that a queued client may go without a call.
	maxQueuePause = 10 * time.Second
	giveUpTimeout = 3 * time.Second
)

// Join asks once for a seat, waiting up to wait. The answer's Status says whether there is one.
func (c *Client) Join(ctx context.Context, proxy string, join wire.Join, wait time.Duration) (wire.Joined, error) {
	joined, _, err := c.join(ctx, proxy, join, wait)
	return joined, err
}

func (c *Client) join(
	ctx context.Context, proxy string, join wire.Join, wait time.Duration,
) (wire.Joined, time.Duration, error) {
	body, retryAfter, err := c.send(ctx, waiting(route("proxies", proxy, "join"), join, wait))
	joined, err := decode[wire.Joined](body, err)
	return joined, retryAfter, err
}

// GiveUp gives up the caller's place in a proxy's queue, or their held seat.
func (c *Client) GiveUp(ctx context.Context, proxy string) error {
	_, err := c.repeat(ctx, request{method: http.MethodDelete, path: route("proxies", proxy, "join")})
	return err
}

// Seat joins until the caller has a seat, is refused, or ctx ends, upon which it gives up the place.
// It outlasts rate limits, outages and restarts, but not a manager that never answered.
//
// progress may be nil. It hears of each change while the caller waits; during an outage or a rate
// limit, Reason is "unavailable" or "rate_limited".
func (c *Client) Seat(
	ctx context.Context, proxy string, join wire.Join, progress func(wire.Joined),
) (wire.Joined, error) {
	joined, err := c.awaitSeat(ctx, proxy, join, changesTo(progress))
	if err != nil && ctx.Err() != nil {
		givingUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveUpTimeout)
		defer cancel()
		_ = c.GiveUp(givingUp, proxy) // Failing that, the place lapses.
	}
	return joined, err
}

func (c *Client) awaitSeat(
	ctx context.Context, proxy string, join wire.Join, progress func(wire.Joined),
) (wire.Joined, error) {
	var answered, queued bool
	var failures int
	for wait := firstWait; ; wait = seatWait {
		asked := time.Now()
		joined, retryAfter, err := c.join(ctx, proxy, join, wait)
		answered = answered || err == nil || CodeOf(err) != ""
		var rest time.Duration
		switch {
		case err == nil && joined.Status == wire.StatusReady:
			return joined, nil
		case err == nil:
			queued, failures = true, 0
			progress(joined)
			// A stopping or busy manager cuts waits short.
			rest = max(firstWait-time.Since(asked), min(retryAfter, maxQueuePause))
		case retryable(err) && (answered || failures+1 < attempts):
			failures++
			progress(delayedBy(err))
			if rest = pause(failures, retryAfter); queued {
				rest = min(rest, maxQueuePause)
			}
		default:
			return wire.Joined{}, err
		}
		if err := sleep(ctx, rest); err != nil {
			return wire.Joined{}, err
		}
	}
}

func delayedBy(err error) wire.Joined {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return wire.Joined{Status: wire.StatusQueued, Reason: string(problem.Code), Detail: problem.Detail}
	}
	return wire.Joined{
		Status: wire.StatusQueued, Reason: string(wire.Unavailable), Detail: "the manager does not answer",
	}
}

// changesTo passes on only the answers that differ from the one before.
func changesTo(progress func(wire.Joined)) func(wire.Joined) {
	var last wire.Joined
	return func(j wire.Joined) {
		if progress != nil && (j.Position != last.Position || j.Reason != last.Reason || j.Detail != last.Detail) {
			progress(j)
		}
		last = j
	}
}
