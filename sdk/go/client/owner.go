package client

import (
	"context"
	"crypto/rand"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Players lists who is in a proxy. Like all in this file, it is for the owner, services and admins.
func (c *Client) Players(ctx context.Context, proxy string) iter.Seq2[wire.Visitor, error] {
	return all[wire.Visitor](ctx, c, route("proxies", proxy, "players"), unfiltered)
}

// Kick puts a player out, after their last save. They may join again.
func (c *Client) Kick(ctx context.Context, proxy, player, reason string) error {
	return c.do(ctx, request{
		method: http.MethodPost, path: route("proxies", proxy, "players", player, "kick"),
		body: wire.Grounds{Reason: reason},
	})
}

// Unticketed lists the names that a proxy's games report of their players without tickets.
func (c *Client) Unticketed(ctx context.Context, proxy string) iter.Seq2[wire.UnticketedPlayer, error] {
	return all[wire.UnticketedPlayer](ctx, c, route("proxies", proxy, "unticketed"), unfiltered)
}

// KickUnticketed asks the game that reports a name to disconnect that player.
func (c *Client) KickUnticketed(ctx context.Context, proxy, name, reason string) error {
	kick := wire.UnticketedKick{Name: name, Grounds: wire.Grounds{Reason: reason}}
	return c.do(ctx, request{
		method: http.MethodPost, path: route("proxies", proxy, "unticketed", "kick"), body: kick,
	})
}

// Bans lists a proxy's banned players.
func (c *Client) Bans(ctx context.Context, proxy string) iter.Seq2[wire.AccessRule, error] {
	return all[wire.AccessRule](ctx, c, route("proxies", proxy, "bans"), unfiltered)
}

// Ban kicks a player and refuses their joins.
func (c *Client) Ban(ctx context.Context, proxy, player, reason string) error {
	return c.do(ctx, request{
		method: http.MethodPut, path: route("proxies", proxy, "bans", player), body: wire.Grounds{Reason: reason},
	})
}

// Unban lifts a ban, if there is one.
func (c *Client) Unban(ctx context.Context, proxy, player string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("proxies", proxy, "bans", player)})
}

// Allowed reads a proxy's allow list, which counts while its AllowList is set.
func (c *Client) Allowed(ctx context.Context, proxy string) iter.Seq2[wire.AccessRule, error] {
	return all[wire.AccessRule](ctx, c, route("proxies", proxy, "allowed"), unfiltered)
}

// Allow adds a player to the allow list.
func (c *Client) Allow(ctx context.Context, proxy, player string) error {
	return c.do(ctx, request{method: http.MethodPut, path: route("proxies", proxy, "allowed", player)})
}

// Disallow takes a player off the allow list. It does not kick them.
func (c *Client) Disallow(ctx context.Context, proxy, player string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("proxies", proxy, "allowed", player)})
}

// Announce sends a message to every shard of a running proxy: once, even if the call is repeated.
func (c *Client) Announce(ctx context.Context, proxy, message string) error {
	return c.do(ctx, request{
		method: http.MethodPost, path: route("proxies", proxy, "announce"),
		body: wire.Announcement{Message: message}, key: rand.Text(),
	})
}

// Recent lists who has been in a proxy, the latest first.
func (c *Client) Recent(ctx context.Context, proxy string) iter.Seq2[wire.RecentPlayer, error] {
	return all[wire.RecentPlayer](ctx, c, route("proxies", proxy, "recent"), unfiltered)
}

// CoOwners lists those who run a proxy beside its owner.
func (c *Client) CoOwners(ctx context.Context, proxy string) iter.Seq2[wire.Person, error] {
	return items[wire.Person](ctx, c, request{method: http.MethodGet, path: route("proxies", proxy, "co-owners")})
}

// AddCoOwner lets a player do all that the owner can, but end the proxy and choose its co-owners.
func (c *Client) AddCoOwner(ctx context.Context, proxy, player string) error {
	return c.do(ctx, request{method: http.MethodPut, path: route("proxies", proxy, "co-owners", player)})
}

// RemoveCoOwner is for the owner, and for that co-owner.
func (c *Client) RemoveCoOwner(ctx context.Context, proxy, player string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("proxies", proxy, "co-owners", player)})
}

// ProfileOf reads a proxy's profile, with the settings that it offers.
func (c *Client) ProfileOf(ctx context.Context, proxy string) (wire.Profile, error) {
	return get[wire.Profile](ctx, c, "proxies", proxy, "profile")
}

// EraseProxy deletes an ended proxy, with its saves and history.
func (c *Client) EraseProxy(ctx context.Context, proxy string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("proxies", proxy, "data")})
}

// Output reads what an instance has printed after an earlier answer's Next, and waits up to wait for some.
func (c *Client) Output(ctx context.Context, instance string, after int64, wait time.Duration) (wire.Output, error) {
	return fetch[wire.Output](ctx, c, request{
		method: http.MethodGet, path: route("instances", instance, "console"), wait: wait,
		query: queryOf("after", strconv.FormatInt(after, 10), "wait", wait.String()),
	})
}

// Command sends a line to an instance's game. It is never repeated, so after an error the game may or may not have it.
func (c *Client) Command(ctx context.Context, instance, line string) error {
	_, _, err := c.send(ctx, request{
		method: http.MethodPost, path: route("instances", instance, "console"), body: wire.ConsoleLine{Line: line},
	})
	return err
}
