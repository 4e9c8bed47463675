package plan_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const idle = 5 * time.Minute

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	town  = world.Zone{Name: "town", Kind: world.Area, MaxPlayers: 40, MaxShards: 10}
	crypt = world.Zone{Name: "crypt", Kind: world.Dungeon, MaxPlayers: 5}
)

// sim stands in for the stores, the providers and the games of one proxy.
// It applies plans as the loop does, and fails the test on one that breaks an invariant.
type sim struct {
	plan.Snapshot
	t       testing.TB
	lines   map[string][]plan.Group
	noRoom  bool
	next    time.Time
	ids     int
	starts  int
	drains  int
	opened  int
	stopped []string
	newest  string // container
}

func newSim(t testing.TB, zones ...world.Zone) *sim {
	return &sim{t: t, lines: map[string][]plan.Group{}, Snapshot: plan.Snapshot{
		Now: epoch, HealthySince: epoch.Add(-time.Hour), LinkTimeout: time.Minute, Containers: map[string]plan.Container{},
		Profile: world.Profile{Idle: wire.Duration(idle), StartTimeout: wire.Duration(time.Minute), Drain: wire.Duration(30 * time.Second), Zones: zones},
	}}
}

// join queues n groups of a size.
func (s *sim) join(zone string, n, size int) {
	z, _ := s.Profile.Zone(zone)
	for range n {
		g := plan.Group{Size: size}
		if z.Kind == world.Dungeon {
			for range size {
				g.Members = append(g.Members, s.id())
			}
			g.Claim = world.GroupClaim(g.Members)
		}
		s.lines[zone] = append(s.lines[zone], g)
	}
}

func (s *sim) id() string {
	s.ids++
	return fmt.Sprint(s.ids)
}

// fill seats an area's line in order, and each dungeon's group when it can.
func (s *sim) fill() {
	s.Queues = map[string]plan.Queue{}
	for zone, line := range s.lines {
		var q plan.Queue
		for _, g := range line {
			at := slices.IndexFunc(s.Instances, func(i plan.Instance) bool {
				return i.Zone == zone && i.State == wire.Ready && !i.Retired && i.Claim == g.Claim && i.Seats.Joinable && i.Seats.Used+g.Size <= i.MaxPlayers
			})
			if at >= 0 && (g.Claim != "" || q.Players == 0) {
				s.Instances[at].Seats.Used += g.Size
			} else {
				q.Players, q.Groups = q.Players+g.Size, append(q.Groups, g)
			}
		}
		if s.lines[zone] = q.Groups; q.Players == len(q.Groups) && zone != crypt.Name {
			q.Groups = nil
		}
		if q.Players > 0 {
			s.Queues[zone] = q
		}
	}
}

func (s *sim) ready(i *plan.Instance) {
	if i.State == wire.Starting && s.Containers[i.ContainerID].State == wire.Running {
		i.State, i.Linked, i.SeenAt, i.ReadyAt = wire.Ready, true, s.Now, s.Now
		i.Seats = &plan.Seats{Offered: true, Joinable: true, VacantSince: s.Now}
		if s.Collection.State == wire.Starting {
			s.Collection.State = wire.Running
		}
	}
}

func (s *sim) leave(i *plan.Instance, players int) {
	if i.Seats != nil && i.Seats.Used > 0 {
		i.Seats.Used, i.Seats.VacantSince = max(i.Seats.Used-players, 0), s.Now
	}
}

func (s *sim) crash(i *plan.Instance) {
	if c := s.Containers[i.ContainerID]; c.State == wire.Running {
		c.State, c.Reason, c.EndedAt = wire.Gone, "exit 1", s.Now
		s.Containers[i.ContainerID], i.Linked = c, false
	}
}

// patch applies a changed build.
func (s *sim) patch() {
	for id, c := range s.Containers {
		c.Stale = true
		s.Containers[id] = c
	}
}

func (s *sim) each(do func(*plan.Instance)) {
	for n := range s.Instances {
		do(&s.Instances[n])
	}
}

func (s *sim) find(id string) *plan.Instance {
	at := slices.IndexFunc(s.Instances, func(i plan.Instance) bool { return i.ID == id })
	require.GreaterOrEqual(s.t, at, 0, "instance %s is not live", id)
	return &s.Instances[at]
}

func (s *sim) end(id string) {
	i := *s.find(id)
	s.Collection.LostInstance = s.Collection.LostInstance || !i.ReadyAt.IsZero()
	s.Instances = slices.DeleteFunc(s.Instances, func(i plan.Instance) bool { return i.ID == id })
	shared := slices.ContainsFunc(s.Instances, func(other plan.Instance) bool { return other.ContainerID == i.ContainerID })
	if s.Containers[i.ContainerID].State == wire.Gone && !shared {
		delete(s.Containers, i.ContainerID)
	}
}

func (s *sim) drain(i *plan.Instance, reason string, ifIdle bool) {
	require.False(s.t, ifIdle && i.Seats != nil && i.Seats.Used > 0, "an occupied instance is stopped as idle")
	if i.State != wire.Draining {
		i.State, i.Reason, i.Seats, i.DrainAt, i.DrainUntil = wire.Draining, reason, nil, s.Now, s.Now.Add(s.Profile.Drain.Std())
		s.drains++
	}
}

func (s *sim) stop(stop plan.Stop) {
	s.Collection.State, s.stopped = wire.Stopping, append(s.stopped, stop.Reason)
	s.each(func(i *plan.Instance) { s.drain(i, stop.Reason, stop.IfIdle) })
}

func (s *sim) launch(containerID string) {
	s.Containers[containerID] = plan.Container{State: wire.Running, Placed: true, AttemptAt: s.Now}
	if s.noRoom {
		s.Containers[containerID] = plan.Container{State: wire.Requested, Reason: "no room", AttemptAt: s.Now, RetryAt: s.Now.Add(5 * time.Second)}
	}
}

func (s *sim) apply(p plan.Plan) {
	for _, e := range p.End {
		s.end(e.ID)
	}
	for _, d := range p.Drain {
		i := s.find(d.ID)
		require.False(s.t, d.Reason == "rollout" && s.Build.Deadline.IsZero() && i.Seats != nil && i.Seats.Used > 0, "a roll-out kicks somebody")
		s.drain(i, d.Reason, d.IfIdle)
	}
	for _, id := range p.Retire {
		s.find(id).Retired = true
	}
	switch {
	case p.Open:
		require.Nil(s.t, s.Collection, "a second live collection")
		s.Collection = &plan.Collection{State: wire.Starting}
		s.opened++
	case p.Stop != nil:
		require.NotEqual(s.t, wire.Stopping, s.Collection.State)
		s.stop(*p.Stop)
	case p.Archive:
		require.Empty(s.t, s.Instances, "archived with live instances")
		s.Collection = nil
	case s.Collection != nil:
		s.Collection.IdleSince = p.IdleSince
	}
	for _, start := range p.Start {
		s.start(start)
	}
	for _, id := range p.Retry {
		s.launch(id)
	}
	for _, id := range slices.Concat(p.Release, p.Forget) {
		require.False(s.t, slices.ContainsFunc(s.Instances, func(i plan.Instance) bool { return i.ContainerID == id }), "a live instance loses its container")
		delete(s.Containers, id)
	}
	for _, b := range p.Backoff {
		require.False(s.t, b.RetryAt.After(s.Now.Add(time.Minute)), "the back-off is past its cap")
	}
	s.Backoff, s.next, s.Proxy.Ended = p.Backoff, p.Next, s.Proxy.Ended || p.EndProxy
}

func (s *sim) start(start plan.Start) {
	require.True(s.t, s.Collection != nil && s.Collection.State != wire.Stopping && !s.Proxy.Ended, "a start with no collection to run in")
	z, live := start.Zone, 0
	require.False(s.t, s.Now.Before(s.Backoff[z.Name].RetryAt), "a start during the back-off")
	for _, i := range s.Instances {
		if i.Zone == z.Name {
			// During a roll-out the old revision's shards do not count, unless the zone has just one.
			if z.MaxShards == 1 || !s.Containers[i.ContainerID].Stale {
				live++
			}
			require.False(s.t, i.Shard == start.Shard, "two live instances on one channel")
			require.False(s.t, i.Claim != "" && i.Claim == start.Claim && i.State != wire.Draining, "two dungeons for one claim")
		}
	}
	require.True(s.t, z.MaxShards == 0 || live < z.MaxShards, "more than max_shards")
	id := s.id()
	s.starts++
	further := start.Host != "" || start.Slot > 0
	if !further {
		s.newest = id
		s.launch(id)
	}
	container := cmp.Or(start.Host, s.newest)
	require.Less(s.t, start.Slot, max(s.Build.Slots, 1))
	require.False(s.t, s.Containers[container].Stale, "a new instance of an old revision")
	require.False(s.t, slices.ContainsFunc(s.Instances, func(i plan.Instance) bool { return i.ContainerID == container && i.Slot == start.Slot }), "two instances in one slot")
	s.Instances = append(s.Instances, plan.Instance{
		ID: id, ContainerID: container, Slot: start.Slot, SharesContainer: further, CreatedAt: s.Now, Zone: z.Name, Shard: start.Shard, State: wire.Starting,
		MaxPlayers: z.MaxPlayers, SoftCap: z.SoftCap, Claim: start.Claim, Members: start.Members,
	})
	slices.SortFunc(s.Instances, func(a, b plan.Instance) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), a.Shard-b.Shard) })
}

// look makes a plan and does not apply it.
func (s *sim) look() plan.Plan {
	s.fill()
	backoff := maps.Clone(s.Backoff)
	p := plan.Make(s.Snapshot)
	require.True(s.t, maps.Equal(backoff, s.Backoff), "the snapshot was changed")
	return p
}

// settle makes passes until none is due.
func (s *sim) settle() {
	for range 20 {
		if s.apply(s.look()); s.next.IsZero() || s.next.After(s.Now) {
			return
		}
	}
	s.t.Fatalf("every pass asks for another at once: %+v", s.look())
}

// wait moves time, with a pass only when a plan has asked for one. After each, the games do as they are told.
func (s *sim) wait(d time.Duration, games func()) {
	for until := s.Now.Add(d); ; {
		s.each(func(i *plan.Instance) {
			if i.Linked {
				i.SeenAt = s.Now
			}
		})
		s.settle()
		for games != nil {
			starts, drains := s.starts, s.drains
			games()
			if s.settle(); starts == s.starts && drains == s.drains {
				break
			}
		}
		if s.next.IsZero() || s.next.After(until) {
			s.Now = until
			return
		}
		s.Now = s.next
	}
}

// behave has every game that starts say ready, and every one that drains say done.
func (s *sim) behave() {
	s.each(s.ready)
	for _, i := range slices.Clone(s.Instances) {
		if i.State == wire.Draining {
			s.end(i.ID)
		}
	}
}

// run seats n lone players in the town.
func (s *sim) run(n int) {
	s.join(town.Name, n, 1)
	s.wait(0, s.behave)
}

func (s *sim) empty() { s.each(func(i *plan.Instance) { s.leave(i, i.MaxPlayers) }) }
