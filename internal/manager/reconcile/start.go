package reconcile

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
)

// start writes the rows of the plan's new instances and containers.
func (a *applied) start(ctx context.Context) error {
	if len(a.plan.Start) == 0 {
		return nil
	}
	var requested []string
	var rows []map[string]any
	for _, s := range a.plan.Start {
		id, container, mapName := newID(), s.Host, a.Profile.MapOf(s.Zone, a.proxy.Map)
		first := s.Host == "" && s.Slot == 0
		if first {
			requested = append(requested, newID())
		}
		if container == "" {
			container = requested[len(requested)-1]
		}
		if first {
			a.launches = append(a.launches, launch{
				containerID: container, instanceID: id, proxyID: a.proxy.ID, collectionID: a.collectionID,
				build: a.build, region: a.proxy.Region, mapName: mapName,
			})
		}
		rows = append(rows, map[string]any{
			"id": id, "container_id": container, "slot": s.Slot, "further": !first,
			"zone": s.Zone.Name, "kind": s.Zone.Kind, "shard": s.Shard, "map": mapName,
			"max_players": s.Zone.MaxPlayers, "soft_cap": s.Zone.SoftCap, "claim": s.Claim, "members": s.Members,
		})
	}
	for _, i := range a.Instances {
		sameContainer := func(s plan.Start) bool { return s.Host == i.ContainerID }
		if a.Build.Slots > 1 && slices.ContainsFunc(a.plan.Start, sameContainer) {
			a.notify = append(a.notify, i.ID) // one of their links sends `assign`
		}
	}

	instances, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	request := db.ContainersRequestParams{
		Ids: requested, CollectionID: a.collectionID, Build: a.build.Name, BuildRevision: a.build.Revision, Now: a.now,
	}
	if err := a.q.ContainersRequest(ctx, request); err != nil {
		return err
	}
	return orOvertaken(a.q.InstancesCreate(ctx, a.now, instances, a.collectionID))
}

// retry offers the providers again the containers that found no capacity.
func (a *applied) retry(ctx context.Context) error {
	if len(a.plan.Retry) == 0 {
		return nil
	}
	ids, err := a.q.ContainersRetry(ctx, a.now, a.plan.Retry)
	for _, row := range a.instances {
		// The planner retries only containers of the serving revision.
		if i := row.Instance; !i.SharesContainer && slices.Contains(ids, i.ContainerID) {
			a.launches = append(a.launches, launch{
				containerID: i.ContainerID, instanceID: i.ID, proxyID: a.proxy.ID, collectionID: a.collectionID,
				build: a.build, region: a.proxy.Region, mapName: i.Map, waited: a.now.Sub(i.CreatedAt),
			})
		}
	}
	return err
}

// roll retires old instances, and stalls a revision that has failed too often.
func (a *applied) roll(ctx context.Context) error {
	if len(a.plan.Retire) > 0 {
		a.notify = append(a.notify, a.plan.Retire...)
		if err := a.q.InstancesRetire(ctx, a.plan.Retire); err != nil {
			return err
		}
	}
	blame := a.plan.Blame
	if blame == nil {
		return nil
	}
	failures, err := a.q.BuildRecordFailure(ctx, db.BuildRecordFailureParams{
		Build: a.build.Name, Revision: a.build.Revision,
		Failures: blame.Failures, Failure: world.Sanitize(blame.Reason),
	})
	if postgres.Missing(err) { // it has been ready somewhere meanwhile
		return nil
	} else if err != nil || failures < plan.StallAfter {
		return err
	}
	stalled, err := a.q.BuildStall(ctx, a.build.Name, a.build.Revision)
	a.stalled = stalled == 1
	return err
}
