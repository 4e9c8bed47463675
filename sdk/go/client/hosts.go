package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Hosts lists the hosts by name. For admins.
func (c *Client) Hosts(ctx context.Context) iter.Seq2[wire.Host, error] {
	return all[wire.Host](ctx, c, route("hosts"), unfiltered)
}

// Host reads one host. For admins.
func (c *Client) Host(ctx context.Context, name string) (wire.Host, error) {
	return get[wire.Host](ctx, c, "hosts", name)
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

// Blueprint reads which builds each host runs. For admins.
func (c *Client) Blueprint(ctx context.Context) (wire.Blueprint, error) {
	return get[wire.Blueprint](ctx, c, "blueprint")
}

// PutBlueprint replaces the blueprint, and fails with wire.Conflict if b.Revision is no longer the stored one.
// For admins.
func (c *Client) PutBlueprint(ctx context.Context, b wire.Blueprint) (wire.Blueprint, error) {
	b.Rules = append([]wire.BlueprintRule{}, b.Rules...) // none is [], not null
	return fetch[wire.Blueprint](ctx, c, request{method: http.MethodPut, path: route("blueprint"), body: b})
}
