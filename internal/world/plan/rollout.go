package plan

import (
	"fmt"
	"slices"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// StallAfter is how many failed starts give up a revision that is on trial.
const StallAfter = 3

const rollout = "rollout"

// stale reports whether an instance should make way, for a new revision or for one on another machine.
func (p *planner) stale(i Instance) bool {
	c := p.Containers[i.ContainerID]
	return c.Stale || c.Leaving
}

// runsSideBySide reports whether a zone's old and new revision may run side by side. One of a single shard is never
// run twice, and a world that ends with any instance must not lose one merely because it has emptied.
func (p *planner) runsSideBySide(z world.Zone) bool {
	return z.Kind == world.Area && z.MaxShards > 1 && !p.Proxy.EndsWithAnyInstance
}

// roll moves the collection on to the serving revision, and throws nobody out before the deadline.
// What it drains or retires no longer counts as supply in this pass.
func (p *planner) roll() {
	for _, z := range p.Profile.Zones {
		live := p.zones[z.Name]
		replaced := p.runsSideBySide(z) && slices.ContainsFunc(live, func(i Instance) bool {
			return i.active() && i.State == wire.Ready && !p.stale(i)
		})
		for n, i := range live {
			if i.State == wire.Draining || !p.stale(i) {
				continue
			}
			if drain, ok := p.rolloutDrain(z, i); ok {
				p.plan.Drain, live[n].State = append(p.plan.Drain, drain), wire.Draining
			} else if replaced && !i.Retired {
				p.plan.Retire, live[n].Retired = append(p.plan.Retire, i.ID), true
			}
		}
	}
	for n, i := range p.Instances {
		if p.stale(i) {
			live := p.zones[i.Zone]
			p.Instances[n] = live[slices.IndexFunc(live, func(other Instance) bool { return other.ID == i.ID })]
		}
	}
}

// rolloutDrain says whether an instance of an old revision should go now.
func (p *planner) rolloutDrain(z world.Zone, i Instance) (Drain, bool) {
	empty := i.State == wire.Ready && i.Seats != nil && i.used() == 0
	switch {
	case !p.Containers[i.ContainerID].RetryAt.IsZero():
		return Drain{ID: i.ID, Reason: rollout}, true // it has not begun to start
	case i.State == wire.Starting && p.replaced[z.Name] && p.Containers[i.ContainerID].Stale:
		return Drain{ID: i.ID, Reason: rollout}, true // the last one like it never became ready
	case empty && z.Kind == world.Area && !p.Proxy.EndsWithAnyInstance &&
		(i.Retired || !p.runsSideBySide(z) || p.minShards(z) == 0):
		return Drain{ID: i.ID, Reason: rollout, IfIdle: true}, true
	}
	// Only a lone shard has to make way before the new revision is known to work.
	mayGo := i.Retired || !p.runsSideBySide(z) && (z.Kind == world.Area || !p.Build.OnTrial)
	// The deadline is the revision's, and has nothing to do with a move.
	timed := p.Containers[i.ContainerID].Stale && !p.Build.Deadline.IsZero()
	return Drain{ID: i.ID, Reason: rollout}, mayGo && timed && p.reached(p.Build.Deadline)
}

// replacements counts the shards to start beside those of an old revision, even past max_shards.
func (p *planner) replacements(z world.Zone) int {
	old, fresh := 0, 0
	for _, i := range p.zones[z.Name] {
		old += count(i.active() && p.stale(i))
		fresh += count(i.active() && !p.stale(i))
	}
	if old == 0 || !p.runsSideBySide(z) {
		return 0
	}
	return max(max(p.minShards(z), 1)-fresh, 0)
}

// recordTrialFailure counts a failed start against a revision on trial, unless its provider was at fault.
func (p *planner) recordTrialFailure(i Instance, fault string) {
	excused := p.Containers[i.ContainerID].ProviderFault || fault == unconfirmed
	if p.Build.OnTrial && !excused && !p.stale(i) && i.ReadyAt.IsZero() && p.plan.Blame == nil {
		p.plan.Blame = &Blame{Failures: 1, Reason: fault}
	}
}

// checkTrialCapacity gives up a revision on trial that no provider finds room for: in a warm pool,
// that is how a game that never comes up shows.
func (p *planner) checkTrialCapacity() {
	timeout := p.Profile.StartTimeout.Std()
	for _, i := range p.Instances {
		c, deadline := p.Containers[i.ContainerID], later(i.CreatedAt, p.HealthySince).Add(timeout)
		if p.Build.OnTrial && !c.Stale && !c.RetryAt.IsZero() && p.reached(deadline) {
			reason := fmt.Sprintf("no provider had a server of it within start_timeout (%s): %s", timeout, c.Reason)
			p.plan.Blame = &Blame{Failures: StallAfter, Reason: reason}
		}
	}
}
