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
	firstBackOff = 250 * time.Millisecond
	lastBackOff  = time.Minute
	forgiveAfter = 5 * time.Minute
)

// pools is what this runner was last told to keep warm.
type pools struct {
	// turn is held by whoever adds or stops spares, and guards byRecipe.
	turn     chan struct{}
	byRecipe map[string]*pool
	// queued says that a background tend is waiting for the turn.
	queued atomic.Bool
}

// pool is one build's spares.
type pool struct {
	build     providers.Build
	backOff   time.Duration
	notBefore time.Time
	// death is how a spare last ended, until Prepare has reported it.
	death error
}

func (p *pools) take(ctx context.Context) (release func(), err error) {
	select {
	case p.turn <- struct{}{}:
		return func() { <-p.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *pool) mourn(exit string, now time.Time) {
	p.death = fmt.Errorf("a spare of build %s ended: %s", p.build.Name, exit)
	if now.Before(p.notBefore) {
		return // Spares that die together count once.
	}
	if now.Sub(p.notBefore) > forgiveAfter {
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
	release, err := r.pools.take(ctx)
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
		if wanted[recipe] = r.pools.byRecipe[recipe]; wanted[recipe] == nil {
			wanted[recipe] = &pool{build: b}
		}
		inOrder = append(inOrder, wanted[recipe])
	}
	r.pools.byRecipe = wanted

	err = r.weed(ctx, true)
	for _, p := range inOrder {
		err = errors.Join(err, p.death, r.fill(ctx, p))
		p.death = nil
	}
	return err
}

// tendAfter replaces, in the background, the spares that have died or been claimed.
func (r *Runner) tendAfter(delay time.Duration) {
	time.AfterFunc(delay, func() {
		if r.pools.queued.Swap(true) {
			return
		}
		release, _ := r.pools.take(context.Background())
		defer release()
		if r.pools.queued.Store(false); len(r.pools.byRecipe) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		// The next Prepare meets the same faults, and reports them.
		_ = r.weed(ctx, false)
		for _, p := range r.pools.byRecipe {
			_ = r.fill(ctx, p)
		}
	})
}

// weed clears away dead spares, and if asked those that are not wanted. Only Prepare
// asks, since another runner may have heard of a revision before this one.
func (r *Runner) weed(ctx context.Context, unwantedToo bool) error {
	weeds, err := r.retire(ctx, func(all []record) (chosen []record) {
		for _, rec := range all {
			if !rec.running() || (unwantedToo && r.pools.byRecipe[rec.Spare.Recipe] == nil) {
				chosen = append(chosen, rec)
			}
		}
		return chosen
	})
	for _, rec := range weeds {
		if p := r.pools.byRecipe[rec.Spare.Recipe]; p != nil {
			c, _ := r.describe(ctx, rec) // The death counts even if its cause is lost.
			p.mourn(c.Exit, time.Now())
			r.tendAfter(time.Until(p.notBefore))
		}
	}
	return errors.Join(err, r.stopAll(ctx, weeds, spareGrace))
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
	release, _ := r.pools.take(context.Background())
	defer release()
	r.pools.byRecipe = nil
}
