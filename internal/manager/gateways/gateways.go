// Package gateways is the manager's side of the gateways: it tells them of the worlds, decides where each client
// goes, and records what they relay.
package gateways

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// forgetAfter is how long a gateway that has gone is kept, and a grant that has run out. An owner who bans a
	// player within that time still keeps their address out.
	forgetAfter = 24 * time.Hour
	forgetEvery = time.Minute
	// busiest is how many worlds' traffic is listed.
	busiest = 100
)

// Gateways serves the gateways that are linked to this replica.
type Gateways struct {
	store     *postgres.Store
	seats     *seats.Seats
	bus       *bus.Bus
	clock     *clock.Clock
	log       backend.Log
	metrics   *metrics.Metrics
	agenda    *backend.Agenda
	health    *backend.Health
	delays    *backend.Delays
	occupancy *backend.Occupancy
	catalog   *catalog.Catalog
	joiner    *join.Joiner
	// site is nil if the installation has no gateway.
	site *config.Gateway
	// timeout is how long a gateway may be silent before its connections no longer count.
	timeout time.Duration
}

// New returns the service, which has no gateways yet.
func New(b *backend.Backend, c *catalog.Catalog, joiner *join.Joiner, conf config.Config) *Gateways {
	for _, reason := range protocol.DropReasons {
		b.Metrics.GatewayDrops.WithLabelValues(reason)
	}
	return &Gateways{
		store: b.Store, seats: b.Seats, bus: b.Bus, clock: b.Clock, log: b.Log, metrics: b.Metrics,
		agenda: b.Agenda, health: b.Health, delays: b.Delays, occupancy: b.Occupancy,
		catalog: c, joiner: joiner, site: conf.Gateway, timeout: max(conf.LinkTimeout.Std(), 5*protocol.Period),
	}
}

// Kick closes a player's connections to a world. They need another join to come back as that player.
func (g *Gateways) Kick(ctx context.Context, proxyID, player string) error {
	ctx = context.WithoutCancel(ctx)
	var gatewayIDs []string
	err := g.change(ctx, func(q *db.Queries) (counted []string, _ error) {
		if err := q.GrantsVoid(ctx, proxyID, player); err != nil {
			return nil, err
		}
		cut, err := q.ConnectionsCut(ctx, proxyID, player)
		for _, c := range cut {
			gatewayIDs = append(gatewayIDs, c.GatewayID)
			if c.Counted {
				counted = append(counted, c.InstanceID)
			}
		}
		return counted, err
	})
	g.bus.Notify(bus.Gateway, gatewayIDs...)
	return err
}

// change runs work in a transaction, and counts the connections of the instances that it returns.
func (g *Gateways) change(ctx context.Context, work func(*db.Queries) (instanceIDs []string, _ error)) error {
	var changed []db.InstancesCountConnectionsRow
	err := g.store.Tx(ctx, func(q *db.Queries) error {
		changed = nil
		ids, err := work(q)
		if err == nil && len(ids) > 0 {
			ids, err = q.InstancesLock(ctx, ids)
		}
		if err == nil && len(ids) > 0 {
			changed, err = q.InstancesCountConnections(ctx, ids)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, i := range changed {
		g.bus.Notify(bus.Instance, i.ID) // its link brings the seats into line
		g.occupancy.Refresh(i.ProxyID)
		g.agenda.EnqueueAsync(i.ProxyID)
	}
	return nil
}

// Run gives up on silent gateways, and forgets what is old, until ctx ends.
func (g *Gateways) Run(ctx context.Context) {
	if g.site == nil {
		return
	}
	for forgetAt := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(protocol.Period):
		}
		work, now := context.WithoutCancel(ctx), g.clock.Now()
		g.log.Report(g.failSilent(work, now), "look for silent gateways")
		if now.After(forgetAt) {
			forgetAt = now.Add(forgetEvery)
			g.log.Report(g.store.GatewaysForget(work, now.Add(-forgetAfter)), "forget old gateways")
			g.log.Report(g.store.GrantsForget(work, now.Add(-forgetAfter)), "forget old grants")
		}
	}
}

// failSilent holds no outage or delay of the manager's against a gateway. The connections of one that fails are kept,
// and count again if it comes back.
func (g *Gateways) failSilent(ctx context.Context, now time.Time) error {
	cutoff := now.Add(-g.timeout)
	if since, err := g.health.UpSince(); err != nil || since.After(cutoff) {
		return err
	}
	return g.change(ctx, func(q *db.Queries) ([]string, error) {
		unheard, err := q.GatewaysUnheard(ctx, cutoff)
		var ids []string
		for _, run := range unheard {
			if g.delays.Last(run.ID).Before(cutoff) {
				g.log.Warn("a gateway is silent, so its connections no longer count", "gateway", run.Name)
				ids = append(ids, run.ID)
			}
		}
		if len(ids) == 0 {
			return nil, err
		}
		if err := q.GatewaysFail(ctx, ids); err != nil {
			return nil, err
		}
		return q.ConnectionsCountedIn(ctx, ids)
	})
}

// List returns the gateways that run or have lately failed, and the worlds that have sent the most.
func (g *Gateways) List(ctx context.Context) (wire.Gateways, error) {
	list := wire.Gateways{Items: []wire.Gateway{}}
	if g.site != nil {
		list.Host = g.site.Host
	}
	rows, err := g.store.Reader.GatewayList(ctx)
	if err != nil {
		return list, err
	}
	for _, row := range rows {
		r := row.Gateway
		list.Items = append(list.Items, wire.Gateway{
			Name: r.Name, Address: r.Address, Version: r.Version, State: r.State, Fault: r.Fault,
			Listening: r.Listening, Connections: row.Connections, StartedAt: r.StartedAt.UTC(), SeenAt: r.SeenAt.UTC(),
		})
	}
	ids, err := g.store.Reader.TrafficMost(ctx, busiest)
	if err == nil {
		list.Busiest, err = g.Traffic(ctx, ids...)
	}
	return list, err
}

// Traffic returns what the gateways have relayed for proxies, the most first.
func (g *Gateways) Traffic(ctx context.Context, proxyIDs ...string) ([]wire.Traffic, error) {
	rows, err := g.store.Reader.TrafficOf(ctx, proxyIDs)
	traffic := make([]wire.Traffic, len(rows))
	for n, r := range rows {
		traffic[n] = wire.Traffic{
			ProxyID: r.ID, Code: r.Code, Name: r.Name,
			Open: r.Open, Connections: r.Connections, BytesIn: r.BytesIn, BytesOut: r.BytesOut,
		}
	}
	return traffic, err
}
