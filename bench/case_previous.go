package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
)

var previousBinary = flag.String("previous", "", "compare with the worldtree of format version 1 at this `path`")

// previous holds the hot paths to their rates in the first release. Both binaries run at once, each with its own
// database and games, and their samples alternate. The loads are those of joins, admissions and saves.
func previous(ctx context.Context, r *rig) (rows []result, err error) {
	if *previousBinary == "" {
		fmt.Fprintln(os.Stderr, "previous was not run: give -previous the path of a release's binary")
		return nil, nil
	}
	for _, load := range []struct {
		name  string
		times float64
		start func(context.Context, *rig) (probe, error)
	}{
		{joinsName, 0.85, func(ctx context.Context, r *rig) (probe, error) {
			a, worlds, err := r.hundredShards(ctx)
			if err != nil {
				return nil, err
			}
			return a.joiners(worlds, "").rate(sampleTime), nil
		}},
		{visitsName, 0.95, inTown((*town).visitRate)},
		{savesName, 0.95, inTown((*town).saveRate)},
	} {
		got, err := r.measure(ctx, benchCase{load.name, func(ctx context.Context, r *rig) ([]result, error) {
			ours, oursErr := load.start(ctx, r)
			r.binary = *previousBinary
			theirs, err := load.start(ctx, r)
			if err := errors.Join(err, oursErr); err != nil {
				return nil, err
			}
			rates, before, err := alternate(r.rounds(11, 5), ours, theirs)
			return []result{atLeast(load.name, rates, load.times, before, "the first release")}, err
		}})
		if err != nil {
			return rows, err
		}
		rows = append(rows, got...)
	}
	return rows, nil
}

func inTown(rate func(*town) (float64, error)) func(context.Context, *rig) (probe, error) {
	return func(ctx context.Context, r *rig) (probe, error) {
		t, err := r.town(ctx)
		return func() (float64, error) { return rate(t) }, err
	}
}
