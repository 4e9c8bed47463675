package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"
)

// samples are measurements of one thing, in one unit.
type samples []float64

// quantile is by nearest rank, so that of fewer than 100 samples p99 is the largest.
func (s samples) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN() // which meets no target
	}
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) p50() float64 { return s.quantile(0.5) }
func (s samples) p99() float64 { return s.quantile(0.99) }

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// probe takes one sample.
type probe func() (float64, error)

// timeOf samples how many milliseconds some work takes.
func timeOf(work func() error) probe {
	return func() (float64, error) {
		began := time.Now()
		err := work()
		return millis(time.Since(began)), err
	}
}

// alternate samples a case and its baseline alternately, so that both meet the same noise.
func alternate(rounds int, measure, base probe) (measured, baseline samples, err error) {
	for range rounds {
		b, err := base()
		if err != nil {
			return nil, nil, fmt.Errorf("baseline: %w", err)
		}
		m, err := measure()
		if err != nil {
			return nil, nil, err
		}
		measured, baseline = append(measured, m), append(baseline, b)
	}
	return measured, baseline, nil
}

// result is one row of the table.
type result struct {
	name string
	// format prints a sample with its unit.
	format             string
	measured, baseline samples
	// against says what the baseline is.
	against string
	// net says that the baseline has been subtracted, so that a ratio would mean nothing.
	net bool
	// rate says that more is better, so that the p99 is the slowest. tail says that the p99s are compared.
	rate, tail bool
	// A row with no target is only shown.
	target string
	met    bool
}

// report prints the table, and fails if a target was missed.
func report(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CASE\tP50\tP99\tBASELINE\tRATIO\tTARGET\tRESULT")
	var missed error
	for _, r := range results {
		ratio, verdict, worst, judged := "-", "pass", r.measured.p99(), samples.p50
		if r.rate {
			worst = r.measured.quantile(0.01)
		}
		if r.tail {
			judged = samples.p99
		}
		if !r.net {
			ratio = fmt.Sprintf("%.2f", judged(r.measured)/judged(r.baseline))
		}
		if r.target == "" {
			verdict = "-"
		} else if !r.met {
			verdict, missed = "MISS", errors.Join(missed, fmt.Errorf("missed: %s, against %s", r.name, r.against))
		}
		show := func(v float64) string { return fmt.Sprintf(r.format, v) }
		fmt.Fprintf(table, "%s\t%s\t%s\t%s (%s)\t%s\t%s\t%s\n",
			r.name, show(r.measured.p50()), show(worst), show(judged(r.baseline)), r.against, ratio, r.target, verdict)
	}
	return errors.Join(table.Flush(), missed)
}
