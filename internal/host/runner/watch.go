package runner

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
)

const (
	pollEvery  = 500 * time.Millisecond
	pruneEvery = 5 * time.Second
)

// Watch calls hint until ctx ends: at once for this runner's children, and by polling for
// the containers that another runner started or stopped. Meanwhile it holds the logs to their bounds.
func (r *Runner) Watch(ctx context.Context, hint func(providers.Hint)) {
	r.mu.Lock()
	r.watchers[&hint] = struct{}{}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		delete(r.watchers, &hint)
		r.mu.Unlock()
	}()

	ticker, prunes := time.NewTicker(pollEvery), time.NewTicker(pruneEvery)
	defer ticker.Stop()
	defer prunes.Stop()
	for seen := map[string]watchState{}; ; {
		r.poll(ctx, seen, hint)
		select {
		case <-ctx.Done():
			return
		case now := <-prunes.C:
			r.dir.pruneLogs(now)
		case <-ticker.C:
		}
	}
}

// watchState is what a watcher remembers, so that it reads each record once and hints each end once.
type watchState struct {
	process proctree.Process
	ended   bool
}

func (r *Runner) poll(ctx context.Context, seen map[string]watchState, hint func(providers.Hint)) {
	ids, err := r.dir.ids()
	if err != nil {
		return
	}
	present := make(map[string]bool, len(ids))
	for _, id := range ids {
		present[id] = true
		s, known := seen[id]
		if !known {
			rec, err := r.find(ctx, id)
			if err != nil {
				continue
			}
			s.process = rec.Process
		}
		if !s.ended && !r.isChild(id) && !s.process.Alive() {
			s.ended = true
			r.scheduleRefill(0)
			hint(providers.Ended)
		}
		seen[id] = s
	}
	for id, s := range seen {
		if present[id] {
			continue
		}
		delete(seen, id)
		if !s.ended {
			hint(providers.Ended)
		}
		hint(providers.Capacity)
	}
}

func (r *Runner) isChild(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.children[id] != nil
}

func (r *Runner) notifyWatchers(h providers.Hint) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for hint := range r.watchers {
		(*hint)(h)
	}
}
