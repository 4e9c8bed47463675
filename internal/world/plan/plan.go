package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// StartCall is how long a provider's Start may take.
	StartCall = 8 * time.Second

	// Events bring passes at once. These are the periods that make up for lost ones.
	steadyPeriod  = 30 * time.Second
	waitingPeriod = 5 * time.Second
)

// planner is a snapshot and the plan that is being made from it.
type planner struct {
	Snapshot
	plan Plan
	// zones holds the instances that are still live, by zone.
	zones map[string][]Instance
	// replaced marks the zones whose last start failed on a build that is no longer the serving one.
	replaced map[string]bool
}

// Make plans one pass.
func Make(s Snapshot) Plan {
	p := &planner{Snapshot: s, replaced: map[string]bool{}}
	p.plan = Plan{Backoff: map[string]Backoff{}, Reasons: map[string]Reason{}}
	maps.Copy(p.plan.Backoff, s.Backoff)
	if s.Collection != nil {
		p.plan.IdleSince = s.Collection.IdleSince
	}

	p.resetBackoffs()
	p.endInstances()
	p.recordEarlyQuits()
	p.releaseContainers()
	p.clearOldFailures()
	switch {
	case s.Collection == nil:
		p.wake()
	case s.Collection.State == wire.Stopping:
		p.archive()
	default:
		p.run()
	}
	p.explain()
	p.schedule()
	return p.plan
}

// reached reports whether a deadline has come, and otherwise has the next pass made by then.
func (p *planner) reached(deadline time.Time) bool {
	if !p.Now.Before(deadline) {
		return true
	}
	p.nextPassBy(deadline)
	return false
}

func (p *planner) nextPassBy(at time.Time) {
	if p.plan.Next.IsZero() || at.Before(p.plan.Next) {
		p.plan.Next = at
	}
}

func (p *planner) alwaysOn() bool { return p.Proxy.AlwaysOn && !p.Proxy.Closed }

func (p *planner) wake() {
	if !p.Proxy.Ended && !p.Closing && (p.alwaysOn() || len(p.Queues) > 0) {
		p.grow()
		p.plan.Open = len(p.plan.Start) > 0
	}
}

func (p *planner) archive() {
	for _, i := range p.Instances {
		if i.State != wire.Draining {
			p.plan.Drain = append(p.plan.Drain, Drain{ID: i.ID, Reason: "stopping"})
		}
	}
	if len(p.Instances) == 0 && len(p.plan.End) == 0 {
		p.plan.Archive = true
		p.plan.EndProxy = !p.Proxy.Ended &&
			(p.Proxy.EndsWithCollection || p.Proxy.EndsWithAnyInstance && p.Collection.LostInstance)
	}
}

func (p *planner) run() {
	switch {
	case len(p.plan.End) > 0:
		// The next pass, which follows at once, sees what the endings mean.
	case p.Proxy.Ended:
		p.plan.Stop = &Stop{Reason: "proxy_ended"}
	case p.Proxy.EndsWithAnyInstance && p.Collection.LostInstance:
		p.plan.Stop, p.plan.EndProxy = &Stop{Reason: "instance_ended"}, true
	case p.Closing:
		p.plan.Stop = &Stop{Reason: "shutdown"}
	default:
		if reason := p.idleReason(); reason != "" {
			p.plan.Stop = &Stop{Reason: reason, IfIdle: true}
			return
		}
		p.roll()
		p.checkTrialCapacity()
		p.grow()
		p.shrink()
	}
}

// idleReason says why the collection is no longer needed, if it is not.
func (p *planner) idleReason() string {
	occupied := func(i Instance) bool { return i.used() > 0 }
	if p.Proxy.AlwaysOn || len(p.Queues) > 0 || slices.ContainsFunc(p.Instances, occupied) {
		p.plan.IdleSince = time.Time{}
		return ""
	}
	if p.plan.IdleSince.IsZero() {
		p.plan.IdleSince = p.Now
	}
	since := p.plan.IdleSince
	for _, i := range p.Instances {
		if i.Seats != nil {
			since = later(since, i.Seats.VacantSince) // somebody came and went between passes
		}
	}

	switch empty := len(p.Instances) == 0; {
	case empty && p.Collection.State == wire.Starting:
		for _, zone := range p.Profile.Zones {
			if failure := p.plan.Backoff[zone.Name].StartFailure; failure != "" {
				return wire.ReasonStartFailed + ": " + failure
			}
		}
		return "idle"
	case empty && p.Collection.Done && !p.hasMinShards():
		return "done"
	case p.reached(since.Add(p.Profile.Idle.Std())):
		return "idle"
	}
	return ""
}

// explain records why players wait.
func (p *planner) explain() {
	stillStopping := p.Collection != nil && p.Collection.State == wire.Stopping && !p.plan.Archive
	if p.Closing || stillStopping || p.plan.Stop != nil && !p.plan.Stop.IfIdle {
		p.plan.Reasons[Everywhere] = Reason{Reason: wire.ReasonStopping}
		return
	}
	for zone, b := range p.plan.Backoff {
		readySince := func(i Instance) bool { return i.ReadyAt.After(b.FailedAt) }
		if b.StartFailure != "" && !slices.ContainsFunc(p.zones[zone], readySince) {
			p.plan.Reasons[zone] = Reason{wire.ReasonStartFailed, world.StartFailed}
		}
	}
	for _, i := range p.Instances {
		if c := p.Containers[i.ContainerID]; c.State == wire.Requested && c.Reason != "" {
			p.plan.Reasons[i.Zone] = Reason{wire.ReasonNoCapacity, world.NoCapacity}
		}
	}
	for _, zone := range p.Profile.Zones {
		live := p.zones[zone.Name]
		if zone.MaxShards > 0 && len(live) >= zone.MaxShards && !slices.ContainsFunc(live, Instance.active) {
			p.plan.Reasons[zone.Name] = Reason{Reason: wire.ReasonStopping}
		}
	}
}

func (p *planner) schedule() {
	plan := &p.plan
	if len(plan.End)+len(plan.Drain)+len(plan.Retire)+len(plan.Release) > 0 || plan.Stop != nil || plan.Archive {
		p.nextPassBy(p.Now)
	}
	if len(plan.Start)+len(plan.Retry) > 0 {
		// The game may never come up, or this replica may die before it has told a provider.
		p.nextPassBy(p.Now.Add(min(startLost, p.Profile.StartTimeout.Std())))
	}
	if len(p.Queues) > 0 {
		p.nextPassBy(p.Now.Add(waitingPeriod))
	}
	if !p.Expiry.IsZero() {
		p.nextPassBy(later(p.Expiry, p.Now.Add(20*time.Millisecond)))
	}
	if p.Collection != nil || plan.Open || len(p.Containers) > len(plan.Forget) ||
		p.Closing && p.alwaysOn() && !p.Proxy.Ended {
		p.nextPassBy(p.Now.Add(steadyPeriod))
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
