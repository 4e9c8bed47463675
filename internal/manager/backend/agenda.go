package backend

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
)

// Agenda is the queue of proxies that the loop must look at.
type Agenda struct {
	store *postgres.Store
	bus   *bus.Bus
	async batch.Set
}

func newAgenda(store *postgres.Store, hints *bus.Bus) *Agenda {
	a := &Agenda{store: store, bus: hints}
	a.async = batch.Set{
		Flush: func(proxyIDs []string) { _ = a.Enqueue(context.Background(), proxyIDs...) },
		Pause: 100 * time.Millisecond,
	}
	return a
}

// Change runs work on one proxy's rows in a transaction, which also enqueues the proxy.
func (a *Agenda) Change(ctx context.Context, proxyID string, work func(*db.Queries) error) error {
	return a.wakeLoop(a.store.Change(ctx, proxyID, work))
}

// Enqueue has the loop look at proxies, even if this replica dies.
func (a *Agenda) Enqueue(ctx context.Context, proxyIDs ...string) error {
	return a.wakeLoop(a.store.Enqueue(ctx, proxyIDs...))
}

// EnqueueAsync may fail unnoticed, so it is for what the periodic pass would find anyway.
func (a *Agenda) EnqueueAsync(proxyID string) { a.async.Add(proxyID) }

func (a *Agenda) wakeLoop(err error) error {
	if err == nil {
		a.bus.Local(bus.Hint{Kind: bus.Due})
	}
	return err
}
