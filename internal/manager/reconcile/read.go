package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errNoProxy = errors.New("the proxy, its profile or its build is missing")

// read begins the views of proxies that were claimed together. They share its four queries.
func (l *Loop) read(ctx context.Context, leases ...db.Agenda) []*view {
	views, byID, ids := make([]*view, len(leases)), make(map[string]*view, len(leases)), make([]string, len(leases))
	for n, lease := range leases {
		v := &view{lease: lease, containers: map[string]db.Container{}, readErr: errNoProxy}
		v.Now, v.LinkTimeout, v.Closing = l.clock.Now(), l.LinkTimeout, l.closing.Load()
		v.Containers = map[string]plan.Container{}
		views[n], byID[lease.ProxyID], ids[n] = v, v, lease.ProxyID
	}
	if err := l.readRows(ctx, ids, byID); err != nil {
		for n, v := range views {
			v.readErr = err
			if len(leases) > 1 && world.CodeOf(err) == wire.Internal {
				views[n] = l.read(ctx, v.lease)[0] // one proxy's fault must not fail the others
			}
		}
	}
	return views
}

func (l *Loop) readRows(ctx context.Context, ids []string, views map[string]*view) error {
	proxies, err := l.store.AgendaProxies(ctx, ids)
	if err != nil {
		return err
	}
	for _, row := range proxies {
		views[row.Proxy.ID].setProxy(row)
	}

	// Instances are read before the collection, so that one that ends in between is not missed by both.
	instances, err := l.store.InstancesLive(ctx, ids)
	if err != nil {
		return err
	}
	for _, row := range instances {
		v := views[row.Instance.ProxyID]
		v.instances = append(v.instances, row)
	}
	collections, err := l.store.CollectionsOfProxies(ctx, ids)
	if err != nil {
		return err
	}
	for _, c := range collections {
		v := views[c.Collection.ProxyID]
		v.collectionID, v.unsaved = c.Collection.ID, c.Collection.Unsaved
		v.Collection = &plan.Collection{
			State: c.Collection.State, IdleSince: timeOrZero(c.Collection.IdleSince),
			LostInstance: c.LostInstance, Done: c.Done,
		}
	}

	containers, err := l.store.ContainersOfProxies(ctx, ids)
	for _, c := range containers {
		views[c.ProxyID].addContainer(c)
	}
	return err
}

func (v *view) setProxy(row db.AgendaProxiesRow) {
	p := row.Proxy
	v.proxy, v.Profile, v.build, v.readErr = p, row.Profile, row.Build, nil
	v.build.Revision = row.BuildRevision
	id := fmt.Sprint(v.build.Name, " ", row.BuildRevision, " ", row.BuildSince.UnixMicro())
	v.Build = plan.Build{ID: id, OnTrial: row.BuildOnTrial, Slots: v.build.InstancesPerContainer}
	if v.build.RolloutDeadline > 0 {
		v.Build.Deadline = row.BuildSince.Add(v.build.RolloutDeadline.Std())
	}
	v.Proxy = plan.Proxy{
		AlwaysOn: p.AlwaysOn, Closed: p.Closed, Ended: p.EndedAt != nil,
		EndsWithCollection: p.EndsWithCollection, EndsWithAnyInstance: p.EndsWithAnyInstance,
	}
}

func (v *view) addContainer(c db.Container) {
	v.containers[c.ID] = c
	v.Containers[c.ID] = plan.Container{
		State: c.State, Placed: c.Provider != "", Reason: c.Reason,
		Stale: c.Build != v.build.Name || c.BuildRevision != v.build.Revision, Leaving: c.Leaving,
		PassedOver: c.PassedOver, ProviderFault: c.ProviderFault,
		NoNewInstances: c.NoNewInstances || c.Strained, LinkBy: timeOrZero(c.LinkBy),
		AttemptAt: c.AttemptAt, RetryAt: timeOrZero(c.RetryAt),
		StoppingAt: timeOrZero(c.StoppingAt), EndedAt: timeOrZero(c.EndedAt),
	}
}
