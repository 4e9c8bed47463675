package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/outbound"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxInFlight = 32
	timeout     = 10 * time.Second
	// lease is how long the events of a replica that died wait for another.
	lease = 30 * time.Second
	// poll finds the repeats that have fallen due, and the events whose hints were lost.
	poll = 5 * time.Second
	// minRoundGap spaces rounds that were not full, so that a stream of hints does not become a stream of queries.
	minRoundGap = 100 * time.Millisecond
	// failurePause follows a round that delivered nothing, so that a long backlog does not flood a failing receiver.
	failurePause = time.Second

	firstBackoff = 5 * time.Second
	maxBackoff   = 15 * time.Minute
	giveUpAfter  = 72 * time.Hour
	// maxRetryAfter keeps one mistaken header from stopping deliveries for days.
	maxRetryAfter = time.Hour
)

// backoff doubles with each try. Up to a fifth is taken off at random, to spread the events that failed together.
func backoff(tries int) time.Duration {
	d := min(firstBackoff<<min(tries-1, 16), maxBackoff)
	return d - rand.N(d/5)
}

// retryAfter returns the wait that a receiver asked for, and whether its status is about all requests and not this one.
func retryAfter(fault error) (wait time.Duration, overloaded bool) {
	answer, ok := errors.AsType[*outbound.StatusError](fault)
	if !ok {
		return 0, false
	}
	overloaded = answer.Status == http.StatusTooManyRequests || answer.Status == http.StatusServiceUnavailable
	return min(answer.RetryAfter, maxRetryAfter), overloaded
}

// sender delivers one webhook's events. It holds no connection to the database while it waits for an answer.
type sender struct {
	store        *postgres.Store
	bus          *bus.Bus
	clock        *clock.Clock
	log          backend.Log
	installation db.Installation
	health       *backend.Health

	to   config.Webhook
	name string
	keys [][]byte
	// quietUntil limits the warnings about a failing webhook to one a minute.
	quietUntil time.Time
	// pausedUntil is when a receiver that said it was overloaded may be sent any event again.
	pausedUntil time.Time
}

func (s *sender) run(ctx context.Context) {
	wake := make(chan struct{}, 1)
	defer s.bus.Wake(bus.Collection, bus.All, wake)()
	for await(ctx, s.clock, s.pausedUntil, nil) {
		began := s.clock.Now()
		tried, delivered, err := s.round(ctx)
		s.log.Report(err, "send a webhook's events", "webhook", s.name)
		if tried > 0 && delivered == 0 {
			await(ctx, s.clock, s.clock.Now().Add(failurePause), nil)
		}
		if tried < maxInFlight {
			await(ctx, s.clock, began.Add(minRoundGap), nil)
			await(ctx, s.clock, began.Add(poll), wake)
		}
	}
}

// round leases the events that are due, sends them side by side, and records how each went.
func (s *sender) round(ctx context.Context) (tried, delivered int, err error) {
	if s.health.Outdated() {
		return 0, 0, nil
	}
	// A shutdown cancels the requests, but their events are still released, so no replica waits out the lease.
	lasting, now := context.WithoutCancel(ctx), s.clock.Now()
	events, err := s.store.WebhookEventsClaim(lasting, db.WebhookEventsClaimParams{
		Webhook: s.name, Now: now, LeasedUntil: now.Add(lease), Most: maxInFlight,
	})
	if err != nil || len(events) == 0 {
		return 0, 0, err
	}
	faults := make([]error, len(events))
	var wg sync.WaitGroup
	for i, e := range events {
		wg.Go(func() { faults[i] = s.send(ctx, e) })
	}
	wg.Wait()

	var finished, failed []int64
	var due []time.Time
	now = s.clock.Now()
	for i, e := range events {
		asked, overloaded := retryAfter(faults[i])
		if until := now.Add(asked); overloaded && until.After(s.pausedUntil) {
			s.pausedUntil = until
		}
		switch {
		case faults[i] == nil:
			delivered++
			finished = append(finished, e.Sequence)
		case ctx.Err() != nil:
			failed, due = append(failed, e.Sequence), append(due, now)
		case now.Sub(*e.FirstTriedAt) >= giveUpAfter:
			s.log.Warn("gave up on a webhook's event", "webhook", s.name, "id", e.ID, "type", e.Type,
				"tries", e.Tries, "data", string(e.Data), "error", faults[i])
			finished = append(finished, e.Sequence)
		default:
			if now.After(s.quietUntil) {
				s.quietUntil = now.Add(time.Minute)
				s.log.Warn("a webhook failed, and will be tried again",
					"webhook", s.name, "id", e.ID, "tries", e.Tries, "error", faults[i])
			}
			failed, due = append(failed, e.Sequence), append(due, now.Add(max(backoff(e.Tries), asked)))
		}
	}
	return len(events), delivered, s.store.WebhookEventsRecord(lasting, due, failed, finished)
}

func (s *sender) send(ctx context.Context, e db.WebhookEvent) error {
	body, err := bodyOf(e, s.installation.ID)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return outbound.Post(ctx, s.to.URL, sign(s.keys, e.ID, time.Now(), body), body)
}

func bodyOf(e db.WebhookEvent, installation string) ([]byte, error) {
	var row struct {
		wire.WebhookData
		Shard int `json:"shard"`
	}
	if err := json.Unmarshal(e.Data, &row); err != nil {
		return nil, err
	}
	if row.InstanceID != "" {
		row.Channel = world.Channel(row.Zone, row.Shard)
	}
	return json.Marshal(wire.Webhook{
		ID: e.ID, Type: e.Type, Timestamp: e.At.UTC(), Sequence: e.Sequence,
		Installation: installation, Data: row.WebhookData,
	})
}
