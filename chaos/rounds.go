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
	"github.com/worldtree/worldtree/internal/testkit/child"
)

const (
	faultsAtOnce = 4
	// recovery is how long after a round's last fault all must be well.
	recovery = 15 * time.Second
)

// oneDeck is how many mixed rounds it takes to play every fault.
var oneDeck = (len(faults) + faultsAtOnce - 1) / faultsAtOnce

// round is faults that strike together.
type round struct {
	faults []fault
	seed   uint64
}

// schedule deals the mixed rounds from shuffled decks, so that even a few rounds have every fault.
func schedule(o options, dice *rand.Rand) (rounds []round, err error) {
	add := func(some ...fault) { rounds = append(rounds, round{some, dice.Uint64()}) }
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
	var deck []fault
	for range o.mixed {
		if len(deck) == 0 {
			deck = slices.Clone(faults)
			dice.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
		}
		hand := min(faultsAtOnce, len(deck))
		add(deck[:hand]...)
		deck = deck[hand:]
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

// play lets the crowd get going, strikes, and waits until all is well again.
func (d round) play(ctx context.Context, r *rig, c *crowd) (err error) {
	var afterwards child.Cleanups
	defer func() { err = errors.Join(err, afterwards.Close()) }()
	c.still.Store(false)
	if err := child.Pause(ctx, 2*time.Second); err != nil {
		return err
	}
	entry, allowed := r.log.Begin(record.Entry{Kind: record.Round, Value: d.name()}), recovery
	var strikes errgroup.Group
	for n, f := range d.faults {
		if f.silences {
			allowed = recovery + linkTimeout
		}
		strikes.Go(func() error {
			s := strike{ctx, c, rand.New(rand.NewPCG(d.seed, uint64(n))), f.name, &afterwards}
			if n > 0 {
				s.wait(0, 2*time.Second)
			}
			call := r.log.Begin(record.Entry{Kind: record.Fault, Value: f.name})
			if err := f.strike(s); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			r.log.End(call, record.OK)
			return nil
		})
	}
	if err := strikes.Wait(); err != nil {
		return err
	}
	r.settle(ctx, c, d.name(), allowed)
	r.log.End(entry, record.OK)
	return ctx.Err()
}
