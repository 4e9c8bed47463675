// Package collections shows what runs and what has run, and stops it on request.
package collections

import (
	"cmp"
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// containersTimeout bounds the wait for an archived collection's containers, which a dead host may never end.
const containersTimeout = 4 * time.Second

// Collections serves collections, instances and containers.
type Collections struct {
	store  *postgres.Store
	seats  *seats.Seats
	bus    *bus.Bus
	clock  *clock.Clock
	log    backend.Log
	agenda *backend.Agenda
	audit  backend.Audit
	// stopping is closed when the replica stops, which ends every wait.
	stopping <-chan struct{}
}

// New returns the collections of an installation.
func New(b *backend.Backend, stopping <-chan struct{}) *Collections {
	return &Collections{
		store: b.Store, seats: b.Seats, bus: b.Bus, clock: b.Clock, log: b.Log,
		agenda: b.Agenda, audit: b.Audit, stopping: stopping,
	}
}

// Archive begins to stop a collection, in whatever state, and waits up to wait for it to be archived.
func (c *Collections) Archive(
	ctx context.Context, by auth.Caller, id string, stop wire.Stop, wait time.Duration,
) (wire.Collection, error) {
	row, err := c.owned(ctx, by, id)
	if err != nil {
		return wire.Collection{}, err
	}
	if err := checkStop(stop); err != nil {
		return wire.Collection{}, err
	}
	if row.State != wire.Archived {
		if err := c.Stop(ctx, by, row, stop); err != nil {
			return wire.Collection{}, err
		}
		c.awaitArchive(ctx, row.ID, wait)
	}
	return c.Get(ctx, by, id)
}

// Stop closes a collection to joins and drains its instances. The loop does the rest.
func (c *Collections) Stop(ctx context.Context, by auth.Caller, row db.Collection, stop wire.Stop) error {
	stop.Reason = cmp.Or(stop.Reason, "archived by "+by.ID)
	// The reason is written before the change, so that it cannot overwrite that of the pass which follows.
	if row.State != wire.Stopping {
		reasons := map[string]plan.Reason{plan.Everywhere: {Reason: wire.ReasonStopping}}
		c.log.Report(c.seats.Explain(ctx, row.ProxyID, "", reasons), "explain a stop")
	}
	return c.drain(ctx, row.ProxyID, row.ID, stop, func(q *db.Queries) ([]string, error) {
		began, err := q.CollectionStop(ctx, stop.Reason, row.ID)
		if began == 1 {
			err = cmp.Or(q.CollectionStoppedBy(ctx, string(by.Role), row.ID), c.audit.Record(ctx, q, by,
				"collection.archive", row.ProxyID, map[string]any{"collection_id": row.ID, "reason": stop.Reason}))
		}
		if err != nil || began == 0 && stop.Drain == nil {
			return nil, err
		}
		return q.InstanceIDsLive(ctx, row.ID)
	})
}

// Drain asks one instance to save and finish. The loop replaces it if it is still wanted.
func (c *Collections) Drain(ctx context.Context, by auth.Caller, id string, stop wire.Stop) (wire.Instance, error) {
	i, err := c.Instance(ctx, id)
	if err := cmp.Or(err, checkStop(stop)); err != nil || i.EndedAt != nil {
		return i, err
	}
	stop.Reason = cmp.Or(stop.Reason, "drained by "+by.ID)
	err = c.drain(ctx, i.ProxyID, i.CollectionID, stop, func(q *db.Queries) ([]string, error) {
		return []string{i.ID}, c.audit.Record(ctx, q, by, "instance.drain", i.ProxyID,
			map[string]any{"instance_id": i.ID, "reason": stop.Reason})
	})
	if err != nil {
		return i, err
	}
	return c.Instance(ctx, id)
}

func checkStop(stop wire.Stop) error {
	if stop.Drain != nil && stop.Drain.Std() > world.MaxDrain {
		return world.Invalid("drain", "is past the limit of %s", world.MaxDrain)
	}
	return world.CheckText("reason", stop.Reason, world.MaxReason)
}

// drain drains the instances that choose names, in its transaction.
func (c *Collections) drain(
	ctx context.Context, proxyID, collectionID string, stop wire.Stop, choose func(*db.Queries) ([]string, error),
) error {
	var ids []string
	err := c.agenda.Change(ctx, proxyID, func(q *db.Queries) (err error) {
		if ids, err = choose(q); err != nil {
			return err
		}
		proxy, err := q.ProxyWithProfile(ctx, proxyID)
		if err != nil {
			return err
		}
		if _, err := q.InstancesLock(ctx, ids); err != nil {
			return err
		}
		now := c.clock.Now()
		until := now.Add(cmp.Or(stop.Drain, &proxy.Profile.Drain).Std())
		_, err = q.InstancesDrain(ctx, db.InstancesDrainParams{Ids: ids, Reason: stop.Reason, Now: now, Until: until})
		return err
	})
	if err != nil {
		return err
	}
	// If this fails, the next pass does it, and until then an admission refuses the tickets.
	c.log.Report(c.seats.Withdraw(ctx, proxyID, ids...), "withdraw instances", "proxy", proxyID)
	c.bus.Announce(proxyID, collectionID, ids...)
	return nil
}

func (c *Collections) awaitArchive(ctx context.Context, id string, wait time.Duration) {
	changed := make(chan struct{}, 1)
	defer c.bus.Wake(bus.Collection, id, changed)()
	deadline := time.After(wait)
	var containersDeadline <-chan time.Time
	for wait > 0 {
		if row, err := c.store.CollectionGet(ctx, id); err == nil && row.Collection.State == wire.Archived {
			if remain, _ := c.store.ContainersRemain(ctx, &id); !remain {
				return
			}
			if containersDeadline == nil {
				containersDeadline = time.After(containersTimeout)
			}
		}
		select {
		case <-changed:
			continue
		case <-time.After(time.Second):
			continue
		case <-deadline:
		case <-containersDeadline:
		case <-c.stopping:
		case <-ctx.Done():
		}
		return
	}
}
