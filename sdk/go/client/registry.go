package client

import (
	"context"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// allocateWait is for the callbacks of servers that do not answer.
const allocateWait = 30 * time.Second

// Allocate takes a registered server out of the pool, and hands it the payload. For services.
// With none to be had, the refusal's code is no_capacity.
// It is tried only once, since a second try would take a second server.
func (c *Client) Allocate(ctx context.Context, want wire.Allocate) (wire.Allocated, error) {
	return fetchOnce[wire.Allocated](ctx, c, request{
		method: http.MethodPost, path: "/registry/allocate", body: want, wait: allocateWait,
	})
}
