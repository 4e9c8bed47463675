package backend

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
)

const (
	probeEvery   = 500 * time.Millisecond
	probeTimeout = 2500 * time.Millisecond
	// A longer gap between good probes means that this replica was paused or cut off.
	probeGap = 4 * time.Second
	// maxCauses bounds the warnings of one outage. Its first cause is often only a dropped connection.
	maxCauses = 5
)

var errUnprobed = errors.New("the last probe is too old")

type health struct {
	mu     sync.Mutex
	err    error
	goodAt time.Time // on the monotonic clock
	since  time.Time
	// These say which store answered the last probe.
	postgres, redis bool
	// causes are those of this outage that have been logged.
	causes []string
}

// Health returns since when this replica and both stores have been up, or why they are not.
func (b *Backend) Health() (time.Time, error) {
	b.health.mu.Lock()
	defer b.health.mu.Unlock()
	if b.health.err == nil && time.Since(b.health.goodAt) > probeGap {
		return time.Time{}, world.Unavailable("this replica", errUnprobed)
	}
	return b.health.since, b.health.err
}

// Outage returns how long a store has been away.
func (b *Backend) Outage() time.Duration {
	b.health.mu.Lock()
	defer b.health.mu.Unlock()
	if b.health.err == nil {
		return 0
	}
	return time.Since(b.health.goodAt)
}

// Outdated reports whether a newer program has migrated the schema beyond what this one can serve.
func (b *Backend) Outdated() bool {
	_, err := b.Health()
	return outdated(err)
}

func outdated(err error) bool {
	_, is := errors.AsType[*postgres.OutdatedError](err)
	return is
}

func (b *Backend) measure(s metrics.Scrape) {
	b.health.mu.Lock()
	up := map[string]bool{"postgres": b.health.postgres, "redis": b.health.redis}
	b.health.mu.Unlock()
	for name, answered := range up {
		s.Flag("store_up", "Whether the store passed this replica's last probe.", answered, "store", name)
	}
}

// Run probes the stores and carries hints until ctx ends.
func (b *Backend) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { b.Bus.Run(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
			_ = b.probe(context.WithoutCancel(ctx)) // kept for Health
		}
	}
}

func (b *Backend) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	redis := make(chan error, 1)
	go func() { redis <- b.Seats.Probe(ctx) }()
	postgresErr, redisErr := b.Store.Probe(ctx), <-redis
	err := errors.Join(postgresErr, redisErr)

	b.health.mu.Lock()
	b.health.postgres, b.health.redis = postgresErr == nil, redisErr == nil
	failed, wasOutdated := b.health.err != nil, outdated(b.health.err)
	back := err == nil && (failed || time.Since(b.health.goodAt) > probeGap)
	if b.health.err = err; err == nil {
		b.health.goodAt = time.Now()
	}
	if back {
		b.health.since, b.health.causes = b.Clock.Now(), nil
	}
	newCause := err != nil && len(b.health.causes) < maxCauses && !slices.Contains(b.health.causes, err.Error())
	if newCause {
		b.health.causes = append(b.health.causes, err.Error())
	}
	b.health.mu.Unlock()

	switch {
	case outdated(err) && !wasOutdated:
		b.Log.Error("this replica is too old for the database, and serves no more", "error", err)
	case newCause && !outdated(err):
		b.Log.Warn("a store is away", "error", err)
	case back && failed:
		b.Log.Info("the stores are back")
	}
	if back {
		b.Bus.Local(bus.Hint{Kind: bus.Missed})
	}
	return err
}
