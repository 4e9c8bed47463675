package client

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Guest signs in a new guest, where that is enabled. Pass its token to As.
func (c *Client) Guest(ctx context.Context) (wire.Guest, error) {
	return fetch[wire.Guest](ctx, c, request{method: http.MethodPost, path: route("guest")})
}

// RenewGuest gives the calling guest a new token. Keep it in place of the old one.
func (c *Client) RenewGuest(ctx context.Context) (wire.Guest, error) {
	return fetch[wire.Guest](ctx, c, request{method: http.MethodPost, path: route("guest", "renew")})
}

// Proof asks the manager to show that it holds its secrets, and that the client's URL is its own.
func (c *Client) Proof(ctx context.Context, nonce string) (wire.Proof, error) {
	return fetch[wire.Proof](ctx, c, request{
		method: http.MethodGet, path: route("proof"), query: queryOf("url", c.base, "nonce", nonce),
	})
}

// Apply creates or updates all that a worlds.yaml holds, or nothing. Errors call the file by name. For admins.
func (c *Client) Apply(ctx context.Context, name string, file []byte, dryRun bool) (wire.Applied, error) {
	query := queryOf("file", name, "dry_run", ifSet(dryRun))
	// The work grows with the file, most of all where each line has a password to hash. Giving up would undo it all.
	wait := time.Duration(len(file)) * time.Millisecond
	return fetch[wire.Applied](ctx, c, request{
		method: http.MethodPost, path: route("apply"), query: query, body: file, wait: wait,
	})
}

// Audit lists the audit log. For admins.
func (c *Client) Audit(ctx context.Context) iter.Seq2[wire.AuditEntry, error] {
	return all[wire.AuditEntry](ctx, c, route("audit"), unfiltered)
}

// Healthy asks once whether the manager runs.
func (c *Client) Healthy(ctx context.Context) error {
	_, _, err := c.send(ctx, request{method: http.MethodGet, path: "/healthz"})
	return err
}

// Ready asks once whether the manager can serve.
func (c *Client) Ready(ctx context.Context) error {
	_, _, err := c.send(ctx, request{method: http.MethodGet, path: "/readyz"})
	return err
}

// OpenAPI reads the API's description, as JSON.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	return c.repeat(ctx, request{method: http.MethodGet, path: "/openapi.json"})
}

// Builds lists the builds by name, with their rollouts. For admins.
func (c *Client) Builds(ctx context.Context) iter.Seq2[wire.Build, error] {
	return all[wire.Build](ctx, c, route("builds"), unfiltered)
}

// Build reads one build's rollout. For admins.
func (c *Client) Build(ctx context.Context, name string) (wire.Build, error) {
	return get[wire.Build](ctx, c, "builds", name)
}
