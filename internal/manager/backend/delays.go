package backend

import (
	"maps"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
)

// delayed is a hint that names who is being kept waiting. It goes by Redis, since PostgreSQL may be the cause.
const delayed bus.Kind = "delayed"

// delayLife is how long a delay is remembered, at least.
const delayLife = time.Hour

// Delays are the times at which instances, hosts and gateways were last kept waiting by any replica.
type Delays struct {
	clock *clock.Clock
	noted batch.Set

	mu     sync.Mutex
	at     map[string]time.Time
	pruned time.Time
}

func newDelays(hints *bus.Bus, clk *clock.Clock) *Delays {
	d := &Delays{clock: clk, at: map[string]time.Time{}}
	d.noted = batch.Set{Flush: func(ids []string) { hints.Notify(delayed, ids...) }, Pause: 200 * time.Millisecond}
	hints.Listen(delayed, bus.All, d.record)
	return d
}

// Note tells every replica that the manager has just been slow or unable to serve an instance or a host,
// so that none of them holds the time against it. Repeat it for as long as that lasts.
func (d *Delays) Note(id string) { d.noted.Add(id) }

// NoteEvery calls Note once in each period until stop is called. Work that ends within one period is never noted.
func (d *Delays) NoteEvery(period time.Duration, id string) (stop func()) {
	return clock.Every(period, func() { d.Note(id) })
}

// Last returns when Note last named id, or zero.
func (d *Delays) Last(id string) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.at[id]
}

func (d *Delays) record(h bus.Hint) {
	now := d.clock.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range h.Keys {
		d.at[id] = now
	}
	if now.Sub(d.pruned) > delayLife {
		d.pruned = now
		maps.DeleteFunc(d.at, func(_ string, at time.Time) bool { return now.Sub(at) > delayLife })
	}
}
