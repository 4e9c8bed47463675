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
//
// Why joins and visits miss: in one profile a join took 216 µs of two cores, against 132. The manager's part is 85
// against 50, most of that for the JWT library, JSON and their garbage. Redis's is 71 against 34: every join runs
// the general script, which defines its functions anew for each run of about three calls, and keeps an instance's
// members in a sorted set. To try: Redis functions, which are defined once but need Redis 7; members by instance in
// a hash. One or four lanes, a higher GOGC and Lua modules in place of locals each gained less than the noise.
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
