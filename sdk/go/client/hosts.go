package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Hosts lists the hosts by name. For admins.
func (c *Client) Hosts(ctx context.Context) iter.Seq2[wire.Host, error] {
	return all[wire.Host](ctx, c, route("hosts"), Filter{}.query)
}

// Host reads one host. For admins.
func (c *Client) Host(ctx context.Context, name string) (wire.Host, error) {
	return fetch[wire.Host](ctx, c, request{method: http.MethodGet, path: route("hosts", name)})
}

// CordonHost starts no more games on a host. For admins.
func (c *Client) CordonHost(ctx context.Context, name string) (wire.Host, error) {
	return c.changeHost(ctx, name, "cordon")
}

// DrainHost moves a host's games elsewhere, and kicks nobody. For admins.
func (c *Client) DrainHost(ctx context.Context, name string) (wire.Host, error) {
	return c.changeHost(ctx, name, "drain")
}

// ActivateHost undoes a cordon, a drain or a revocation. For admins.
func (c *Client) ActivateHost(ctx context.Context, name string) (wire.Host, error) {
	return c.changeHost(ctx, name, "activate")
}

// RevokeHost ends a host's games at once, and refuses it until it is activated. For admins.
func (c *Client) RevokeHost(ctx context.Context, name string) (wire.Host, error) {
	return c.changeHost(ctx, name, "revoke")
}

func (c *Client) changeHost(ctx context.Context, name, verb string) (wire.Host, error) {
	return fetch[wire.Host](ctx, c, request{method: http.MethodPost, path: route("hosts", name, verb)})
}

// ForgetHost removes a silent host. For admins.
func (c *Client) ForgetHost(ctx context.Context, name string) error {
	_, _, err := c.send(ctx, request{method: http.MethodDelete, path: route("hosts", name)})
	return err
}

// HostLog reads the end of a host's own log. For admins.
func (c *Client) HostLog(ctx context.Context, name string) (string, error) {
	body, err := c.repeat(ctx, request{method: http.MethodGet, path: route("hosts", name, "log")})
	return string(body), err
}
