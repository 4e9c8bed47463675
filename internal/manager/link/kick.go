package link

import (
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Kick takes away a player's place in the queue, held seat and visit. Their game gets a moment to save them first.
func (h *Hub) Kick(ctx context.Context, proxyID, player, reason string) error {
	ctx = context.WithoutCancel(ctx) // a caller who hangs up must not cut the last save short
	if err := h.seats.Cancel(ctx, proxyID, player); err != nil {
		return err
	}
	// The lock waits out an admission that is under way.
	var visit db.KickFindVisitRow
	err := h.withPlayerLock(ctx, proxyID, player, func(q *db.Queries) (err error) {
		visit, err = q.KickFindVisit(ctx, proxyID, player)
		return err
	})
	if postgres.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}

	h.Evict(ctx, visit.InstanceID, wire.Presence{Player: player, Visit: visit.Number}, reason)
	var closed int64
	err = h.withPlayerLock(ctx, proxyID, player, func(q *db.Queries) (err error) {
		closed, err = q.KickCloseVisit(ctx, db.KickCloseVisitParams{
			ProxyID: proxyID, Player: player, Number: visit.Number, Now: h.clock.Now(),
		})
		return err
	})
	if err != nil {
		return err
	}
	if closed > 0 {
		h.bus.Notify(bus.Instance, visit.InstanceID)
		h.occupancy.Refresh(proxyID)
	}
	// A travel, or a drop that crossed the eviction, may have held a seat since.
	return h.seats.Cancel(ctx, proxyID, player)
}

// withPlayerLock runs work in a transaction, between a player's admissions and saves in a proxy.
func (h *Hub) withPlayerLock(ctx context.Context, proxyID, player string, work func(*db.Queries) error) error {
	return h.store.Tx(ctx, func(q *db.Queries) error {
		if err := postgres.LockSave(ctx, q, proxyID, wire.ScopePlayer, player); err != nil {
			return err
		}
		return work(q)
	})
}
