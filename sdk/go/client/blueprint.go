package client

import (
	"context"
	"net/http"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Blueprint reads which builds each host runs. For admins.
func (c *Client) Blueprint(ctx context.Context) (wire.Blueprint, error) {
	return fetch[wire.Blueprint](ctx, c, request{method: http.MethodGet, path: route("blueprint")})
}

// PutBlueprint replaces the blueprint, and fails with wire.Conflict if b.Revision is no longer the stored one.
// For admins.
func (c *Client) PutBlueprint(ctx context.Context, b wire.Blueprint) (wire.Blueprint, error) {
	b.Rules = append([]wire.BlueprintRule{}, b.Rules...) // none is [], not null
	return fetch[wire.Blueprint](ctx, c, request{method: http.MethodPut, path: route("blueprint"), body: b})
}
