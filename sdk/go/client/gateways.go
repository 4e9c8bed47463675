package client

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Gateways lists the gateways, and the worlds that have sent the most through them.
func (c *Client) Gateways(ctx context.Context) (wire.Gateways, error) {
	return get[wire.Gateways](ctx, c, "gateways")
}

// Traffic says what the gateways have relayed for a proxy.
func (c *Client) Traffic(ctx context.Context, proxy string) (wire.Traffic, error) {
	return get[wire.Traffic](ctx, c, "proxies", proxy, "traffic")
}
