package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// startLost is when a Start with no recorded outcome is given up.
	startLost = StartCall + 2*time.Second
	// exitGrace is how long the link of a game that has exited gets to deliver what it had sent.
	exitGrace = 2 * time.Second
	// stopLost is when a container that no provider confirms as gone is no longer waited for.
	stopLost = 10 * time.Minute
	// maxBackoff caps the wait between starts. A zone that has not failed for as long has its failures cleared.
	maxBackoff = time.Minute
	// earlyQuit is how soon after `ready` a quit counts as a failure.
	earlyQuit = 10 * time.Second
	// QuitWindow is how long a quit is of interest. It ends before the zone's failures are cleared,
	// so that none counts twice.
	QuitWindow = maxBackoff / 2
	// DrainGrace is the most of its time that a draining game gets again after the manager's own trouble.
	DrainGrace = 10 * time.Second
	// MaxTransferDelay is the most by which transfers and delays put off a drain's deadline, or start_timeout.
	MaxTransferDelay = time.Hour
)

const unconfirmed = "the provider did not confirm the start"

// endInstances ends the instances that are over, and leaves the others in p.Instances and p.zones.
func (p *planner) endInstances() {
	live, reachable := make([]Instance, 0, len(p.Instances)), p.reachable()
	for _, i := range p.Instances {
		fault, deferrable := p.fault(i)
		end := End{ID: i.ID, State: wire.Stopped, IfNoTransfer: deferrable}
		switch {
		case i.State == wire.Draining && i.SeenAt.IsZero():
			end.Reason = i.Reason // it never linked, so it has nothing to save
		case fault == "" && !reachable[i.ContainerID]:
			end.Reason = "its container had no link left to assign it on"
		case fault == "":
			live = append(live, i)
			continue
		case i.State == wire.Draining:
			end.Reason, end.Unsaved = i.Reason+"; "+fault, p.unsaved(i, fault)
		default:
			end.State, end.Reason, end.Unsaved = wire.Failed, fault, p.unsaved(i, fault)
			if c := p.Containers[i.ContainerID]; !c.PassedOver && !c.Stale {
				p.recordZoneFailure(i, fault)
				p.recordTrialFailure(i, fault)
			}
		}
		p.plan.End = append(p.plan.End, end)
	}
	p.Instances, p.zones = live, map[string][]Instance{}
	for _, i := range live {
		p.zones[i.Zone] = append(p.zones[i.Zone], i)
	}
}

// fault says why an instance cannot go on, if it cannot, and whether a transfer could still put that off.
func (p *planner) fault(i Instance) (reason string, deferrable bool) {
	c := p.Containers[i.ContainerID]
	startTimeout, served := p.Profile.StartTimeout.Std(), later(p.HealthySince, i.DelayedAt)
	startBy := later(p.startedAt(i), p.HealthySince).Add(startTimeout)
	switch {
	case i.Crash != "":
		return i.Crash, false
	case c.State == wire.Gone:
		if !i.Linked || p.reached(c.EndedAt.Add(exitGrace)) {
			return cmp.Or(c.Reason, "its container has gone"), false
		}
	case !c.RetryAt.IsZero():
		// It waits for capacity, for as long as it is wanted.
	case c.State == wire.Requested && p.reached(later(c.AttemptAt.Add(startLost), p.HealthySince.Add(2*time.Second))):
		return unconfirmed, false
	case i.State == wire.Draining && p.reached(postpone(p.drainDeadline(i), i.TransferUntil)):
		return "the game did not say done before the drain deadline", p.deferrable(p.drainDeadline(i))
	case !i.SharesContainer && i.SeenAt.IsZero() && !c.LinkBy.IsZero() &&
		p.reached(later(c.LinkBy, served.Add(reconnectGrace))):
		return "the server that was claimed did not link; " +
			"its machine may be lost, or it cannot reach WORLDTREE_URL", false
	case i.State == wire.Starting &&
		p.reached(postpone(startBy, later(i.TransferUntil, i.DelayedAt).Add(startTimeout))):
		// A game starts only after its download, so the timeout runs again from then.
		if i.SeenAt.IsZero() {
			return fmt.Sprintf("the game did not link within start_timeout (%s); "+
				"check its log, and that it can reach WORLDTREE_URL", startTimeout), false
		}
		return fmt.Sprintf("the game linked but did not say ready within start_timeout (%s); check its log",
			startTimeout), p.deferrable(startBy)
	case !i.ReadyAt.IsZero() && p.reached(later(i.SeenAt, served).Add(p.LinkTimeout)):
		return fmt.Sprintf("the game was silent for link_timeout (%s)", p.LinkTimeout), false
	}
	return "", false
}

// postpone moves a deadline to the time that a transfer needs, within bounds.
func postpone(deadline, needed time.Time) time.Time {
	return deadline.Add(min(later(deadline, needed).Sub(deadline), MaxTransferDelay))
}

func (p *planner) deferrable(deadline time.Time) bool { return p.Now.Sub(deadline) < MaxTransferDelay }

// unsaved says why an instance that ends by a fault has lost its last save, if it has. A game on the link saves
// as it goes, so only a drain asks one of it. A kept folder always needs one, and a dungeon's is not kept.
func (p *planner) unsaved(i Instance, fault string) string {
	owed := i.State == wire.Draining || p.Containers[i.ContainerID].KeepsFolder && i.Claim == ""
	if !owed || i.ReadyAt.IsZero() || i.Crash != "" {
		return ""
	}
	return "the last save was not confirmed: " + fault
}

func (p *planner) startedAt(i Instance) time.Time {
	return later(p.Containers[i.ContainerID].AttemptAt, i.CreatedAt)
}

func (p *planner) drainDeadline(i Instance) time.Time {
	return DrainDeadline(i.DrainAt, i.DrainUntil, p.HealthySince, i.DelayedAt)
}

// DrainDeadline gives a game some of its time again if an outage or a delay kept it from saving.
func DrainDeadline(drainAt, until, healthySince, delayedAt time.Time) time.Time {
	grace := min(until.Sub(drainAt), DrainGrace)
	return postpone(later(until, healthySince.Add(grace)), delayedAt.Add(grace))
}

// recordZoneFailure counts an instance's fault against its zone.
func (p *planner) recordZoneFailure(i Instance, fault string) {
	if !i.ReadyAt.IsZero() && (i.Claim != "" || p.Now.Sub(i.ReadyAt) >= maxBackoff) {
		return // It cannot be part of a restart storm, and a large zone loses one now and then.
	}
	if !i.ReadyAt.IsZero() {
		fault = ""
	}
	p.backOff(i.Zone, p.startedAt(i), fault)
}

// recordEarlyQuits keeps a zone that is restarted by rule from looping on a game that is done as soon as it is ready.
func (p *planner) recordEarlyQuits() {
	for _, q := range p.Quits {
		zone, known := p.Profile.Zone(q.Zone)
		if known && p.minShards(zone) > 0 && q.EndedAt.Sub(q.ReadyAt) < earlyQuit &&
			!q.StartedAt.Before(p.plan.Backoff[q.Zone].FailedAt) {
			p.backOff(q.Zone, q.StartedAt, "")
		}
	}
}

// backOff delays the zone's next start: not at all after one failure, then 1s, 2s, 4s and so on.
// Instances that were started before the last failure share it.
func (p *planner) backOff(zone string, startedAt time.Time, startFailure string) {
	b := p.plan.Backoff[zone]
	if b.Failures == 0 || !startedAt.Before(b.FailedAt) {
		b.Failures++
		b.FailedAt, b.RetryAt = p.Now, p.Now
		if b.Failures > 1 {
			b.RetryAt = p.Now.Add(min(time.Second<<min(b.Failures-2, 10), maxBackoff))
		}
	}
	b.Build, b.StartFailure = p.Build.ID, startFailure
	p.plan.Backoff[zone] = b
}

// resetBackoffs lets a build that may have been fixed start at once,
// without waiting for a hanging start of the one that failed.
func (p *planner) resetBackoffs() {
	for zone, b := range p.Backoff {
		if b.Build != "" && b.Build != p.Build.ID {
			delete(p.plan.Backoff, zone)
			p.replaced[zone] = b.StartFailure != ""
		}
	}
}

// clearOldFailures forgets a zone's failures once the instances that followed them have lasted.
// Later ones do not count, or a zone that keeps starting instances would never be cleared.
func (p *planner) clearOldFailures() {
	for zone, b := range p.plan.Backoff {
		since, starting := b.RetryAt, false
		for _, i := range p.zones[zone] {
			if p.startedAt(i).Before(b.RetryAt.Add(maxBackoff)) {
				since, starting = later(since, i.ReadyAt), starting || i.State == wire.Starting
			}
		}
		if p.Proxy.Ended || !starting && p.reached(since.Add(maxBackoff)) {
			delete(p.plan.Backoff, zone)
		}
	}
}

// releaseContainers stops the containers that hold no live instance.
func (p *planner) releaseContainers() {
	needed := map[string]bool{}
	for _, i := range p.Instances {
		needed[i.ContainerID] = true
	}
	for _, id := range slices.Sorted(maps.Keys(p.Containers)) {
		switch c := p.Containers[id]; {
		case needed[id] || c.State == wire.Gone:
		case c.State != wire.Stopping:
			p.plan.Release = append(p.plan.Release, id)
		case !c.RetryAt.IsZero(), !c.Placed && p.reached(c.AttemptAt.Add(startLost)),
			p.reached(c.StoppingAt.Add(stopLost)):
			// Should it turn up after all, the sweep stops it.
			p.plan.Forget = append(p.plan.Forget, id)
		}
	}
}
