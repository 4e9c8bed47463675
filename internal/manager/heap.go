package manager

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// rushJoins between two garbage collections are a rush.
	rushJoins = 500
	// rushRoom is how much garbage may then pile up.
	rushRoom     = 64 << 20
	usualPercent = 100
)

// heap spaces garbage collections out during a rush of joins. A small heap would be collected ten times a second,
// which takes up to a tenth of the replica's time. At other times, and in a large heap, nothing changes.
type heap struct {
	joins atomic.Int64
	// percent is what was last set. Only one collected runs at a time.
	percent int
}

// watch begins to follow the collections, unless the operator has chosen a GOGC.
func (h *heap) watch(stop <-chan struct{}) {
	if h.percent = usualPercent; os.Getenv("GOGC") == "" {
		h.collected(stop)
	}
}

func (h *heap) collected(stop <-chan struct{}) {
	percent := usualPercent
	select {
	case <-stop:
	default:
		percent = gcPercent(h.joins.Swap(0), keptBytes())
		defer runtime.AddCleanup(new([32]byte), h.collected, stop) // garbage, which the next collection finds
	}
	if percent != h.percent {
		h.percent = percent
		debug.SetGCPercent(percent)
	}
}

func gcPercent(joins int64, kept uint64) int {
	if joins < rushJoins {
		return usualPercent
	}
	return max(usualPercent, int(100*rushRoom/max(kept, 4<<20)))
}

// keptBytes is what the percentage is of.
func keptBytes() (kept uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		kept += sample.Value.Uint64()
	}
	return kept
}
