package bots

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	// Times are counted in buckets 1% apart, so that a long run takes no more memory than a short one.
	bucketsPerE = 100
	// maxKept bounds the faults, and the distinct errors of an operation, that a report spells out.
	maxKept = 10
)

// Report is how a run has gone.
type Report struct {
	Bots    int     `json:"bots"`
	Seed    uint64  `json:"seed"`
	Seconds float64 `json:"seconds"`
	// JoinsOnly says that the game is not the demo, so no counter was checked.
	JoinsOnly bool `json:"joins_only"`
	// Playing counts the bots that are in a game, or hold a seat if JoinsOnly.
	Playing    int     `json:"-"`
	Operations []Stats `json:"operations"`
	// WrongCounters counts all faults, and Faults holds the first few.
	WrongCounters int     `json:"wrong_counters"`
	Faults        []Fault `json:"faults"`
	// QuickPlay is nil unless the bots played by quick play.
	QuickPlay *Landings `json:"quick_play,omitempty"`
}

// Stats sums up one operation. Count and the times are of those that succeeded.
type Stats struct {
	Op     Op      `json:"operation"`
	Count  int     `json:"count"`
	P50    float64 `json:"p50_ms"`
	P99    float64 `json:"p99_ms"`
	Max    float64 `json:"max_ms"`
	Errors int     `json:"errors"`
	// Causes counts the first few distinct errors.
	Causes map[string]int `json:"causes,omitempty"`
}

// Of returns the figures of an operation, which are zero if it never ended.
func (r Report) Of(op Op) Stats {
	for _, s := range r.Operations {
		if s.Op == op {
			return s
		}
	}
	return Stats{Op: op}
}

// Errors counts the operations that failed.
func (r Report) Errors() (n int) {
	for _, s := range r.Operations {
		n += s.Errors
	}
	return n
}

// tally gathers what the bots do.
type tally struct {
	options Options
	began   time.Time

	mu     sync.Mutex
	sum    Report
	series map[Op]*series
}

type series struct {
	Stats
	buckets map[int]int
}

func newTally(o Options, joinsOnly bool) *tally {
	t := &tally{
		options: o, began: time.Now(),
		sum: Report{Bots: o.Bots, Seed: o.Seed, JoinsOnly: joinsOnly}, series: map[Op]*series{},
	}
	if o.QuickPlay != "" {
		t.sum.QuickPlay = &Landings{Regions: map[string]int{}}
	}
	for _, op := range ops {
		t.series[op] = &series{Stats: Stats{Op: op, Causes: map[string]int{}}, buckets: map[int]int{}}
	}
	return t
}

func (t *tally) sample(sample Sample) {
	if t.options.OnSample != nil {
		t.options.OnSample(sample)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.series[sample.Op]
	if sample.Err != nil {
		s.Errors++
		if cause := sample.Err.Error(); s.Causes[cause] > 0 || len(s.Causes) < maxKept {
			s.Causes[cause]++
		}
		return
	}
	ms := float64(max(sample.Took, 1)) / float64(time.Millisecond)
	s.Count, s.Max = s.Count+1, max(s.Max, ms)
	s.buckets[int(math.Ceil(math.Log(ms)*bucketsPerE))]++
}

func (t *tally) fault(f Fault) {
	if t.options.OnFault != nil {
		t.options.OnFault(f)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.WrongCounters++
	if len(t.sum.Faults) < maxKept {
		t.sum.Faults = append(t.sum.Faults, f)
	}
}

func (t *tally) present(change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.Playing += change
}

func (t *tally) report() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.sum
	if r.QuickPlay != nil {
		r.QuickPlay = new(*r.QuickPlay)
		r.QuickPlay.Regions = maps.Clone(r.QuickPlay.Regions)
	}
	r.Seconds, r.Faults, r.Operations = time.Since(t.began).Seconds(), append([]Fault{}, r.Faults...), []Stats{}
	for _, op := range ops {
		if s := t.series[op]; s.Count+s.Errors > 0 {
			stats := s.Stats
			stats.P50, stats.P99, stats.Causes = s.quantile(0.5), s.quantile(0.99), maps.Clone(s.Causes)
			r.Operations = append(r.Operations, stats)
		}
	}
	return r
}

// quantile is by nearest rank, and up to 1% too high.
func (s *series) quantile(q float64) float64 {
	rank := int(math.Ceil(q * float64(s.Count)))
	for _, bucket := range slices.Sorted(maps.Keys(s.buckets)) {
		rank -= s.buckets[bucket]
		if rank <= 0 {
			return min(math.Exp(float64(bucket)/bucketsPerE), s.Max)
		}
	}
	return 0
}
