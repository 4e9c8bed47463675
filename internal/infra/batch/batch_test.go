package batch_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func TestAQueueFlushesWhatPiledUpWithinItsSizeAndRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flushed [][]int
		gate := make(chan struct{})
		q := batch.Queue[int]{Size: 5, Room: 10, Weigh: func(n int) int { return n }, Flush: func(items []int) {
			<-gate
			flushed = append(flushed, append([]int(nil), items...))
		}}
		require.True(t, q.Add(99), "an empty queue takes any item")
		synctest.Wait()
		for _, n := range []int{2, 3, 4} {
			require.True(t, q.Add(n))
		}
		require.False(t, q.Add(2))
		require.True(t, q.Add(1))
		close(gate)
		synctest.Wait()
		require.True(t, q.Add(7))
		synctest.Wait()
		require.Equal(t, [][]int{{99}, {2, 3}, {4, 1}, {7}}, flushed)
	})
}

func TestAQueueKeepsEachCallersOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var next [8]int
		q := batch.Queue[[2]int]{Size: 16, Flush: func(items [][2]int) {
			for _, item := range items {
				if next[item[0]] == item[1] {
					next[item[0]]++
				}
			}
		}}
		var callers sync.WaitGroup
		for caller := range next {
			callers.Go(func() {
				for n := range 500 {
					q.Add([2]int{caller, n})
				}
			})
		}
		callers.Wait()
		synctest.Wait()
		require.Equal(t, [8]int{500, 500, 500, 500, 500, 500, 500, 500}, next)
	})
}

func TestASetFlushesALoneKeyAtOnceAndAStormAfterThePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flushed, began := make(chan []string), time.Now()
		s := batch.Set{Pause: time.Second, Flush: func(keys []string) { flushed <- keys }}
		s.Add("a")
		require.Equal(t, []string{"a"}, <-flushed)
		require.Zero(t, time.Since(began))
		s.Add("c", "b", "c")
		s.Add("b")
		require.Equal(t, []string{"b", "c"}, <-flushed)
		require.Equal(t, time.Second, time.Since(began))
		time.Sleep(2 * time.Second)
	})
}
