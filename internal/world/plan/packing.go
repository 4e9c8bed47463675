package plan

import "github.com/worldtree/worldtree/sdk/go/wire"

// pack gives each new instance a slot: in one of the collection's containers that has room, oldest
// instance first, and otherwise in a new one.
func (p *planner) pack() {
	if p.Build.Slots <= 1 {
		return
	}
	taken, hosts := map[string]map[int]bool{}, []string{}
	for _, i := range p.Instances {
		if taken[i.ContainerID] == nil {
			taken[i.ContainerID] = map[int]bool{}
		}
		taken[i.ContainerID][i.Slot] = true
		c := p.Containers[i.ContainerID]
		open := !c.NoNewInstances && (c.State == wire.Running || c.State == wire.Requested)
		if open && i.hasOwnLink() && i.active() && !p.stale(i) {
			hosts = append(hosts, i.ContainerID)
		}
	}
	starts := p.plan.Start
	for _, host := range hosts {
		for slot := 0; slot < p.Build.Slots && len(starts) > 0; slot++ {
			if !taken[host][slot] {
				starts[0].Host, starts[0].Slot, taken[host][slot] = host, slot, true
				starts = starts[1:]
			}
		}
	}
	for n := range starts {
		starts[n].Slot = n % p.Build.Slots
	}
}

// hasOwnLink reports whether an instance has, or will have, a link that `assign` can be sent on.
func (i Instance) hasOwnLink() bool { return !i.SharesContainer || !i.SeenAt.IsZero() }

// reachable returns the containers that an `assign` can still reach.
func (p *planner) reachable() map[string]bool {
	containers := map[string]bool{}
	for _, i := range p.Instances {
		containers[i.ContainerID] = containers[i.ContainerID] || i.hasOwnLink()
	}
	return containers
}
