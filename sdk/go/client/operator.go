package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Rename sets the name by which others see the caller.
func (c *Client) Rename(ctx context.Context, name string) (wire.Me, error) {
	return fetch[wire.Me](ctx, c, request{method: http.MethodPatch, path: route("me"), body: wire.Naming{Name: name}})
}

// Locate says where each of up to 100 players is playing. Like the rest of this file, it is for staff.
func (c *Client) Locate(ctx context.Context, players ...string) iter.Seq2[wire.Located, error] {
	r := request{method: http.MethodGet, path: route("players"), query: url.Values{"players": players}}
	return items[wire.Located](ctx, c, r)
}

// ErasePlayer deletes a player's name, visits and saves, in every world and all of its history.
func (c *Client) ErasePlayer(ctx context.Context, player string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("players", player), wait: longWork})
}

// Quota reads what a player's worlds may take, and do take. A player may read their own.
func (c *Client) Quota(ctx context.Context, player string) (wire.QuotaUse, error) {
	return get[wire.QuotaUse](ctx, c, "players", player, "quota")
}

// SetQuota gives a player limits of their own. Those that are 0 are as configured.
func (c *Client) SetQuota(ctx context.Context, player string, limits wire.Quota) (wire.QuotaUse, error) {
	r := request{method: http.MethodPut, path: route("players", player, "quota"), body: limits}
	return fetch[wire.QuotaUse](ctx, c, r)
}

// AnnounceToAll sends a message to every world that is awake, or with a profile to its worlds. It is never repeated.
func (c *Client) AnnounceToAll(ctx context.Context, profile, message string) (wire.Announced, error) {
	return fetchOnce[wire.Announced](ctx, c, request{
		method: http.MethodPost, path: route("announce"), query: queryOf("profile", profile),
		body: wire.Announcement{Message: message},
	})
}

// Maintenances lists those that are under way.
func (c *Client) Maintenances(ctx context.Context) iter.Seq2[wire.Maintenance, error] {
	return all[wire.Maintenance](ctx, c, route("maintenance"), unfiltered)
}

// BeginMaintenance refuses players' joins with m.Message. m.ProxyID may be a code.
func (c *Client) BeginMaintenance(ctx context.Context, m wire.Maintenance) error {
	return c.do(ctx, request{
		method: http.MethodPut, path: route("maintenance"), query: queryOf("proxy", m.ProxyID, "profile", m.Profile),
		body: wire.Announcement{Message: m.Message},
	})
}

// EndMaintenance ends the one that has m's proxy and profile.
func (c *Client) EndMaintenance(ctx context.Context, m wire.Maintenance) error {
	return c.do(ctx, request{
		method: http.MethodDelete, path: route("maintenance"), query: queryOf("proxy", m.ProxyID, "profile", m.Profile),
	})
}
