package client

import (
	"cmp"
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
	return fetchOnce[wire.Joined](ctx, c, waiting(route("proxies", proxy, "join"), join, wait))
}

// GiveUp gives up the caller's place in a proxy's queue, or their held seat.
func (c *Client) GiveUp(ctx context.Context, proxy string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("proxies", proxy, "join")})
}

// Seat joins until the caller has a seat, is refused, or ctx ends, upon which it gives up the place.
// It outlasts rate limits, outages and restarts, but not a manager that never answered.
//
// progress may be nil. It hears of each change while the caller waits; during an outage or a rate
// limit, Reason is "unavailable" or "rate_limited".
func (c *Client) Seat(
	ctx context.Context, proxy string, join wire.Join, progress func(wire.Joined),
) (wire.Joined, error) {
	seat, err := c.awaitSeat(ctx, route("proxies", proxy, "join"), join, proxy, changesTo(progress))
	return seat.Joined, err
}

// awaitSeat repeats a join or a quick play. For a quick play the proxy is empty, until an answer names one.
func (c *Client) awaitSeat(
	ctx context.Context, path string, body any, proxy string, progress func(wire.Joined),
) (_ wire.QuickPlayed, err error) {
	defer func() {
		if err != nil && ctx.Err() != nil && proxy != "" {
			givingUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveUpTimeout)
			defer cancel()
			_ = c.GiveUp(givingUp, proxy) // Failing that, the place lapses.
		}
	}()
	quick := proxy == ""
	var answered, queued bool
	var failures int
	for wait := firstWait; ; wait = seatWait {
		asked := time.Now()
		text, retryAfter, err := c.send(ctx, waiting(path, body, wait))
		answer, err := decode[wire.QuickPlayed](text, err)
		answered = answered || err == nil || CodeOf(err) != ""
		var delay time.Duration
		switch {
		case err == nil && answer.Status == wire.StatusReady:
			return answer, nil
		case err == nil:
			proxy, queued, failures = cmp.Or(answer.ProxyID, proxy), true, 0
			progress(answer.Joined)
			delay = max(firstWait-time.Since(asked), retryAfter) // a stopping or busy manager cuts waits short
		case retryable(err) && (answered || failures+1 < attempts):
			failures++
			progress(delayedBy(err))
			delay = backoff(failures, retryAfter)
		default:
			return wire.QuickPlayed{}, err
		}
		if queued || quick {
			delay = min(delay, maxQueuePause)
		}
		if err := sleep(ctx, delay); err != nil {
			return wire.QuickPlayed{}, err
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
