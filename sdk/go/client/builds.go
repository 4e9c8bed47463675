package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Builds lists the builds by name, with their rollouts. For admins.
func (c *Client) Builds(ctx context.Context) iter.Seq2[wire.Build, error] {
	return all[wire.Build](ctx, c, route("builds"), Filter{}.query)
}

// Build reads one build's rollout. For admins.
func (c *Client) Build(ctx context.Context, name string) (wire.Build, error) {
	return fetch[wire.Build](ctx, c, request{method: http.MethodGet, path: route("builds", name)})
}
