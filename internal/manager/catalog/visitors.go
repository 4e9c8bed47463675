package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const announcesPerMinute = 10

// Visitors lists those in a proxy whose id follows after.
func (c *Catalog) Visitors(ctx context.Context, proxyID, after string, limit int) ([]wire.Visitor, error) {
	rows, err := c.store.Reader.PlayersOn(ctx, proxyID, after, limit)
	visitors := make([]wire.Visitor, len(rows))
	for i, row := range rows {
		visitors[i] = wire.Visitor{
			Player: row.Player, Name: row.Name, Character: row.Persona, Channel: world.Channel(row.Zone, row.Shard),
			InstanceID: row.InstanceID, Visit: row.Number, Since: row.OpenedAt.UTC(),
		}
	}
	return visitors, err
}

// Recent lists who has been in a proxy, the latest first, from the one after a player of an earlier page.
func (c *Catalog) Recent(
	ctx context.Context, proxyID string, after *wire.RecentPlayer, limit int,
) ([]wire.RecentPlayer, error) {
	page := db.RecentPlayersParams{ProxyID: proxyID, BeforeAt: c.clock.Now().Add(time.Hour), Most: limit}
	if after != nil {
		page.BeforeAt, page.BeforePlayer = after.At, after.Player
	}
	rows, err := c.store.Reader.RecentPlayers(ctx, page)
	players := make([]wire.RecentPlayer, len(rows))
	for i, row := range rows {
		players[i] = wire.RecentPlayer{Player: row.Player, Name: row.Name, At: row.At.UTC()}
	}
	return players, err
}

// Tell announces a message to every linked instance of a proxy. A repeat with the same key sends nothing.
func (c *Catalog) Tell(ctx context.Context, by auth.Caller, ref, message, key string) error {
	if _, err := c.Moderated(ctx, by, ref); err != nil {
		return err
	}
	p, err := c.Get(ctx, by, ref)
	_, outage := c.health.UpSince() // without Redis, only this replica's games would hear it
	if err := cmp.Or(err, world.CheckRequired("message", message, world.MaxMessage),
		world.CheckText("Idempotency-Key", key, world.MaxKey), outage); err != nil {
		return err
	}
	if p.State == wire.Ended {
		return Ended(p.Name)
	}
	if p.CollectionID == nil {
		return world.Refuse(wire.Conflict,
			"the world %q sleeps, so nobody would hear this; announce it while the world runs", p.Name)
	}
	line := func(c providers.Console) string { return c.Announce }
	if err := c.checkConsole(ctx, p.ID, "announce", line); err != nil {
		return err
	}
	var repeated bool
	err = c.store.Tx(ctx, func(q *db.Queries) (err error) {
		if repeated, err = announcedBefore(ctx, q, p.ID, by, key); err != nil || repeated {
			return err
		}
		if !by.Staff() {
			if wait, ok := c.announces.Take(by.ID); !ok {
				return world.RateLimited(wait, "you have made too many announcements")
			}
		}
		return c.audit.Record(ctx, q, by, "proxy.announce", p.ID, map[string]any{"message": message, "key": key})
	})
	if err == nil && !repeated {
		c.Announce(by.ID, message, p.ID)
	}
	return err
}

// TellAll announces a message to every world that is awake, or to those of one profile.
func (c *Catalog) TellAll(ctx context.Context, by auth.Caller, profile, message string) (wire.Announced, error) {
	_, outage := c.health.UpSince()
	err := cmp.Or(world.CheckRequired("message", message, world.MaxMessage), outage, c.checkProfile(ctx, profile))
	if err != nil {
		return wire.Announced{}, err
	}
	ids, err := c.store.AwakeProxyIDs(ctx, profile)
	if err == nil {
		err = c.audit.Record(ctx, c.store.Queries, by, "announce", "",
			map[string]any{"message": message, "profile": profile})
	}
	if err == nil {
		c.Announce(by.ID, message, ids...)
	}
	return wire.Announced{Worlds: len(ids)}, err
}

// Announce sends a message to the linked games of some proxies.
func (c *Catalog) Announce(from, message string, proxyIDs ...string) {
	announce := wire.Announce{Header: wire.Header{Type: "announce"}, Message: message, From: from}
	frame, _ := json.Marshal(announce) // plain values cannot fail
	for ids := range slices.Chunk(proxyIDs, batchSize) {
		c.bus.Publish(bus.Hint{Kind: bus.Tell, Keys: ids, Message: frame})
	}
}

func announcedBefore(ctx context.Context, q *db.Queries, proxyID string, by auth.Caller, key string) (bool, error) {
	if key == "" {
		return false, nil
	}
	if err := postgres.Lock(ctx, q, "announce", proxyID); err != nil {
		return false, err
	}
	return q.AnnouncedLately(ctx, proxyID, by.ID, key)
}
