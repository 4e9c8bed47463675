package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
)

// applied is one plan's transaction, and what must follow its commit.
type applied struct {
	*view
	plan plan.Plan
	q    *db.Queries
	now  time.Time

	collectionID string
	launches     []launch
	released     []db.Container
	// closed are the instances that began to drain, or ended.
	closed     []string
	endedProxy *db.Proxy
	// unsavedEnds says, by instance, why one that ended is unsaved.
	unsavedEnds map[string]string
	// notify are the other instances whose links must read their rows again.
	notify []string
	// stalled says that the serving revision was given up.
	stalled bool
}

// apply commits a plan, whole or not at all, if the pass still has its lease.
func (l *Loop) apply(ctx context.Context, v *view, p plan.Plan) (a *applied, err error) {
	l.writers <- struct{}{} // each holder's lease bounds the wait
	defer func() { <-l.writers }()
	err = l.store.Tx(ctx, func(q *db.Queries) error {
		a = &applied{view: v, plan: p, q: q, now: l.clock.Now(), collectionID: v.collectionID}
		a.unsavedEnds = map[string]string{}
		steps := []func(context.Context) error{
			a.checkLease, a.lock, a.end, a.drain, a.collection, a.start, a.retry, a.roll, a.release,
		}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return a, err
}

// checkLease stores the plan's backoff in the agenda's row, which locks the proxy and fails if the lease is lost.
func (a *applied) checkLease(ctx context.Context) error {
	backoff, err := json.Marshal(a.plan.Backoff)
	if err != nil {
		return err
	}
	return orOvertaken(a.q.AgendaHold(ctx, backoff, a.proxy.ID, a.lease.Epoch))
}

// lock takes the lock that an admission takes, so that an idle stop and an admission cannot both succeed.
func (a *applied) lock(ctx context.Context) error {
	if len(a.plan.End)+len(a.plan.Drain)+len(a.plan.Retire) == 0 && a.plan.Stop == nil {
		return nil
	}
	if _, err := a.q.InstancesLock(ctx, a.instanceIDs()); err != nil {
		return err
	}
	ids, _ := idle(a.view, a.plan)
	occupied, err := a.q.InstancesOccupied(ctx, ids)
	if occupied {
		return errOvertaken
	}
	return err
}

func (a *applied) end(ctx context.Context) error {
	for _, e := range a.plan.End {
		if err := a.endInstance(ctx, e); err != nil {
			return err
		}
		a.closed = append(a.closed, e.ID)
	}
	var containerIDs []string
	for _, i := range a.Instances {
		if a.Build.Slots > 1 && slices.ContainsFunc(a.plan.End, func(e plan.End) bool { return e.ID == i.ID }) {
			containerIDs = append(containerIDs, i.ContainerID)
		}
	}
	if len(containerIDs) == 0 {
		return nil
	}
	return a.q.ContainersTakeNoMore(ctx, containerIDs)
}

// endInstance returns errOvertaken if, since the instance was observed, its game has said `done`
// or a transfer has put off its deadline.
func (a *applied) endInstance(ctx context.Context, e plan.End) error {
	row, err := a.q.InstanceGet(ctx, e.ID)
	if err != nil {
		return err
	}
	current := row.Instance
	observed := a.Instances[slices.IndexFunc(a.Instances, func(i plan.Instance) bool { return i.ID == e.ID })]
	if current.EndedAt != nil || current.Crash != observed.Crash ||
		e.IfNoTransfer && !timeOrZero(current.TransferUntil).Equal(observed.TransferUntil) {
		return errOvertaken
	}
	a.unsavedEnds[e.ID], err = a.q.InstanceEnd(ctx, db.InstanceEndParams{
		ID: e.ID, State: e.State, Reason: world.Sanitize(e.Reason), Unsaved: world.Sanitize(e.Unsaved), Now: a.now,
	})
	return err
}

func (a *applied) drain(ctx context.Context) error {
	byReason := map[string][]string{}
	for _, d := range a.plan.Drain {
		byReason[d.Reason] = append(byReason[d.Reason], d.ID)
	}
	if a.plan.Stop != nil {
		byReason[a.plan.Stop.Reason] = a.instanceIDs()
	}
	for reason, ids := range byReason {
		drained, err := a.q.InstancesDrain(ctx, db.InstancesDrainParams{
			Ids: ids, Reason: reason, Now: a.now, Until: a.now.Add(a.Profile.Drain.Std()),
		})
		if err != nil {
			return err
		}
		a.closed = append(a.closed, drained...)
	}
	return nil
}

func (a *applied) collection(ctx context.Context) (err error) {
	p := a.plan
	switch {
	case p.Open:
		if free, err := postgres.TryLockEra(ctx, a.q, a.proxy.ID); err != nil || !free {
			return cmp.Or(err, errOvertaken) // its saves are being restored
		}
		a.collectionID = newID()
		err = a.q.CollectionOpen(ctx, a.collectionID, a.now, a.proxy.ID)
	case p.Stop != nil:
		err = orOvertaken(a.q.CollectionStop(ctx, world.Sanitize(p.Stop.Reason), a.collectionID))
	case p.Archive:
		err = orOvertaken(a.q.CollectionArchive(ctx, a.now, a.collectionID))
	case a.Collection != nil && !a.Collection.IdleSince.Equal(p.IdleSince):
		since := &p.IdleSince
		if since.IsZero() {
			since = nil
		}
		err = a.q.CollectionSetIdle(ctx, since, a.collectionID)
	}
	if err != nil || !p.EndProxy {
		return err
	}
	ended, err := a.q.ProxyEnd(ctx, a.now, a.proxy.ID)
	a.endedProxy = &ended
	return err
}

func (a *applied) release(ctx context.Context) (err error) {
	for _, id := range a.plan.Forget {
		if _, err := endContainer(ctx, a.q, id, "", a.now); err != nil {
			return err
		}
	}
	if len(a.plan.Release) > 0 {
		a.released, err = a.q.ContainersRelease(ctx, a.now, a.plan.Release)
	}
	return err
}

// orOvertaken turns an update that found no row in the state that it expected into errOvertaken.
func orOvertaken(rows int64, err error) error {
	if err == nil && rows == 0 {
		return errOvertaken
	}
	return err
}

// newID makes ids that sort by age, which keeps the rows made by one pass in their order.
func newID() string { return uuid.Must(uuid.NewV7()).String() }
