package agent

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
)

func TestOverloadHasHysteresis(t *testing.T) {
	states := func(g gauge, cpu bool) (seen string) {
		r := reading{total: 1, memory: 100, available: 100}
		g.take(r)
		for _, percent := range []float64{100, 100, 10, 100, 100, 100, 85, 85, 85, 50, 50, 50} {
			if r.total += 100; cpu {
				r.busy += percent
			} else {
				r.available = 100 - int64(percent)
			}
			g.take(r)
			seen += map[bool]string{true: "X", false: "."}[g.load.Overloaded]
		}
		return seen
	}
	for _, cpu := range []bool{true, false} {
		require.Equal(t, ".....XXXXXX.", states(gauge{maxCPU: 0.9, maxMemory: 0.9}, cpu))
		require.Equal(t, "............", states(gauge{maxCPU: 1, maxMemory: 1}, cpu))
	}
}

func TestTheMachineIsMeasured(t *testing.T) {
	r := readMachine()
	require.Positive(t, r.busy)
	require.Greater(t, r.total, r.busy)
	require.Positive(t, r.available)
	require.Greater(t, r.memory, r.available)
}

func TestOnlyBuildsThatStayUnusedAreRemoved(t *testing.T) {
	c, err := openCache(t.TempDir(), slog.New(slog.DiscardHandler), func() {})
	require.NoError(t, err)
	var all [3]providers.Archive
	for i, digit := range []string{"a", "b", "c"} {
		all[i].SHA256 = strings.Repeat(digit, 64)
		require.NoError(t, os.Mkdir(c.folder(all[i]), 0o700))
	}
	ordered, running, unused, began := all[0], all[1], all[2], time.Now()
	for _, age := range []time.Duration{0, unusedGrace, unusedGrace + time.Second} {
		require.DirExists(t, c.folder(unused))
		require.Equal(t, ready, c.want(t.Context(), ordered, began.Add(age)).State)
		c.sweep(map[string]bool{c.folder(running): true}, began.Add(age))
	}
	c.pulls.Wait()
	require.NoDirExists(t, c.folder(unused))
	require.DirExists(t, c.folder(ordered))
	require.DirExists(t, c.folder(running))
}

func TestTheLogTailKeepsOnlyItsEnd(t *testing.T) {
	var r logTail
	_, _ = r.Write(make([]byte, logTailSize))
	_, _ = r.Write([]byte("end"))
	require.Len(t, r.tail(2*logTailSize), logTailSize)
	require.Equal(t, "end", r.tail(3))
}
