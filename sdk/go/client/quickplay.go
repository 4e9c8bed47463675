package client

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Regions lists the regions that have room.
func (c *Client) Regions(ctx context.Context) ([]wire.Region, error) {
	list, err := get[wire.Page[wire.Region]](ctx, c, "regions")
	return list.Items, err
}

// QuickPlay asks once for a seat in the best open world, and waits at most so long for it.
// Repeating it keeps the seat or the place.
func (c *Client) QuickPlay(ctx context.Context, play wire.QuickPlay, wait time.Duration) (wire.QuickPlayed, error) {
	return fetchOnce[wire.QuickPlayed](ctx, c, waiting(route("quickplay"), play, wait))
}

// QuickSeat is to QuickPlay what Seat is to Join:
// it asks until the caller has a seat, and gives up their place if ctx ends.
func (c *Client) QuickSeat(
	ctx context.Context, play wire.QuickPlay, progress func(wire.Joined),
) (wire.QuickPlayed, error) {
	return c.awaitSeat(ctx, route("quickplay"), play, "", changesTo(progress))
}
