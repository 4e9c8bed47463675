//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

const (
	faultsAtOnce = 4
	// recovery is how long after a round's last fault all must be well.
	recovery = 15 * time.Second
)

// oneDeck is how many mixed rounds it takes to play every fault.
var oneDeck = (len(faults) + faultsAtOnce - 1) / faultsAtOnce

// round is faults that are injected together.
type round struct {
	faults []fault
	seed   uint64
}

// schedule takes the mixed rounds from shuffles of all faults, so that even a few rounds have each one.
func schedule(o options, random *rand.Rand) (rounds []round, err error) {
	add := func(some ...fault) { rounds = append(rounds, round{some, random.Uint64()}) }
	if o.only != "" {
		for names := range strings.SplitSeq(o.only, ",") {
			var some []fault
			for name := range strings.SplitSeq(names, "+") {
				at := slices.IndexFunc(faults, func(f fault) bool { return f.name == name })
				if at < 0 {
					return nil, fmt.Errorf("%q is not a fault; choose from %s", name, faultNames())
				}
				some = append(some, faults[at])
			}
			add(some...)
		}
		return rounds, nil
	}
	if o.alone {
		for _, f := range faults {
			add(f)
		}
	}
	var shuffled []fault
	for range o.mixed {
		if len(shuffled) == 0 {
			shuffled = slices.Clone(faults)
			random.Shuffle(len(shuffled), func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
		}
		count := min(faultsAtOnce, len(shuffled))
		add(shuffled[:count]...)
		shuffled = shuffled[count:]
	}
	return rounds, nil
}

func (d round) name() string {
	var names []string
	for _, f := range d.faults {
		names = append(names, f.name)
	}
	return strings.Join(names, "+")
}

// play lets the bots get going, injects the faults, and waits until all is well again.
func (d round) play(ctx context.Context, r *rig, c *crowd) (err error) {
	var afterwards child.Cleanups
	defer func() { err = errors.Join(err, afterwards.Close()) }()
	c.paused.Store(false)
	if err := clock.Sleep(ctx, 2*time.Second); err != nil {
		return err
	}
	entry, allowed := r.log.Begin(record.Entry{Kind: record.Round, Value: d.name()}), recovery
	var injections errgroup.Group
	for n, f := range d.faults {
		if f.silences {
			allowed = recovery + linkTimeout
		}
		injections.Go(func() error {
			s := injector{ctx, c, rand.New(rand.NewPCG(d.seed, uint64(n))), f.name, &afterwards}
			if n > 0 {
				s.wait(0, 2*time.Second)
			}
			call := r.log.Begin(record.Entry{Kind: record.Fault, Value: f.name})
			if err := f.inject(s); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			r.log.End(call, record.OK)
			return nil
		})
	}
	if err := injections.Wait(); err != nil {
		return err
	}
	r.awaitRecovery(ctx, c, d.name(), allowed)
	r.log.End(entry, record.OK)
	return ctx.Err()
}
