package backend

import (
	"maps"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
)

// delayed is a hint that names who is being kept waiting. It goes by Redis, since PostgreSQL is what keeps them.
const delayed bus.Kind = "delayed"

// delayLife is how long a delay is remembered, at least.
const delayLife = time.Hour

// delays are the times at which instances and hosts were last kept waiting by any replica.
type delays struct {
	noted batch.Set

	mu     sync.Mutex
	at     map[string]time.Time
	pruned time.Time
}

// NoteDelay tells every replica that the manager has just been slow or unable to serve an instance or a host,
// so that none of them holds the time against it. Repeat it for as long as that lasts.
func (b *Backend) NoteDelay(id string) { b.delays.noted.Add(id) }

// DelayedAt returns when NoteDelay last named id, or zero.
func (b *Backend) DelayedAt(id string) time.Time {
	b.delays.mu.Lock()
	defer b.delays.mu.Unlock()
	return b.delays.at[id]
}

func (b *Backend) followDelays() {
	d := &b.delays
	d.at = map[string]time.Time{}
	d.noted = batch.Set{Flush: func(ids []string) { b.Bus.Say(delayed, ids...) }, Pause: 200 * time.Millisecond}
	b.Bus.Listen(delayed, bus.All, func(h bus.Hint) {
		now := b.Clock.Now()
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, id := range h.Keys {
			d.at[id] = now
		}
		if now.Sub(d.pruned) > delayLife {
			d.pruned = now
			maps.DeleteFunc(d.at, func(_ string, at time.Time) bool { return now.Sub(at) > delayLife })
		}
	})
}
