package catalog

import (
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// InMaintenance is the refusal of a join during one.
func InMaintenance(message string) error { return world.Refuse(wire.InMaintenance, "%s", message) }

// Scope is what a maintenance covers: a proxy, a profile, or with neither the installation.
type Scope struct{ Proxy, Profile string }

// BeginMaintenance has players' joins refused with a message. Those who are playing stay.
func (c *Catalog) BeginMaintenance(ctx context.Context, by auth.Caller, s Scope, message string) error {
	if err := world.CheckRequired("message", message, world.MaxMessage); err != nil {
		return err
	}
	return c.changeMaintenance(ctx, s, func(q *db.Queries, proxyID string) error {
		err := q.MaintenancePut(ctx, db.MaintenancePutParams{
			Proxy: proxyID, Profile: s.Profile, Message: message, Since: c.clock.Now(),
		})
		if err != nil {
			return err
		}
		return c.audit.Record(ctx, q, by, "maintenance.begin", proxyID,
			map[string]any{"profile": s.Profile, "message": message})
	})
}

// EndMaintenance ends the one of just that scope, if there is one.
func (c *Catalog) EndMaintenance(ctx context.Context, by auth.Caller, s Scope) error {
	return c.changeMaintenance(ctx, s, func(q *db.Queries, proxyID string) error {
		if ended, err := q.MaintenanceDelete(ctx, proxyID, s.Profile); err != nil || ended == 0 {
			return err
		}
		return c.audit.Record(ctx, q, by, "maintenance.end", proxyID, map[string]any{"profile": s.Profile})
	})
}

func (c *Catalog) changeMaintenance(ctx context.Context, s Scope, change func(*db.Queries, string) error) error {
	if s.Proxy != "" && s.Profile != "" {
		return world.Invalid("profile", "cannot be given together with proxy; give one of them, or neither for all")
	}
	var p wire.Proxy
	err := c.checkProfile(ctx, s.Profile)
	if err == nil && s.Proxy != "" {
		p, err = c.Get(ctx, auth.Caller{}, s.Proxy)
	}
	if err == nil {
		err = c.store.Tx(ctx, func(q *db.Queries) error { return change(q, p.ID) })
	}
	if err == nil {
		c.bus.Publish(bus.Hint{Kind: bus.Maintenance})
	}
	return err
}

// Maintenances lists those under way, from the one after that of an earlier page.
func (c *Catalog) Maintenances(ctx context.Context, after *wire.Maintenance, limit int) ([]wire.Maintenance, error) {
	page := db.MaintenanceListParams{First: after == nil, Most: limit}
	if after != nil {
		page.AfterProxy, page.AfterProfile = after.ProxyID, after.Profile
	}
	rows, err := c.store.Reader.MaintenanceList(ctx, page)
	list := make([]wire.Maintenance, len(rows))
	for i, row := range rows {
		list[i] = wire.Maintenance{ProxyID: row.Proxy, Profile: row.Profile, Message: row.Message,
			Since: row.Since.UTC()}
	}
	return list, err
}
