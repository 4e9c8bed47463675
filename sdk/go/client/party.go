package client

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Party makes the party calls of one player. All are safe to repeat.
type Party struct {
	c     *Client
	query url.Values
}

// Party acts for the caller.
func (c *Client) Party() Party { return Party{c: c} }

// PartyOf acts for another player. It is for services and admins.
func (c *Client) PartyOf(player string) Party { return Party{c, url.Values{"player": {player}}} }

// Create starts a party, leaving any other.
func (p Party) Create(ctx context.Context) (wire.Party, error) {
	return fetch[wire.Party](ctx, p.c, request{
		method: http.MethodPost, path: route("parties"), query: p.query, key: rand.Text(),
	})
}

// Get reads the party. The refusal is wire.NotFound if the player is in none.
func (p Party) Get(ctx context.Context) (wire.Party, error) {
	return fetch[wire.Party](ctx, p.c, request{method: http.MethodGet, path: route("party"), query: p.query})
}

// Join joins the party with the code, leaving any other.
func (p Party) Join(ctx context.Context, code string) (wire.Party, error) {
	return fetch[wire.Party](ctx, p.c, request{
		method: http.MethodPost, path: route("parties", code, "join"), query: p.query,
	})
}

// Leave leaves the party, if the player is in one.
func (p Party) Leave(ctx context.Context) error {
	return p.c.do(ctx, request{method: http.MethodDelete, path: route("party"), query: p.query})
}

// Kick removes a member, which changes the party's code. It is for the leader.
func (p Party) Kick(ctx context.Context, member string) error {
	return p.c.do(ctx, request{
		method: http.MethodDelete, path: route("party", "members", member), query: p.query,
	})
}

// Promote makes a member the leader. It is for the leader, or for any member once the leader has gone.
func (p Party) Promote(ctx context.Context, member string) (wire.Party, error) {
	return fetch[wire.Party](ctx, p.c, request{
		method: http.MethodPost, path: route("party", "members", member, "promote"), query: p.query,
	})
}
