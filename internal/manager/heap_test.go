package manager

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestARushGivesASmallHeapRoomAndALargeOneNoMore(t *testing.T) {
	require.Equal(t, 800, gcPercent(rushJoins, 8<<20))
	require.Equal(t, 100, gcPercent(rushJoins, 1<<30))
	require.Equal(t, 100, gcPercent(rushJoins-1, 8<<20))
}

func TestTheRoomEndsWithTheRush(t *testing.T) {
	t.Setenv("GOGC", "")
	h, stop := &heap{}, make(chan struct{})
	defer close(stop)
	h.watch(stop)
	collectUntil := func(joins int64, want func(percent uint64) bool) {
		require.Eventually(t, func() bool {
			sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			if metrics.Read(sample); want(sample[0].Value.Uint64()) {
				return true
			}
			h.joins.Store(joins)
			runtime.GC()
			return false
		}, time.Minute, 10*time.Millisecond)
	}
	collectUntil(rushJoins, func(percent uint64) bool { return percent > 100 })
	collectUntil(0, func(percent uint64) bool { return percent == 100 })
}
