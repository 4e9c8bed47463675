package runner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/providers"
)

const (
	// refillDelay lets a join finish before its spare's replacement competes for the processor.
	refillDelay = 100 * time.Millisecond
	// spareGrace is short, as a spare has nothing to save.
	spareGrace = 2 * time.Second

	// The back-off doubles with each death, and starts over when none has come for a while.
	firstBackOff      = 250 * time.Millisecond
	lastBackOff       = time.Minute
	resetBackOffAfter = 5 * time.Minute
)

// pools is what this runner was last told to keep warm.
type pools struct {
	// semaphore is held by whoever adds or stops spares, and guards byRecipe.
	semaphore chan struct{}
	byRecipe  map[string]*pool
	// queued says that a background refill is waiting for the semaphore.
	queued atomic.Bool
}

// pool is one build's spares.
type pool struct {
	build     providers.Build
	backOff   time.Duration
	notBefore time.Time
	// lastExit is how a spare last ended, until Prepare has reported it.
	lastExit error
}

func (p *pools) lock(ctx context.Context) (release func(), err error) {
	select {
	case p.semaphore <- struct{}{}:
		return func() { <-p.semaphore }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// recordSpareExit keeps the exit for Prepare to report, and delays the next spare.
func (p *pool) recordSpareExit(exit string, now time.Time) {
	p.lastExit = fmt.Errorf("a spare of build %s ended: %s", p.build.Name, exit)
	if now.Before(p.notBefore) {
		return // Spares that die together count once.
	}
	if now.Sub(p.notBefore) > resetBackOffAfter {
		p.backOff = 0
	}
	p.backOff = min(max(2*p.backOff, firstBackOff), lastBackOff)
	p.notBefore = now.Add(p.backOff)
}

func keepsSpares(b providers.Build) bool {
	return b.Warm > 0 && hasSidecar(b) && len(b.Command) > 0
}

// Prepare keeps each build's `warm` spares started from now on, and stops all others.
// Its error also tells of spares that have died since the last call.
func (r *Runner) Prepare(ctx context.Context, builds []providers.Build) error {
	release, err := r.pools.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	wanted := map[string]*pool{}
	var inOrder []*pool
	for _, b := range builds {
		if !keepsSpares(b) {
			continue
		}
		recipe := r.recipe(b)
		wanted[recipe] = r.pools.byRecipe[recipe]
		if wanted[recipe] == nil {
			wanted[recipe] = &pool{build: b}
		}
		inOrder = append(inOrder, wanted[recipe])
	}
	r.pools.byRecipe = wanted

	err = r.removeDeadSpares(ctx, true)
	for _, p := range inOrder {
		err = errors.Join(err, p.lastExit, r.fill(ctx, p))
		p.lastExit = nil
	}
	return err
}

// scheduleRefill replaces, in the background, the spares that have died or been claimed.
func (r *Runner) scheduleRefill(delay time.Duration) {
	time.AfterFunc(delay, func() {
		if r.pools.queued.Swap(true) {
			return
		}
		release, _ := r.pools.lock(context.Background())
		defer release()
		r.pools.queued.Store(false)
		if len(r.pools.byRecipe) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		// The next Prepare meets the same faults, and reports them.
		_ = r.removeDeadSpares(ctx, false)
		for _, p := range r.pools.byRecipe {
			_ = r.fill(ctx, p)
		}
	})
}

// removeDeadSpares stops dead spares and, with unwantedToo, those of builds that this runner does not keep.
// Only Prepare sets that, since another runner may have learnt of a revision before this one.
func (r *Runner) removeDeadSpares(ctx context.Context, unwantedToo bool) error {
	removed, err := r.retire(ctx, func(all []record) (chosen []record) {
		for _, rec := range all {
			if !rec.running() || (unwantedToo && r.pools.byRecipe[rec.Spare.Recipe] == nil) {
				chosen = append(chosen, rec)
			}
		}
		return chosen
	})
	for _, rec := range removed {
		if p := r.pools.byRecipe[rec.Spare.Recipe]; p != nil {
			c, _ := r.describe(ctx, rec) // The death counts even if its cause is lost.
			p.recordSpareExit(c.Exit, time.Now())
			r.scheduleRefill(time.Until(p.notBefore))
		}
	}
	return errors.Join(err, r.stopAll(ctx, removed, spareGrace))
}

func (r *Runner) fill(ctx context.Context, p *pool) error {
	if time.Now().Before(p.notBefore) {
		return nil
	}
	for range p.build.Warm {
		added, err := r.addSpare(ctx, p.build)
		if err != nil && !errors.Is(err, providers.ErrNoCapacity) {
			return fmt.Errorf("start a spare of build %s: %w", p.build.Name, err)
		} else if !added {
			break
		}
	}
	return nil
}

// Release leaves the spares as they are, for the next runner, and replaces none until the next Prepare.
func (r *Runner) Release() {
	release, _ := r.pools.lock(context.Background())
	defer release()
	r.pools.byRecipe = nil
}
