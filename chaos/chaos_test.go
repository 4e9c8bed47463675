//go:build unix

package main

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/chaos/check"
)

func TestEveryPromiseHasAGuardThatIsStillThere(t *testing.T) {
	guarded := map[int]bool{}
	for _, g := range guards {
		_, err := g.overlay(t.Context(), t.TempDir())
		require.NoError(t, err)
		_, err = schedule(options{only: g.rounds}, rand.New(rand.NewPCG(1, 0)))
		require.NoError(t, err)
		guarded[g.promise] = true
	}
	require.Len(t, guarded, len(check.Promises))
}

func TestASeedDealsEveryFaultInTheSameOrder(t *testing.T) {
	deal := func(seed uint64) (names []string) {
		rounds, err := schedule(options{mixed: oneDeck}, rand.New(rand.NewPCG(seed, 0)))
		require.NoError(t, err)
		for _, r := range rounds {
			names = append(names, strings.Split(r.name(), "+")...)
		}
		return names
	}
	require.ElementsMatch(t, strings.Split(faultNames(), ", "), deal(7))
	require.Equal(t, deal(7), deal(7))
	require.NotEqual(t, deal(7), deal(8))
}
