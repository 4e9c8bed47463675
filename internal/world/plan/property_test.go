package plan_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func randomWorld(t *testing.T, r *rand.Rand) *sim {
	zones := []world.Zone{crypt}
	zones[0].MaxShards = r.IntN(4)
	for n := range 1 + r.IntN(3) {
		z := world.Zone{Name: fmt.Sprint("area", n), Kind: world.Area, MaxPlayers: 4 + r.IntN(6), MinShards: r.IntN(2) * r.IntN(3)}
		z.SoftCap, z.MaxShards = r.IntN(2)*r.IntN(z.MaxPlayers+1), max(z.MinShards, 1+r.IntN(6))
		zones = append(zones, z)
	}
	s := newSim(t, zones...)
	s.Profile.Idle = wire.Duration([]time.Duration{0, time.Second, time.Minute}[r.IntN(3)])
	s.Proxy = plan.Proxy{AlwaysOn: r.IntN(4) == 0, EndsWithCollection: r.IntN(12) == 0, EndsWithAnyInstance: r.IntN(12) == 0}
	s.Build.Slots = 1 + r.IntN(2)*r.IntN(4)
	return s
}

func (s *sim) happen(r *rand.Rand) {
	some := &plan.Instance{}
	if len(s.Instances) > 0 {
		some = &s.Instances[r.IntN(len(s.Instances))]
	}
	zone := s.Profile.Zones[r.IntN(len(s.Profile.Zones))].Name
	switch n := r.IntN(21); {
	case n < 4:
		s.join(zone, 1+r.IntN(6), 1+r.IntN(2)*r.IntN(4))
	case n < 8:
		s.ready(some)
	case n < 11:
		s.leave(some, 1+r.IntN(10))
	case n == 11:
		s.crash(some)
	case n == 12:
		some.Linked = false
	case n == 13:
		delete(s.lines, zone)
	case n == 14:
		s.noRoom = r.IntN(3) == 0
	case n == 15 && some.Seats != nil:
		some.Seats.Joinable = !some.Seats.Joinable
	case n == 16 && s.Collection != nil:
		s.stop(plan.Stop{Reason: "admin"})
	case n == 17:
		s.behave()
	case n == 18:
		s.patch()
	default:
		s.wait(time.Duration(r.IntN(40_000))*time.Millisecond, nil)
	}
	s.settle()
}

// The simulator checks the invariants of each plan. This adds where every history must end up.
func TestEveryHistorySettles(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			s := randomWorld(t, r)
			for range 80 {
				s.happen(r)
			}
			require.Equal(t, s.look(), s.look(), "the same snapshot gave two plans")

			s.noRoom = false
			s.wait(5*time.Minute, s.behave)
			live := map[string]int{}
			s.each(func(i *plan.Instance) { live[i.Zone]++ })
			for _, z := range s.Profile.Zones {
				if s.Queues[z.Name].Players > 0 && !s.Proxy.Ended {
					require.True(t, z.MaxShards > 0 && live[z.Name] >= z.MaxShards, "players wait for %s, which could grow", z.Name)
				}
			}
			changes := s.starts + s.drains
			s.wait(3*time.Minute, s.behave)
			require.Equal(t, changes, s.starts+s.drains, "instances start and stop while nothing happens")

			clear(s.lines)
			s.empty()
			s.wait(5*time.Minute, s.behave)
			require.Empty(t, s.Backoff)
			if !s.Proxy.AlwaysOn || s.Proxy.Ended {
				require.Nil(t, s.Collection)
				require.Empty(t, s.Containers)
				require.Zero(t, s.next, "a sleeping proxy still costs passes")
				return
			}
			minShards := 0
			for _, z := range s.Profile.Zones {
				minShards += z.MinShards
			}
			require.Len(t, s.Instances, max(minShards, 1))
			for _, c := range s.Containers {
				require.False(t, c.Stale && !s.Proxy.EndsWithAnyInstance, "an empty world still runs an old revision")
			}
		})
	}
}

func TestACrowdStartsJustTheShardsThatItNeeds(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		z := town
		z.MaxPlayers, z.MaxShards = 1+r.IntN(40), 1000
		s, players := newSim(t, z), 0
		for range 1 + r.IntN(20) {
			n := 1 + r.IntN(10)
			s.join(z.Name, n, 1)
			s.settle()
			s.ready(&s.Instances[r.IntN(len(s.Instances))])
			players += n
		}
		s.wait(0, s.behave)
		require.Empty(t, s.Queues, "seed %d", seed)
		require.Equal(t, (players+z.MaxPlayers-1)/z.MaxPlayers, s.starts, "seed %d", seed)
		require.Equal(t, 1, s.opened, "seed %d", seed)
	}
}

// BenchmarkShrink is the planner's worst case: every shard is a candidate for stopping.
func BenchmarkShrink(b *testing.B) {
	for _, shards := range []int{100, 1000} {
		b.Run(fmt.Sprint(shards), func(b *testing.B) {
			z := town
			z.MaxPlayers, z.MaxShards = 1, shards
			s := newSim(b, z)
			s.Proxy.AlwaysOn, s.LinkTimeout = true, time.Hour
			s.run(shards)
			s.empty()
			s.Now = s.Now.Add(idle)
			require.Len(b, s.look().Drain, shards-1)
			for b.Loop() {
				plan.Make(s.Snapshot)
			}
		})
	}
}
