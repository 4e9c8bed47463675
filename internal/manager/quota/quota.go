// Package quota bounds what one player and one address take across worlds and replicas.
//
// The counts are ledgers in Redis, whose charges end by themselves. A ledger that is lost starts again from nothing,
// and one that is unreachable refuses nobody.
package quota

import (
	"context"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
)

const (
	day = 24 * time.Hour
	// maxLife keeps worlds that idle for hours from using up an honest player's quota.
	maxLife = 15 * time.Minute
)

// Quotas charges callers for what they take.
type Quotas struct {
	store  *postgres.Store
	audit  backend.Audit
	seats  *seats.Seats
	clock  *clock.Clock
	log    backend.Log
	limits config.Limits
	recent recentJoins
}

// New returns the quotas of one replica.
func New(b *backend.Backend, limits config.Limits) *Quotas {
	return &Quotas{store: b.Store, audit: b.Audit, seats: b.Seats, clock: b.Clock, log: b.Log, limits: limits}
}

// Payer is who is charged. Address comes from auth.AddressKey.
type Payer struct {
	auth.Caller
	Address string
}

// account is a player's or an address's share of one quota.
type account struct {
	quota, kind, name string
	most              int
}

// accounts lists who pays. Staff do not, since they act for any number of players.
func (q *Quotas) accounts(by Payer, quota string, perPlayer, perAddress int) (list [2]account, count int) {
	list = [2]account{{quota, "player", by.ID, perPlayer}, {quota, "address", by.Address, perAddress}}
	switch {
	case by.Staff():
		return list, 0
	case q.limits.Exempts(by.Address):
		return list, 1
	}
	return list, 2
}

// Charge is what a call has been charged. The zero value is nothing.
type Charge struct {
	receipts []seats.Receipt
	noted    [2]joinKeys
}

// Wake charges for a place in the queue of a zone, which may start a game. claim is used only for a dungeon.
func (q *Quotas) Wake(
	ctx context.Context, by Payer, proxyID string, profile world.Profile, zone, claim string,
) (Charge, error) {
	item := proxyID + "/" + zone
	if z, _ := profile.Zone(zone); z.Kind == world.Dungeon {
		item += "/" + claim
	}
	accounts, count := q.accounts(by, "woken", q.limits.WakesPerPlayer, q.limits.WakesPerAddress)
	return q.chargeAll(ctx, accounts[:count], item, awakeFor(profile))
}

// Create charges for a new proxy. Ending it gives nothing back, since its rows stay.
func (q *Quotas) Create(ctx context.Context, by Payer, proxyID string) (Charge, error) {
	// A player may always make as many as they may own.
	perPlayer := max(q.limits.CreatesPerDay, q.limits.ProxiesPerPlayer)
	accounts, count := q.accounts(by, "created", perPlayer, q.limits.AddressCreatesPerDay)
	return q.chargeAll(ctx, accounts[:count], proxyID, day)
}

// Hold charges for a seat or a place in a proxy, which keeps it awake. Every join comes here, so Redis is
// asked, and profile called, only for an account that recent has seen in unusually many proxies.
func (q *Quotas) Hold(
	ctx context.Context, by Payer, proxyID string, profile func() (world.Profile, error),
) (Charge, error) {
	c, now := Charge{}, q.clock.Now()
	accounts, count := q.accounts(by, "joined", q.limits.WorldsPerPlayer, q.limits.WorldsPerAddress)
	for i, a := range accounts[:count] {
		var proxies int
		if c.noted[i], proxies = q.recent.count(a, proxyID, now); proxies <= a.most/4 {
			continue
		}
		p, err := profile()
		if err == nil {
			err = q.charge(ctx, &c, a, proxyID, awakeFor(p))
		}
		if err != nil {
			q.Refund(ctx, c)
			return Charge{}, err
		}
	}
	q.recent.accept(c.noted, now)
	return c, nil
}

// Refund takes back the charge for something that did not happen.
func (q *Quotas) Refund(ctx context.Context, c Charge) {
	q.recent.forget(c.noted)
	for _, receipt := range c.receipts {
		q.log.Report(q.seats.Refund(context.WithoutCancel(ctx), receipt), "refund a quota")
	}
}

// awakeFor is how long one join that is never used keeps a world awake, and so how long it is charged.
func awakeFor(p world.Profile) time.Duration { return min(p.SeatHold.Std()+p.Idle.Std(), maxLife) }

func (q *Quotas) chargeAll(
	ctx context.Context, accounts []account, item string, life time.Duration,
) (c Charge, _ error) {
	for _, a := range accounts {
		if err := q.charge(ctx, &c, a, item, life); err != nil {
			q.Refund(ctx, c)
			return Charge{}, err
		}
	}
	return c, nil
}

func (q *Quotas) charge(ctx context.Context, c *Charge, a account, item string, life time.Duration) error {
	// A caller who hangs up must not pass for a Redis that is unreachable, which would make the call free.
	receipt, wait, err := q.seats.Charge(context.WithoutCancel(ctx), a.quota+":"+a.kind+":"+a.name, item, life, a.most)
	q.log.Report(err, "charge a quota")
	if wait > 0 {
		return world.RateLimited(wait, fmt.Sprintf("this %s has %s too many worlds lately (the limit is %d)",
			a.kind, a.quota, a.most))
	}
	c.receipts = append(c.receipts, receipt)
	return nil
}
