package overview

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestTallyKeepsWaitingApartFromService(t *testing.T) {
	var joins tally
	for n := time.Duration(1); n <= 1000; n++ {
		joins.Count(wire.StatusReady, nil, n*10*time.Microsecond, n*50*time.Millisecond)
	}
	joins.Count(wire.StatusQueued, nil, 0, time.Minute)
	joins.Count("", errors.New("broken"), time.Hour, time.Hour)

	var f wire.Figures
	taken := joins.take()
	taken.show(&f, step)
	require.Equal(t, wire.JoinCounts{Ready: 1000, Queued: 1, Failed: 1}, f.Joins)
	require.Equal(t, 100.2, f.JoinsPerSecond)
	require.InEpsilonSlice(t, []float64{5, 9.9, 25_000, 49_500}, []float64{*f.JoinP50, *f.JoinP99, *f.SeatP50, *f.SeatP99}, 0.1)
	require.Zero(t, joins.take())
	require.Zero(t, testing.AllocsPerRun(100, func() { joins.Count(wire.StatusReady, nil, time.Millisecond, time.Second) }))
}
