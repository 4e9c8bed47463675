package catalog

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxMessage         = 1000
	announcesPerMinute = 10
)

// Visitors lists those in a proxy whose id follows after.
func (c *Catalog) Visitors(ctx context.Context, proxyID, after string, limit int) ([]wire.Visitor, error) {
	rows, err := c.store.Reader.PlayersOn(ctx, proxyID, after, limit)
	visitors := make([]wire.Visitor, len(rows))
	for i, row := range rows {
		visitors[i] = wire.Visitor{
			Player: row.Player, Character: row.Persona, Channel: world.Channel(row.Zone, row.Shard),
			InstanceID: row.InstanceID, Visit: row.Number, Since: row.OpenedAt.UTC(),
		}
	}
	return visitors, err
}

// Tell announces a message to every linked instance of a proxy. A repeat with the same key sends nothing.
func (c *Catalog) Tell(ctx context.Context, by auth.Caller, ref, message, key string) error {
	p, err := c.Get(ctx, by, ref)
	if err != nil {
		return err
	}
	_, outage := c.health.UpSince() // without Redis, only this replica's games would hear it
	if err := cmp.Or(CheckOwner(by, p.Owner), world.CheckRequired("message", message, maxMessage),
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
		announce := wire.Announce{Header: wire.Header{Type: "announce"}, Message: message, From: by.ID}
		frame, _ := json.Marshal(announce) // plain values cannot fail
		c.bus.Publish(bus.Hint{Kind: bus.Tell, Keys: []string{p.ID}, Message: frame})
	}
	return err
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
