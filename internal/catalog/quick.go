package catalog

import (
	"context"
	"strings"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/bus"
	"github.com/worldtree/worldtree/internal/store"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// CreateQuick makes a public, ownerless proxy for quick play. Those of one profile and mode take turns on all
// replicas, and needed is asked once it is this one's turn. It returns the proxy's id, or "" if none was needed.
func (c *Catalog) CreateQuick(ctx context.Context, r Creation, profile world.Profile, needed func(*db.Queries) (bool, error)) (id string, err error) {
	row := c.newRow(wire.NewProxy{Profile: profile.Name, Mode: r.Mode, Region: r.Region}, profile)
	row.Name = "Quick play " + strings.ToUpper(row.Code[:4])
	err = c.Store.Tx(ctx, func(q *db.Queries) error {
		id = ""
		if err := store.Lock(ctx, q, "quickplay", row.Profile+"\n"+row.Mode); err != nil {
			return err
		}
		if yes, err := needed(q); err != nil || !yes {
			return err
		}
		// Only a crowd fills the worlds of the profile's own mode, but one player can name any number of others.
		if !r.By.Staff() && row.Mode != profile.Mode {
			if wait, ok := c.creates.Take(r.Address); !ok {
				return world.RateLimited(wait, "too many worlds were created from this address")
			}
		}
		id = row.ID
		return c.insert(ctx, q, r.By, row)
	})
	if err != nil || id == "" {
		return "", err
	}
	c.Bus.Say(bus.Proxy, id)
	return id, nil
}
