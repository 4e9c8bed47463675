package quota

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// wakeLife is how long a world that may wake counts as awake before it has a collection.
const wakeLife = 30 * time.Second

// ownLimits returns those that were set for a player. 0 is as configured.
func ownLimits(ctx context.Context, in *db.Queries, player string) (wire.Quota, error) {
	own, err := in.QuotaGet(ctx, player)
	if postgres.Missing(err) {
		err = nil
	}
	return wire.Quota{Worlds: own.Worlds, AwakeWorlds: own.AwakeWorlds, StoredBytes: own.StoredBytes}, err
}

// limitsOf returns what a player's worlds may take. 0 is no limit.
func (q *Quotas) limitsOf(ctx context.Context, in *db.Queries, player string) (wire.Quota, error) {
	own, err := ownLimits(ctx, in, player)
	return q.orConfigured(own), err
}

func (q *Quotas) orConfigured(own wire.Quota) wire.Quota {
	return wire.Quota{
		Worlds:      cmp.Or(own.Worlds, q.limits.ProxiesPerPlayer),
		AwakeWorlds: cmp.Or(own.AwakeWorlds, q.limits.AwakePerOwner),
		StoredBytes: cmp.Or(own.StoredBytes, int64(q.limits.StoredPerOwner)),
	}
}

// Of returns a player's quota as an owner, and how much of it is used.
func (q *Quotas) Of(ctx context.Context, player string) (use wire.QuotaUse, err error) {
	if err := world.CheckRequired("player", player, world.MaxKey); err != nil {
		return use, err
	}
	in := q.store.Reader
	awake, awakeErr := in.OwnerAwake(ctx, player, q.clock.Now().Add(-wakeLife))
	worlds, worldsErr := in.ProxyCountOwned(ctx, player)
	stored, storedErr := in.OwnerStored(ctx, player)
	use.Used = wire.Quota{Worlds: worlds, AwakeWorlds: len(awake), StoredBytes: stored}
	use.Own, err = ownLimits(ctx, in, player)
	use.Limit = q.orConfigured(use.Own)
	return use, cmp.Or(err, awakeErr, worldsErr, storedErr)
}

// Set gives a player limits of their own. Those that it leaves at 0 are as configured.
func (q *Quotas) Set(ctx context.Context, by auth.Caller, player string, limits wire.Quota) error {
	if err := world.CheckRequired("player", player, world.MaxKey); err != nil {
		return err
	}
	return q.store.Tx(ctx, func(in *db.Queries) error {
		err := in.QuotaPut(ctx, db.QuotaPutParams{
			Player: player, Worlds: limits.Worlds, AwakeWorlds: limits.AwakeWorlds, StoredBytes: limits.StoredBytes,
		})
		if err != nil {
			return err
		}
		return q.audit.Record(ctx, in, by, "player.quota", "", map[string]any{"player": player, "quota": limits})
	})
}

// CheckCreate refuses a player who may own no further world. The caller holds a lock for that player.
func (q *Quotas) CheckCreate(ctx context.Context, in *db.Queries, player string) error {
	limits, err := q.limitsOf(ctx, in, player)
	if err != nil {
		return err
	}
	owned, err := in.ProxyCountOwned(ctx, player)
	if err == nil && owned >= limits.Worlds {
		return world.Refuse(wire.Forbidden, "you own %d worlds, which is the quota; end one first", owned)
	}
	return cmp.Or(err, checkStored(ctx, in, player, limits))
}

// CheckStored refuses to store more for an owner whose worlds have all that they may.
// A running game's saves are never refused, so the quota is passed before it binds.
func (q *Quotas) CheckStored(ctx context.Context, owner string) error {
	limits, err := q.limitsOf(ctx, q.store.Queries, owner)
	return cmp.Or(err, checkStored(ctx, q.store.Queries, owner, limits))
}

func checkStored(ctx context.Context, in *db.Queries, owner string, limits wire.Quota) error {
	if limits.StoredBytes == 0 {
		return nil
	}
	stored, err := in.OwnerStored(ctx, owner)
	if err == nil && stored >= limits.StoredBytes {
		return world.Refuse(wire.QuotaExceeded, "the owner's worlds store %.1f MB, and may store %.1f MB; "+
			"they can end a world, delete a kept snapshot, or ask for more",
			float64(stored)/1e6, float64(limits.StoredBytes)/1e6)
	}
	return err
}

// CheckWake refuses to wake a world whose owner is at a quota. If it passes, the world counts as awake.
func (q *Quotas) CheckWake(ctx context.Context, owner, proxyID string) error {
	if owner == "" {
		return nil
	}
	limits, err := q.limitsOf(ctx, q.store.Queries, owner)
	if err != nil || limits.AwakeWorlds == 0 && limits.StoredBytes == 0 {
		return err
	}
	return q.store.Tx(ctx, func(in *db.Queries) error {
		if err := postgres.Lock(ctx, in, "wake", owner); err != nil {
			return err
		}
		now := q.clock.Now()
		awake, err := in.OwnerAwake(ctx, owner, now.Add(-wakeLife))
		if err != nil || slices.Contains(awake, proxyID) {
			return err
		}
		if limits.AwakeWorlds > 0 && len(awake) >= limits.AwakeWorlds {
			return world.Refuse(wire.QuotaExceeded, "this world's owner may have %d awake at once, and has; "+
				"it can wake when another sleeps", limits.AwakeWorlds)
		}
		if err := checkStored(ctx, in, owner, limits); err != nil {
			return err
		}
		return in.WakePut(ctx, proxyID, now)
	})
}
