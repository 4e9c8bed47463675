package client

import (
	"context"
	"net/http"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Me says whose token the client has.
func (c *Client) Me(ctx context.Context) (wire.Me, error) {
	return fetch[wire.Me](ctx, c, request{method: http.MethodGet, path: route("me")})
}

// Overview reads the installation's figures, now and over the last hour. For admins.
func (c *Client) Overview(ctx context.Context) (wire.Overview, error) {
	return fetch[wire.Overview](ctx, c, request{method: http.MethodGet, path: route("overview")})
}

// FindPlayer says where a player is, or why they are waiting. For admins.
func (c *Client) FindPlayer(ctx context.Context, player string) (wire.Whereabouts, error) {
	return fetch[wire.Whereabouts](ctx, c, request{method: http.MethodGet, path: route("players", player)})
}

// Queues counts who waits for a proxy, by zone. For its owner and admins.
func (c *Client) Queues(ctx context.Context, proxy string) ([]wire.Queue, error) {
	queues, err := fetch[wire.Queues](ctx, c, request{method: http.MethodGet, path: route("proxies", proxy, "queues")})
	return queues.Items, err
}
