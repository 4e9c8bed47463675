package overview

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// A histogram has four buckets to each doubling, from 16 µs to over four minutes.
const (
	shortest    = 16 * time.Microsecond
	perDoubling = 4
	buckets     = 24 * perDoubling
)

// Where each figure stands in counts, and so in the table join_samples.
const (
	ready = iota
	queued
	refused
	failed
	serviceTimes
	seatTimes = serviceTimes + buckets
	width     = seatTimes + buckets
)

// tally counts this replica's joins since it started, with no lock and no allocation.
type tally struct {
	all [width]atomic.Int64
	// service is the sum of the service times.
	service atomic.Int64
	// taken is how many of them take has returned.
	taken [width]int64
}

// Count records one call to join: its status or error, how long it took to serve, and how long with its waiting.
func (t *tally) Count(status string, err error, service, whole time.Duration) {
	t.all[serviceTimes+bucket(service)].Add(1)
	t.service.Add(int64(service))
	switch {
	case err == nil && status == wire.StatusReady:
		t.all[ready].Add(1)
		t.all[seatTimes+bucket(whole)].Add(1)
	case err == nil:
		t.all[queued].Add(1)
	case world.CodeOf(err) == wire.Internal || world.CodeOf(err) == wire.Unavailable:
		t.all[failed].Add(1)
	default:
		t.all[refused].Add(1)
	}
}

// take returns what has been counted since it was last called. The caller holds Overview.mu.
func (t *tally) take() (c counts) {
	for i := range t.all {
		n := t.all[i].Load()
		c[i], t.taken[i] = int(n-t.taken[i]), n
	}
	return c
}

func bucket(d time.Duration) int {
	return min(int(perDoubling*math.Log2(float64(max(d, shortest))/float64(shortest))), buckets-1)
}

// counts is a plain copy of a tally's counters. Unlike percentiles, counts can be added up.
type counts [width]int

func (c *counts) add(more []int) {
	for i := range min(len(more), width) {
		c[i] += more[i]
	}
}

// show puts the joins of a span of time into f.
func (c *counts) show(f *wire.Figures, span time.Duration) {
	f.Joins = wire.JoinCounts{Ready: c[ready], Queued: c[queued], Refused: c[refused], Failed: c[failed]}
	f.JoinsPerSecond = round(float64(c[ready]+c[queued]+c[refused]+c[failed]) / span.Seconds())
	service, seat := c[serviceTimes:seatTimes], c[seatTimes:]
	f.JoinP50, f.JoinP99 = percentile(service, 50), percentile(service, 99)
	f.SeatP50, f.SeatP99 = percentile(seat, 50), percentile(seat, 99)
}

// percentile is the middle of its bucket in milliseconds, which is within a tenth of the truth.
func percentile(histogram []int, percent int) *float64 {
	var total, seen int
	for _, n := range histogram {
		total += n
	}
	for i, n := range histogram {
		if seen += n; n > 0 && seen*100 >= total*percent {
			return new(round(shortest.Seconds() * 1000 * math.Exp2((float64(i)+0.5)/perDoubling)))
		}
	}
	return nil
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }
