package catalog

import (
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Adopt checks a proxy that comes from another installation, and returns the row to create for it.
func (c *Catalog) Adopt(ctx context.Context, n wire.NewProxy) (db.Proxy, error) {
	if err := world.CheckProxy(n); err != nil {
		return db.Proxy{}, err
	}
	profile, err := c.store.ProfileGet(ctx, n.Profile)
	if postgres.Missing(err) {
		err = world.Invalid("profile", "%q does not exist here; "+
			"apply a worlds.yaml that has it, or name another with --profile (?profile=)", n.Profile)
	}
	if err != nil {
		return db.Proxy{}, err
	}
	return c.newRow(n, profile), c.check(n, profile)
}
