package client

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Me says whose token the client has.
func (c *Client) Me(ctx context.Context) (wire.Me, error) {
	return get[wire.Me](ctx, c, "me")
}

// Overview reads the installation's figures, now and over the last hour. For admins.
func (c *Client) Overview(ctx context.Context) (wire.Overview, error) {
	return get[wire.Overview](ctx, c, "overview")
}

// FindPlayer says where a player is, or why they are waiting. For admins.
func (c *Client) FindPlayer(ctx context.Context, player string) (wire.Whereabouts, error) {
	return get[wire.Whereabouts](ctx, c, "players", player)
}

// Queues counts who waits for a proxy, by zone. For its owner and admins.
func (c *Client) Queues(ctx context.Context, proxy string) ([]wire.Queue, error) {
	queues, err := get[wire.Queues](ctx, c, "proxies", proxy, "queues")
	return queues.Items, err
}
