// Package backend is what every job works with: both stores, the bus, the clock, the log and the metrics.
package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Backend is one replica's connections.
type Backend struct {
	Store        *postgres.Store
	Seats        *seats.Seats
	Bus          *bus.Bus
	Clock        *clock.Clock
	Log          *slog.Logger
	Metrics      *metrics.Metrics
	Installation db.Installation

	redis  redis.Client
	nudges batch.Set
	counts batch.Set
	health health
	delays delays
}

// Open connects to both stores, and migrates PostgreSQL.
func Open(ctx context.Context, databaseURL, redisURL string, clk *clock.Clock, log *slog.Logger) (_ *Backend, err error) {
	b := &Backend{Clock: clk, Log: log, Metrics: metrics.New()}
	b.Metrics.Collect(b.measure)
	if b.redis, err = redis.ConnectWatching(redisURL, b.logMaster); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	if _, err := postgres.Migrate(ctx, databaseURL); err != nil {
		return nil, err
	}
	if b.Store, err = postgres.Open(ctx, databaseURL, clk); err != nil {
		return nil, err
	}
	if b.Installation, err = b.Store.InstallationGet(ctx); err != nil {
		return nil, err
	}
	b.nudges = batch.Set{Flush: b.nudge, Pause: 100 * time.Millisecond}
	b.counts = batch.Set{Flush: b.recount, Pause: 400 * time.Millisecond}
	b.Seats = seats.New(b.redis, b.Installation.ID, clk, b.Nudge)
	b.Bus = bus.New(b.redis, b.Seats.Channel())
	b.followDelays()
	if err := b.Seats.Probe(ctx); err != nil {
		return nil, fmt.Errorf("cannot reach Redis: %w", errors.Unwrap(err))
	}
	return b, b.probe(ctx)
}

func (b *Backend) logMaster(address string, err error) {
	if err != nil {
		b.Log.Warn("a master of the Redis Cluster is away, and its worlds take no joins", "address", address, "error", err)
	} else {
		b.Log.Info("a master of the Redis Cluster is back, or has been replaced", "address", address)
	}
}

// Close ends the connections.
func (b *Backend) Close() {
	if b.Store != nil {
		b.Store.Close()
	}
	_ = b.redis.Close()
}

// Change runs work on one proxy's rows in a transaction, and has the loop look at the proxy.
func (b *Backend) Change(ctx context.Context, proxyID string, work func(*db.Queries) error) error {
	err := b.Store.Change(ctx, proxyID, work)
	if err == nil {
		b.Bus.Local(bus.Hint{Kind: bus.Due})
	}
	return err
}

// Mark has the loop look at a proxy, even if this replica dies.
func (b *Backend) Mark(ctx context.Context, proxyID string) error {
	err := b.Store.Mark(ctx, proxyID)
	if err == nil {
		b.Bus.Local(bus.Hint{Kind: bus.Due})
	}
	return err
}

// Nudge is Mark in the background, for what the periodic pass would find anyway.
func (b *Backend) Nudge(proxyID string) { b.nudges.Add(proxyID) }

func (b *Backend) nudge(proxyIDs []string) {
	if b.Store.Mark(context.Background(), proxyIDs...) == nil {
		b.Bus.Local(bus.Hint{Kind: bus.Due})
	}
}

// Recount brings a proxy's player count in the browser up to date, in the background.
func (b *Backend) Recount(proxyID string) { b.counts.Add(proxyID) }

func (b *Backend) recount(proxyIDs []string) {
	ctx := context.Background()
	for len(proxyIDs) > 0 {
		some := proxyIDs[:min(len(proxyIDs), 200)]
		proxyIDs = proxyIDs[len(some):]
		var changed []string
		err := b.Store.Tx(ctx, func(q *db.Queries) (err error) {
			// Replicas take turns, so that an older count never overwrites a newer one.
			if err = postgres.Lock(ctx, q, "count", some...); err == nil {
				changed, err = q.OccupancyRefresh(ctx, some)
			}
			return err
		})
		b.Report(err, "count players")
		b.Bus.Say(bus.Proxy, changed...)
	}
}

// Announce tells every replica that a collection, and perhaps some of its instances, changed state.
func (b *Backend) Announce(proxyID, collectionID string, instanceIDs ...string) {
	b.Bus.Say(bus.Instance, instanceIDs...)
	b.Bus.Say(bus.Collection, collectionID)
	b.Bus.Say(bus.Proxy, proxyID)
}

// Audit records an action in the transaction that makes it. proxyID may be empty.
func (b *Backend) Audit(ctx context.Context, q *db.Queries, by auth.Caller, action, proxyID string, detail map[string]any) error {
	note(ctx, action, proxyID, detail)
	entry := db.AuditAddParams{At: b.Clock.Now(), Actor: by.ID, Role: string(by.Role), Action: action, Detail: []byte("{}")}
	if proxyID != "" {
		entry.ProxyID = &proxyID
	}
	if detail != nil {
		var err error
		if entry.Detail, err = json.Marshal(detail); err != nil {
			return err
		}
	}
	return q.AuditAdd(ctx, entry)
}

// ReportUnsaved counts and logs an instance that has ended without its last save, if reason says that it has.
func (b *Backend) ReportUnsaved(reason string, ids ...any) {
	if reason != "" {
		b.Metrics.InstancesUnsaved.Inc()
		b.Log.Warn("instance ended unsaved", append(ids, "saved", false, "reason", reason)...)
	}
}

// Report logs the failure of work that nobody waits for. An outage is logged once, by the probe.
func (b *Backend) Report(err error, doing string, attrs ...any) {
	switch world.CodeOf(err) {
	case "":
	case wire.Unavailable:
		b.Log.Debug("could not "+doing, append(attrs, "error", err)...)
	default:
		b.Metrics.Errors.Inc()
		b.Log.Error("could not "+doing, append(attrs, "error", err)...)
	}
}
