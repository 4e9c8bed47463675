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
	// dungeonGrace is how long an empty dungeon lasts, if idle is not shorter.
	dungeonGrace = 2 * time.Second
)

func (i Instance) active() bool { return i.State != wire.Draining && !i.Retired }

// serves reports whether the instance is of the zone's kind.
// If an apply has changed the kind, an older instance keeps its players and takes no new ones.
func (i Instance) serves(z world.Zone) bool { return (i.Claim != "") == (z.Kind == world.Dungeon) }

func (i Instance) used() int {
	if i.Seats == nil {
		return i.Players
	}
	return max(i.Seats.Used, i.Players)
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
		live, wanted := p.zones[z.Name], p.balanceOf(z).wanted()
		if z.MaxShards > 0 {
			room := z.MaxShards
			for _, i := range live {
				room -= count(i.serves(z) && (!i.Retired || z.MaxShards == 1))
			}
			wanted = wanted[:min(len(wanted), max(room, 0))]
		}
		wanted = append(wanted, make([]Start, max(p.replacements(z)-len(wanted), 0))...)
		if len(wanted) > 0 && p.reached(p.plan.Backoff[z.Name].RetryAt) {
			p.start(z, live, wanted)
		}
	}
	p.pack()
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
			p.nextPassBy(p.Now)
			return
		}
		for taken[shard] {
			shard++
		}
		s.Zone, s.Shard, taken[shard] = z, shard, true
		p.plan.Start = append(p.plan.Start, s)
	}
}

// shrink stops the instances that are no longer needed, highest shard first,
// and offers the providers again those that still wait for capacity.
func (p *planner) shrink() {
	balances, active := map[string]*balance{}, 0
	for _, z := range p.Profile.Zones {
		balances[z.Name] = p.balanceOf(z)
	}
	replacing := map[string]bool{}
	for _, i := range p.Instances {
		active += count(i.active())
		replacing[i.Zone] = replacing[i.Zone] ||
			i.active() && i.Claim == "" && p.stale(i) && !p.Proxy.EndsWithAnyInstance
	}
	for _, i := range slices.Backward(p.Instances) {
		retryAt := p.Containers[i.ContainerID].RetryAt
		waits := !retryAt.IsZero()
		switch b, known := balances[i.Zone]; {
		case !i.active(), !waits && !p.vacantLongEnough(i):
		case replacing[i.Zone] && !p.stale(i):
			if waits && p.reached(retryAt) { // a replacement is needed, however empty its zone is
				p.plan.Retry = append(p.plan.Retry, i.ContainerID)
			}
		case !waits && active == 1 && i.Claim == "" && !p.plan.IdleSince.IsZero():
			// The last shard of an empty world stops with its collection, which is then archived as idle.
		case !known || b.remove(i):
			active--
			p.plan.Drain = append(p.plan.Drain, Drain{ID: i.ID, Reason: "empty", IfIdle: true})
		case waits && !p.stale(i) && p.reached(retryAt):
			p.plan.Retry = append(p.plan.Retry, i.ContainerID)
		}
	}
	slices.Sort(p.plan.Retry)
	p.plan.Retry = slices.Compact(p.plan.Retry) // instances may share a container
}

func (p *planner) vacantLongEnough(i Instance) bool {
	grace := p.Profile.Idle.Std()
	if i.Claim != "" {
		grace = min(grace, dungeonGrace)
	}
	return i.State == wire.Ready && i.Seats != nil && i.used() == 0 && p.reached(i.Seats.VacantSince.Add(grace))
}
