package reconcile

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world/plan"
)

// errOvertaken rolls a plan back because the proxy is no longer as it was observed.
var errOvertaken = errors.New("the plan was overtaken")

// pass observes, plans and applies once, and says when to look again. running ends when the replica stops.
func (l *Loop) pass(ctx, running context.Context, v *view) (time.Time, error) {
	err := l.observe(ctx, v)
	if err != nil {
		return time.Time{}, err
	}
	p := plan.Make(v.Snapshot)
	if err = l.closeIdle(ctx, v, p); err == nil {
		err = l.closeEnding(ctx, v, p)
	}
	if err == nil && changes(v, p) {
		var done *applied
		if done, err = l.apply(ctx, v, p); err == nil {
			l.afterCommit(ctx, running, v, p, done)
		}
	}
	if errors.Is(err, errOvertaken) {
		return v.Now.Add(100 * time.Millisecond), nil
	}
	if err != nil {
		return time.Time{}, err
	}
	l.occupancy.Refresh(v.lease.ProxyID)
	v.lease.Queued = 0 // which is stored with the lease's release, for the overview to sum
	for _, q := range v.Queues {
		v.lease.Queued += q.Players
	}
	if v.Collection == nil && !p.Open && len(v.Queues) == 0 {
		return p.Next, nil // a sleeping proxy keeps nothing in Redis
	}
	return p.Next, l.seats.Explain(ctx, v.lease.ProxyID, v.reasons, p.Reasons)
}

// changes reports whether the plan has anything to commit. Most have not.
func changes(v *view, p plan.Plan) bool {
	sameBackoff := maps.EqualFunc(v.Backoff, p.Backoff, func(a, b plan.Backoff) bool { return a == b })
	return visible(p) || len(p.Retry) > 0 || p.Blame != nil || !sameBackoff ||
		v.Collection != nil && !v.Collection.IdleSince.Equal(p.IdleSince)
}

// visible reports whether the plan changes what those who watch the collection see.
func visible(p plan.Plan) bool {
	return len(p.Start)+len(p.Drain)+len(p.End)+len(p.Retire)+len(p.Release)+len(p.Forget) > 0 ||
		p.Stop != nil || p.Archive
}

// idle lists the instances that the plan stops only if they are still empty.
// whole says that it stops the collection on that condition.
func idle(v *view, p plan.Plan) (ids []string, whole bool) {
	if p.Stop != nil && p.Stop.IfIdle {
		return v.instanceIDs(), true
	}
	for _, d := range p.Drain {
		if d.IfIdle {
			ids = append(ids, d.ID)
		}
	}
	return ids, false
}

func (v *view) instanceIDs() []string {
	ids := make([]string, len(v.Instances))
	for n, i := range v.Instances {
		ids[n] = i.ID
	}
	return ids
}

// closeIdle closes idle instances to joins before they are stopped, so that no ticket points to a stopping one.
func (l *Loop) closeIdle(ctx context.Context, v *view, p plan.Plan) error {
	ids, whole := idle(v, p)
	if len(ids) == 0 && !whole {
		return nil
	}
	closed, err := l.seats.WithdrawIdle(ctx, v.proxy.ID, whole, ids...)
	if err == nil && !closed {
		return errOvertaken
	}
	return err
}

// closeEnding closes to joins the instances that the plan ends or stops even if they have players.
// It comes before the commit, so that nobody who has read of the end is then given a ticket.
func (l *Loop) closeEnding(ctx context.Context, v *view, p plan.Plan) error {
	var ids []string
	if p.Stop != nil && !p.Stop.IfIdle {
		ids = v.instanceIDs()
	}
	for _, e := range p.End {
		ids = append(ids, e.ID)
	}
	return l.seats.Withdraw(ctx, v.proxy.ID, ids...)
}

// afterCommit does what a committed plan asks of Redis, the links and the providers.
func (l *Loop) afterCommit(ctx, running context.Context, v *view, p plan.Plan, done *applied) {
	for _, c := range done.launches {
		l.calls.Go(func() { l.launch(running, c) })
	}
	for _, c := range done.released {
		l.stop(running, c.Provider, c.ID, c.ProviderID)
	}
	l.log.Report(l.seats.Withdraw(ctx, v.proxy.ID, done.closed...), "withdraw instances",
		"proxy", v.proxy.ID, "collection", done.collectionID)
	if ended := done.endedProxy; ended != nil {
		l.log.Report(l.seats.Revise(ctx, ended.ID, seats.AccessStateOf(*ended)), "end a proxy", "proxy", ended.ID)
		l.bus.Notify(bus.Access, ended.ID)
	}
	for _, id := range p.Forget {
		l.bus.Notify(bus.Collection, v.containers[id].CollectionID)
	}
	if visible(p) && done.collectionID != "" {
		l.bus.Announce(v.proxy.ID, done.collectionID, append(done.notify, done.closed...)...)
	}

	l.record(v, p, done)
	if done.stalled {
		l.bus.Publish(bus.Hint{Kind: bus.Catalog})
		l.log.Report(l.store.AgendaEnqueueAll(ctx), "mark every live proxy")
	}
}
