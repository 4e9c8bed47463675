// Package webhooks delivers the events that triggers record with each change of a collection's or an instance's state.
package webhooks

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
)

const (
	tidyEvery = time.Minute
	// forgetAfter is how long a webhook that no replica has is still recorded for, in case that was a slip.
	forgetAfter = time.Hour
	maxBacklog  = 100_000
	rowsPerStep = 10_000
)

// Webhooks is one replica's share of the deliveries.
type Webhooks struct {
	store  *postgres.Store
	clock  *clock.Clock
	log    backend.Log
	health *backend.Health

	senders []*sender
	// tidyAt is when the webhooks are next renewed and their backlogs trimmed.
	tidyAt time.Time
}

// Open has the database record events for the webhooks from now on. Nothing is sent until Run.
func Open(ctx context.Context, b *backend.Backend, configured []config.Webhook) (*Webhooks, error) {
	w := &Webhooks{store: b.Store, clock: b.Clock, log: b.Log, health: b.Health, tidyAt: b.Clock.Now().Add(tidyEvery)}
	for _, c := range configured {
		keys, err := Secrets(c)
		if err != nil {
			return nil, err
		}
		muted, err := b.Store.WebhookIsMuted(ctx, c.Digest())
		if err != nil {
			return nil, fmt.Errorf("look up the webhook %s: %w", c.Label(), err)
		}
		if muted {
			b.Log.Warn("this installation is a copy, and sends nothing to its original's webhook; "+
				"give it a URL of its own", "webhook", c.Label())
			continue
		}
		w.senders = append(w.senders, &sender{
			store: b.Store, bus: b.Bus, clock: b.Clock, log: b.Log, installation: b.Installation,
			health: b.Health,
			to:     c, name: c.Label(), keys: keys,
		})
	}
	if err := w.renew(ctx); err != nil {
		return nil, fmt.Errorf("record the webhooks: %w", err)
	}
	return w, nil
}

// Run delivers until ctx ends. A replica with no webhook only clears up after those that were removed.
func (w *Webhooks) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, s := range w.senders {
		wg.Go(func() { s.run(ctx) })
	}
	for await(ctx, w.clock, w.tidyAt, nil) {
		w.tidyAt = w.clock.Now().Add(tidyEvery)
		if !w.health.Outdated() {
			w.log.Report(w.tidy(ctx), "tidy the webhooks")
		}
	}
}

func (w *Webhooks) renew(ctx context.Context) error {
	for _, s := range w.senders {
		err := w.store.WebhookRenew(ctx, db.WebhookRenewParams{
			Name: s.name, Digest: s.to.Digest(), Types: s.to.Types(), Now: w.clock.Now(),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Webhooks) tidy(ctx context.Context) error {
	before := w.clock.Now().Add(-forgetAfter)
	if err := w.renew(ctx); err != nil {
		return err
	}
	// After an outage, the replicas that do have a webhook may not yet have said so.
	if since, err := w.health.UpSince(); err == nil && since.Before(before) {
		names, err := w.store.WebhooksForget(ctx, before)
		if err != nil {
			return err
		}
		for _, name := range names {
			w.log.Info("forgot a webhook that no replica has any more", "webhook", name)
		}
	}
	backlogs, err := w.store.WebhookBacklogs(ctx)
	for _, b := range backlogs {
		if err == nil && !b.Configured {
			err = w.trim(ctx, b.Webhook, 0, "dropped the events of a webhook that was removed")
		} else if err == nil && b.Events > maxBacklog {
			err = w.trim(ctx, b.Webhook, maxBacklog, "dropped the oldest events of a webhook whose backlog is full")
		}
	}
	return err
}

func (w *Webhooks) trim(ctx context.Context, name string, keep int, message string) (err error) {
	var dropped int64
	for step := int64(rowsPerStep); step == rowsPerStep && err == nil; dropped += step {
		step, err = w.store.WebhookEventsTrim(ctx, name, keep, rowsPerStep)
	}
	if dropped > 0 {
		w.log.Warn(message, "webhook", name, "events", dropped)
	}
	return err
}

// await returns when the clock, which may jump, has passed until, or on wake. It reports false if ctx has ended.
func await(ctx context.Context, c *clock.Clock, until time.Time, wake <-chan struct{}) bool {
	for ctx.Err() == nil && c.Now().Before(until) {
		select {
		case <-ctx.Done():
		case <-wake:
			return true
		case <-time.After(min(until.Sub(c.Now()), time.Second)):
		}
	}
	return ctx.Err() == nil
}
