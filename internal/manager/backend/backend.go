// Package backend opens both stores, and has the small services that the manager's others are built on.
package backend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/objects"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
)

// Backend is one replica's connections. Each service takes from it the parts that it uses.
type Backend struct {
	Store *postgres.Store
	Seats *seats.Seats
	Bus   *bus.Bus
	// Topics carries games' messages, on a channel of its own so that they crowd out no hint.
	Topics       *bus.Bus
	Clock        *clock.Clock
	Log          Log
	Metrics      *metrics.Metrics
	Installation db.Installation
	Agenda       *Agenda
	Audit        Audit
	Health       *Health
	Delays       *Delays
	Occupancy    *Occupancy
	Objects      objects.Stores

	redis redis.Client
}

// Open connects to both stores, and migrates PostgreSQL.
func Open(
	ctx context.Context, databaseURL, redisURL string, clk *clock.Clock, log *slog.Logger,
) (_ *Backend, err error) {
	b := &Backend{Clock: clk, Metrics: metrics.New(), Audit: Audit{clk}}
	b.Log = Log{log, b.Metrics}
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
	b.Seats = seats.New(b.redis, b.Installation.ID, clk, func(proxyID string) { b.Agenda.EnqueueAsync(proxyID) })
	b.Bus = bus.New(b.redis, b.Seats.Channel())
	b.Topics = bus.New(b.redis, b.Seats.Channel()+":topics")
	b.Agenda = newAgenda(b.Store, b.Bus)
	b.Delays = newDelays(b.Bus, clk)
	b.Occupancy = newOccupancy(b.Store, b.Bus, b.Log)
	b.Health = &Health{store: b.Store, seats: b.Seats, bus: b.Bus, clock: clk, log: log}
	b.Metrics.Collect(b.Health.measure)
	if err := b.Seats.Probe(ctx); err != nil {
		return nil, fmt.Errorf("cannot reach Redis: %w", errors.Unwrap(err))
	}
	return b, b.Health.probe(ctx)
}

func (b *Backend) logMaster(address string, err error) {
	if err != nil {
		b.Log.Warn("a master of the Redis Cluster is unreachable, and its worlds take no joins",
			"address", address, "error", err)
	} else {
		b.Log.Info("a master of the Redis Cluster is back, or has been replaced", "address", address)
	}
}

// Run probes the stores and carries hints until ctx ends.
func (b *Backend) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { b.Bus.Run(ctx) })
	wg.Go(func() { b.Topics.Run(ctx) })
	b.Health.run(ctx)
	wg.Wait()
}

// Close ends the connections.
func (b *Backend) Close() {
	if b.Store != nil {
		b.Store.Close()
	}
	b.Objects.Close()
	_ = b.redis.Close()
}
