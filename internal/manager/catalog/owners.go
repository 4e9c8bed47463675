package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxCoOwners = 20

// Owns reports whether a player is a proxy's owner or one of its co-owners.
func Owns(player, owner string, coOwners []string) bool {
	return player == owner || slices.Contains(coOwners, player)
}

// CheckOwner lets through a proxy's owners, a service, which acts for any owner, and an admin.
func CheckOwner(by auth.Caller, owner string, coOwners []string) error {
	if by.Role == auth.Admin || by.Role == auth.Service && owner != "" ||
		by.Role == auth.Player && Owns(by.ID, owner, coOwners) {
		return nil
	}
	return world.Refuse(wire.Forbidden, "only the world's owner or an admin may do this")
}

// Insider reports whether the caller is staff or an owner, who see a proxy's data and need no password for it.
func Insider(by auth.Caller, owner string, coOwners []string) bool {
	return by.Staff() || by.Role == auth.Player && Owns(by.ID, owner, coOwners)
}

// Owned is Managed for what a co-owner may not do.
func (c *Catalog) Owned(ctx context.Context, by auth.Caller, ref string) (db.Proxy, error) {
	p, err := c.Managed(ctx, by, ref)
	if err == nil && !by.Staff() && by.ID != p.Owner {
		err = world.Refuse(wire.Forbidden, "a co-owner cannot do this; ask the world's owner")
	}
	return p, err
}

// AddCoOwner lets a player run a proxy beside its owner.
func (c *Catalog) AddCoOwner(ctx context.Context, r Ruling) error {
	p, err := c.Owned(ctx, r.By, r.Proxy)
	if err := cmp.Or(err, world.CheckRequired("player", r.Player, world.MaxKey)); err != nil {
		return err
	}
	return c.Revise(ctx, p.ID, func(q *db.Queries, p db.Proxy) (db.Proxy, error) {
		switch {
		case p.EndedAt != nil:
			return p, Ended(p.Name)
		case Owns(r.Player, p.Owner, p.CoOwners):
			return p, nil
		case len(p.CoOwners) >= maxCoOwners:
			return p, world.Refuse(wire.Conflict, "a world has at most %d co-owners; remove one first", maxCoOwners)
		}
		if err := c.AuditRuling(ctx, q, "co_owner.add", p.ID, r); err != nil {
			return p, err
		}
		return q.CoOwnersPut(ctx, append(p.CoOwners, r.Player), p.ID)
	})
}

// RemoveCoOwner is for the owner, and for that co-owner.
func (c *Catalog) RemoveCoOwner(ctx context.Context, r Ruling) error {
	find := c.Owned
	if r.By.ID == r.Player {
		find = c.Managed
	}
	p, err := find(ctx, r.By, r.Proxy)
	if err != nil {
		return err
	}
	return c.Revise(ctx, p.ID, func(q *db.Queries, p db.Proxy) (db.Proxy, error) {
		at := slices.Index(p.CoOwners, r.Player)
		if at < 0 {
			return p, nil
		}
		if err := c.AuditRuling(ctx, q, "co_owner.remove", p.ID, r); err != nil {
			return p, err
		}
		return q.CoOwnersPut(ctx, slices.Delete(p.CoOwners, at, at+1), p.ID)
	})
}
