package plan

import (
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// maxStarts caps one pass.
	maxStarts = 200
	// redial is how long the seats of an instance whose link has dropped still count as supply.
	redial = 15 * time.Second
	// dungeonGrace is how long an empty dungeon lasts, if idle is not shorter.
	dungeonGrace = 2 * time.Second
)

func (i Instance) active() bool { return i.State != wire.Draining }

func (i Instance) used() int {
	if i.Seats == nil {
		return i.Players
	}
	return max(i.Seats.Used, i.Players)
}

func (p *planner) in(zone string) []Instance {
	var found []Instance
	for _, i := range p.Instances {
		if i.Zone == zone {
			found = append(found, i)
		}
	}
	return found
}

// free counts the seats that an instance has, or soon will.
func (p *planner) free(i Instance) int {
	switch {
	case !i.active(), i.Seats != nil && !i.Seats.Joinable:
		return 0
	case i.State == wire.Ready && (i.Seats == nil || !i.Seats.Offered) && p.reached(later(i.SeenAt, p.Watching).Add(redial)):
		return 0
	}
	return max(i.MaxPlayers-i.used(), 0)
}

// welcoming reports whether an instance is under its soft cap.
func (p *planner) welcoming(i Instance) bool {
	return p.free(i) > 0 && (i.SoftCap == 0 || i.used() < i.SoftCap)
}

func (p *planner) hasMinShards() bool {
	return slices.ContainsFunc(p.Profile.Zones, func(z world.Zone) bool { return z.MinShards > 0 })
}

// minShards is the zone's, except that an always-on world keeps at least its first area running.
func (p *planner) minShards(z world.Zone) int {
	if p.Proxy.AlwaysOn && !p.hasMinShards() && z.Name == p.Profile.FirstArea().Name {
		return 1
	}
	return z.MinShards
}

func (p *planner) grow() {
	for _, z := range p.Profile.Zones {
		live := p.in(z.Name)
		var wanted []Start
		if z.Kind == world.Dungeon {
			wanted = p.dungeonsWanted(z, live)
		} else {
			wanted = make([]Start, p.shardsWanted(z, live))
		}
		if z.MaxShards > 0 {
			wanted = wanted[:min(len(wanted), max(z.MaxShards-len(live), 0))]
		}
		if len(wanted) > 0 && p.reached(p.plan.Backoff[z.Name].RetryAt) {
			p.start(z, live, wanted)
		}
	}
}

// start gives each new instance the lowest shard that is free.
func (p *planner) start(z world.Zone, live []Instance, wanted []Start) {
	taken := map[int]bool{}
	for _, i := range live {
		taken[i.Shard] = true
	}
	shard := 0
	for _, s := range wanted {
		if len(p.plan.Start) == maxStarts {
			p.lookBy(p.Now)
			return
		}
		for taken[shard] {
			shard++
		}
		s.Zone, s.Shard, taken[shard] = z, shard, true
		p.plan.Start = append(p.plan.Start, s)
	}
}

// shardsWanted counts starting instances as supply, so that a slow start is not ordered twice.
func (p *planner) shardsWanted(z world.Zone, live []Instance) int {
	var free []int
	active := 0
	for _, i := range live {
		if i.active() {
			active++
			free = append(free, p.free(i))
		}
	}
	wanted := max(p.minShards(z)-active, shardsFor(p.Queues[z.Name], free, z.MaxPlayers))
	if wanted == 0 && z.SoftCap > 0 && active > 0 && !slices.ContainsFunc(live, p.welcoming) {
		return 1
	}
	return wanted
}

// shardsFor says how many more shards of a size it takes to seat a queue, each group in one shard.
func shardsFor(q Queue, free []int, size int) int {
	shards, lone := len(free), q.Players
	for _, g := range q.Groups {
		lone -= g.Size
		at := slices.IndexFunc(free, func(seats int) bool { return seats >= g.Size })
		if at < 0 && g.Size <= size {
			free, at = append(free, size), len(free)
		}
		if at >= 0 {
			free[at] -= g.Size
		}
	}
	for _, seats := range free {
		lone -= seats
	}
	return len(free) - shards + (max(lone, 0)+size-1)/size
}

// serves reports whether a dungeon is the one that a group waits for.
func (i Instance) serves(g Group) bool {
	return i.active() && (i.Claim == g.Claim || g.Size == 1 && g.Claim == world.SoloClaim(g.Members[0]) && slices.Contains(i.Members, g.Members[0]))
}

func (p *planner) dungeonsWanted(z world.Zone, live []Instance) []Start {
	var wanted []Start
	claimed := map[string]bool{}
	for _, g := range p.Queues[z.Name].Groups {
		if g.Claim != "" && !claimed[g.Claim] && !slices.ContainsFunc(live, func(i Instance) bool { return i.serves(g) }) {
			claimed[g.Claim] = true
			wanted = append(wanted, Start{Claim: g.Claim, Members: g.Members})
		}
	}
	return wanted
}

// shrink stops the instances that are no longer needed, highest shard first,
// and offers the providers again those that still wait for capacity.
func (p *planner) shrink() {
	byZone := map[string][]Instance{}
	for _, i := range p.Instances {
		if i.active() {
			byZone[i.Zone] = append(byZone[i.Zone], i)
		}
	}
	for _, i := range slices.Backward(p.Instances) {
		if !i.active() {
			continue
		}
		c := p.Containers[i.ContainerID]
		if !c.RetryAt.IsZero() || p.vacantLongEnough(i) {
			others := slices.DeleteFunc(slices.Clone(byZone[i.Zone]), func(other Instance) bool { return other.ID == i.ID })
			if !p.needed(i, others) {
				byZone[i.Zone] = others
				p.plan.Drain = append(p.plan.Drain, Drain{ID: i.ID, Reason: "empty", IfIdle: true})
			} else if !c.RetryAt.IsZero() && p.reached(c.RetryAt) && !slices.Contains(p.plan.Retry, i.ContainerID) {
				p.plan.Retry = append(p.plan.Retry, i.ContainerID)
			}
		}
	}
}

func (p *planner) vacantLongEnough(i Instance) bool {
	grace := p.Profile.Idle.Std()
	if i.Claim != "" {
		grace = min(grace, dungeonGrace)
	}
	return i.State == wire.Ready && i.Seats != nil && i.used() == 0 && p.reached(i.Seats.VacantSince.Add(grace))
}

// needed reports whether the rules would start an instance again if it stopped.
func (p *planner) needed(i Instance, others []Instance) bool {
	z, ok := p.Profile.Zone(i.Zone)
	switch {
	case !ok:
		return false
	case i.Claim != "":
		return slices.ContainsFunc(p.Queues[z.Name].Groups, i.serves)
	}
	return p.shardsWanted(z, others) > 0
}
