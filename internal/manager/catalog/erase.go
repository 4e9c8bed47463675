package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	rowsPerErasure = 500
	// stopTimeout is how long an erasure waits for the reconciler to finish with a world that has just ended.
	stopTimeout, stopPoll = 10 * time.Second, 100 * time.Millisecond
)

var errStopping = world.Refuse(wire.Conflict, "the world's games are still stopping; try again in a moment")

// Erase deletes an ended proxy with all that it has stored. If it is cut short, a repeat goes on.
func (c *Catalog) Erase(ctx context.Context, by auth.Caller, ref string) error {
	p, err := c.Owned(ctx, by, ref)
	if err != nil {
		return err
	}
	if p.EndedAt == nil {
		return world.Refuse(wire.Conflict, "the world %q has not ended; end it first", p.Name)
	}
	defer c.bus.Publish(bus.Hint{Kind: bus.Catalog}) // its code is free again
	deadline := time.Now().Add(stopTimeout)
	for gone := false; !gone && err == nil; {
		err = c.store.Tx(ctx, func(q *db.Queries) (err error) {
			gone, err = c.eraseSome(ctx, q, by, p.ID)
			return err
		})
		if errors.Is(err, errStopping) && time.Now().Before(deadline) {
			err = clock.Sleep(ctx, stopPoll)
		}
	}
	return err
}

func (c *Catalog) eraseSome(ctx context.Context, q *db.Queries, by auth.Caller, id string) (gone bool, _ error) {
	claimed, err := q.EndedProxiesClaim(ctx, nil, &id, 1)
	if err == nil && len(claimed) == 0 {
		err = errStopping
	}
	if err == nil {
		_, err = q.EndedProxyForget(ctx, id, rowsPerErasure)
	}
	if err != nil {
		return false, err
	}
	if _, err := q.ProxyGet(ctx, id); !postgres.Missing(err) {
		return false, err
	}
	return true, c.audit.Record(ctx, q, by, "proxy.erase", id, nil)
}
