package catalog

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// CreateQuick makes a public, ownerless proxy for quick play. It takes a lock for the profile and mode, across all
// replicas, and then asks needed. It returns the proxy's id, or "" if none was needed.
func (c *Catalog) CreateQuick(
	ctx context.Context, r Creation, profile world.Profile, needed func(*db.Queries) (bool, error),
) (id string, err error) {
	row := c.newRow(wire.NewProxy{Profile: profile.Name, Mode: r.Mode, Region: r.Region}, profile)
	row.Name = "Quick play " + strings.ToUpper(row.Code[:4])
	var wake, creation quota.Charge
	err = c.store.Tx(ctx, func(q *db.Queries) (err error) {
		id = ""
		if err := postgres.Lock(ctx, q, "quickplay", row.Profile+"\n"+row.Mode); err != nil {
			return err
		}
		if yes, err := needed(q); err != nil || !yes {
			return err
		}
		// The join that follows shares this charge. Charging now avoids creating a world that the player may not wake.
		if wake, err = c.quotas.Wake(ctx, r.payer(), row.ID, profile, profile.FirstArea().Name, ""); err != nil {
			return err
		}
		// It takes a crowd to fill the worlds of the profile's own mode, but one player could create a world for each
		// mode that they make up, so those count as their creations.
		if !r.By.Staff() && row.Mode != profile.Mode {
			if wait, ok := c.creates.Take(r.Address); !ok {
				return world.RateLimited(wait, "too many worlds were created from this address")
			}
			if creation, err = c.quotas.Create(ctx, r.payer(), row.ID); err != nil {
				return err
			}
		}
		id = row.ID
		if err := c.insert(ctx, q, r, row); err != nil {
			return err
		}
		return q.QuickProxyAdd(ctx, id)
	})
	if notCommitted(ctx, err) {
		c.quotas.Refund(ctx, wake)
		c.quotas.Refund(ctx, creation)
	}
	if err != nil || id == "" {
		return "", err
	}
	c.bus.Notify(bus.Proxy, id)
	return id, nil
}

var errInUse = errors.New("the proxy is in use")

// EndUnused ends a proxy that quick play made, unless it has been awake since a time or has been given an owner.
func (c *Catalog) EndUnused(ctx context.Context, id string, since time.Time) error {
	err := c.Revise(ctx, id, func(q *db.Queries, p db.Proxy) (db.Proxy, error) {
		if taken, err := q.QuickProxyTakeUnused(ctx, id, since); err != nil || taken == 0 {
			return p, cmp.Or(err, errInUse)
		}
		by := auth.Caller{ID: "retention", Role: auth.Admin}
		if err := c.audit.Record(ctx, q, by, "proxy.end", id, nil); err != nil {
			return p, err
		}
		return q.ProxyEnd(ctx, c.clock.Now(), id)
	})
	if errors.Is(err, errInUse) {
		return nil
	}
	return err
}
