package auth

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFullLanesRefuseAtOnce(t *testing.T) {
	t.Parallel()
	ls := newLanes(maxInLanes)
	var leave func()
	for i := range maxInLanes {
		key, ok := fmt.Sprint(i/maxInLane), false
		leave, ok = ls.enter(t.Context(), key)
		require.True(t, ok)
		if (i+1)%maxInLane == 0 {
			_, ok = ls.enter(t.Context(), key)
			require.False(t, ok, "one lane is full")
		}
	}
	_, ok := ls.enter(t.Context(), "another")
	require.False(t, ok, "all are full")
	leave()
	_, ok = ls.enter(t.Context(), "another")
	require.True(t, ok)
}
