package backend

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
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

// Health is what the probes of both stores have found.
type Health struct {
	store *postgres.Store
	seats *seats.Seats
	bus   *bus.Bus
	clock *clock.Clock
	log   *slog.Logger

	mu     sync.Mutex
	err    error
	goodAt time.Time // on the monotonic clock
	since  time.Time
	// These say which store answered the last probe.
	postgres, redis bool
	// causes are those of this outage that have been logged.
	causes []string
}

// UpSince returns since when this replica and both stores have been up, or why they are not.
func (h *Health) UpSince() (time.Time, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err == nil && time.Since(h.goodAt) > probeGap {
		return time.Time{}, world.Unavailable("this replica", errUnprobed)
	}
	return h.since, h.err
}

// Outage returns how long a store has been unreachable.
func (h *Health) Outage() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err == nil {
		return 0
	}
	return time.Since(h.goodAt)
}

// Outdated reports whether a newer program has migrated the schema beyond what this one can serve.
func (h *Health) Outdated() bool {
	_, err := h.UpSince()
	return outdated(err)
}

func outdated(err error) bool {
	_, is := errors.AsType[*postgres.OutdatedError](err)
	return is
}

func (h *Health) measure(s metrics.Scrape) {
	h.mu.Lock()
	up := map[string]bool{"postgres": h.postgres, "redis": h.redis}
	h.mu.Unlock()
	for name, answered := range up {
		s.Flag("store_up", "Whether the store passed this replica's last probe.", answered, "store", name)
	}
}

func (h *Health) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeEvery):
			_ = h.probe(context.WithoutCancel(ctx)) // kept for UpSince
		}
	}
}

func (h *Health) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	redis := make(chan error, 1)
	go func() { redis <- h.seats.Probe(ctx) }()
	postgresErr, redisErr := h.store.Probe(ctx), <-redis
	err := errors.Join(postgresErr, redisErr)

	h.mu.Lock()
	h.postgres, h.redis = postgresErr == nil, redisErr == nil
	failed, wasOutdated := h.err != nil, outdated(h.err)
	recovered := err == nil && (failed || time.Since(h.goodAt) > probeGap)
	h.err = err
	if err == nil {
		h.goodAt = time.Now()
	}
	if recovered {
		h.since, h.causes = h.clock.Now(), nil
	}
	newCause := err != nil && len(h.causes) < maxCauses && !slices.Contains(h.causes, err.Error())
	if newCause {
		h.causes = append(h.causes, err.Error())
	}
	h.mu.Unlock()

	switch {
	case outdated(err) && !wasOutdated:
		h.log.Error("this replica is too old for the database, and serves no more", "error", err)
	case newCause && !outdated(err):
		h.log.Warn("a store is unreachable", "error", err)
	case recovered && failed:
		h.log.Info("the stores are back")
	}
	if recovered {
		h.bus.Local(bus.Hint{Kind: bus.Missed})
	}
	return err
}
