package batch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/batch"
)

type job struct {
	owner       string
	nth, weight int
	added       time.Time
}

// fair takes a millisecond for each unit of weight, and tells done how long each job waited in all.
func fair(workers int, done func(job, time.Duration)) *batch.Fair[job] {
	var mu sync.Mutex
	return &batch.Fair[job]{Size: 10, Room: 1 << 30, Workers: workers, Weigh: func(j job) int { return j.weight }, Flush: func(jobs []job) {
		for _, j := range jobs {
			time.Sleep(time.Duration(j.weight) * time.Millisecond)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, j := range jobs {
			done(j, time.Since(j.added))
		}
	}}
}

func TestNobodyWaitsForAnothersBacklog(t *testing.T) {
	for name, c := range map[string]struct {
		greedy, modest int
		within         time.Duration
	}{
		"a light item behind heavy ones":      {1000, 1, time.Millisecond},
		"a light item behind light ones":      {2, 1, 20 * time.Millisecond},
		"a heavy item behind heavier ones":    {1000, 10, 1010 * time.Millisecond},
		"a heavy item behind ones like it":    {100, 100, 1200 * time.Millisecond},
		"a heavy item behind many light ones": {1, 100, 100 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				waited := make(chan time.Duration, 1)
				f := fair(1, func(j job, took time.Duration) {
					if j.owner == "modest" {
						waited <- took
					}
				})
				for n := range 10_000 {
					require.True(t, f.Add(fmt.Sprint(n%10), job{weight: c.greedy}))
				}
				time.Sleep(time.Second / 2)
				f.Add("modest", job{owner: "modest", weight: c.modest, added: time.Now()})
				require.LessOrEqual(t, <-waited, c.within)
				time.Sleep(24 * time.Hour)
			})
		})
	}
}

func TestOwnersShareByWeight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, served := time.Now(), map[string]int{}
		f := fair(1, func(j job, _ time.Duration) {
			if time.Since(began) <= 30*time.Second {
				served[j.owner] += j.weight
			}
		})
		for range 1000 {
			for _, weight := range []int{20, 100, 500} {
				f.Add(fmt.Sprint(weight), job{owner: fmt.Sprint(weight), weight: weight})
			}
		}
		time.Sleep(time.Hour)
		for _, weight := range served {
			require.InDelta(t, 10_000, weight, 4000)
		}
		require.Len(t, served, 3)
	})
}

func TestAnOwnersItemsKeepTheirOrderAcrossWorkers(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random, added, flushed := rand.New(rand.NewPCG(seed, 0)), map[string]int{}, map[string]int{}
			f := fair(3, func(j job, _ time.Duration) {
				assert.Equal(t, flushed[j.owner], j.nth, "seed %d", seed)
				flushed[j.owner]++
			})
			for range 500 {
				owner := fmt.Sprint(random.IntN(8))
				f.Add(owner, job{owner: owner, nth: added[owner], weight: []int{1, 2, 5, 6, 40}[random.IntN(5)]})
				added[owner]++
				time.Sleep(time.Duration(random.IntN(4)) * time.Millisecond)
			}
			time.Sleep(time.Hour)
			synctest.Wait()
			require.Equal(t, added, flushed)
		})
	}
}

func TestAFullQueueRefusesOnlyThoseAboveTheirShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fair(1, func(job, time.Duration) {})
		f.Room = 100
		require.True(t, f.Add("greedy", job{weight: 500}), "an empty queue takes any item")
		synctest.Wait()
		var taken []bool
		for range 6 {
			taken = append(taken, f.Add("greedy", job{weight: 20}))
		}
		require.Equal(t, 5, slices.Index(taken, false))
		require.True(t, f.Add("modest", job{weight: 20}))
		require.False(t, f.Add("greedy", job{weight: 1}))
		time.Sleep(time.Hour)
	})
}
