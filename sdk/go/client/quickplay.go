package client

import (
	"context"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Regions lists the regions that have room.
func (c *Client) Regions(ctx context.Context) ([]wire.Region, error) {
	list, err := fetch[wire.Page[wire.Region]](ctx, c, request{method: http.MethodGet, path: route("regions")})
	return list.Items, err
}

// QuickPlay asks once for a seat in the best open world, and waits at most so long for it.
// Repeating it keeps the seat or the place.
func (c *Client) QuickPlay(ctx context.Context, play wire.QuickPlay, wait time.Duration) (wire.QuickPlayed, error) {
	played, _, err := c.quickPlay(ctx, play, wait)
	return played, err
}

func (c *Client) quickPlay(
	ctx context.Context, play wire.QuickPlay, wait time.Duration,
) (wire.QuickPlayed, time.Duration, error) {
	body, retryAfter, err := c.send(ctx, waiting(route("quickplay"), play, wait))
	played, err := decode[wire.QuickPlayed](body, err)
	return played, retryAfter, err
}

// QuickSeat is to QuickPlay what Seat is to Join:
// it asks until the caller has a seat, and gives up their place if ctx ends.
func (c *Client) QuickSeat(
	ctx context.Context, play wire.QuickPlay, progress func(wire.Joined),
) (wire.QuickPlayed, error) {
	progress = changesTo(progress)
	var last wire.QuickPlayed
	defer func() {
		if ctx.Err() != nil && last.ProxyID != "" {
			givingUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveUpTimeout)
			defer cancel()
			_ = c.GiveUp(givingUp, last.ProxyID) // Failing that, the place lapses.
		}
	}()
	for wait, failures, answered := firstWait, 0, false; ; wait = seatWait {
		asked := time.Now()
		played, retryAfter, err := c.quickPlay(ctx, play, wait)
		answered = answered || err == nil || CodeOf(err) != ""
		var rest time.Duration
		switch {
		case err == nil && played.Status == wire.StatusReady:
			last = wire.QuickPlayed{}
			return played, nil
		case err == nil:
			last, failures, rest = played, 0, max(firstWait-time.Since(asked), min(retryAfter, maxQueuePause))
			progress(played.Joined)
		case retryable(err) && (answered || failures+1 < attempts):
			failures++
			progress(delayedBy(err))
			rest = min(pause(failures, retryAfter), maxQueuePause)
		default:
			return wire.QuickPlayed{}, err
		}
		if err := sleep(ctx, rest); err != nil {
			return wire.QuickPlayed{}, err
		}
	}
}
