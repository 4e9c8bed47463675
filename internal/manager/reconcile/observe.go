package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// view is a snapshot, with the rows behind it that applying a plan needs.
type view struct {
	plan.Snapshot
	lease        db.Agenda // the agenda's row, as leased for this pass
	proxy        db.Proxy
	build        providers.Build
	collectionID string
	// unsaved is why the collection lost a save, if it did.
	unsaved    string
	instances  []db.InstancesLiveRow
	containers map[string]db.Container
	reasons    string
	// readErr is why the rows could not be read.
	readErr error
}

// observe completes a view whose rows have been read.
func (l *Loop) observe(ctx context.Context, v *view) error {
	if v.readErr != nil {
		return v.readErr
	}
	backoffErr := json.Unmarshal(v.lease.Backoff, &v.Backoff)
	if err := cmp.Or(backoffErr, l.readQuits(ctx, v), l.readWraps(ctx, v)); err != nil {
		return err
	}

	var live []string
	for _, row := range v.instances {
		if row.Instance.State != wire.Draining {
			live = append(live, row.Instance.ID)
		}
	}
	access := seats.AccessStateOf(v.proxy)
	seen, err := l.seats.Observe(ctx, v.lease.ProxyID, access, v.Profile, live, v.Now, v.Collection == nil)
	if err != nil {
		return err
	}
	v.Queues, v.reasons = seen.Queues, seen.Reasons
	if seen.Expiry > 0 {
		v.Expiry = time.UnixMilli(seen.Expiry)
	}

	var forgotten []string
	for _, row := range v.instances {
		i := planInstance(row)
		i.DelayedAt = l.delays.Last(i.ID)
		if shard, ok := seen.Shards[i.ID]; ok {
			i.Seats = &plan.Seats{
				Used: shard.Used, Offered: shard.Offered, Joinable: shard.Joinable,
				VacantSince: time.UnixMilli(shard.Vacant),
			}
		}
		if i.State == wire.Ready && i.Linked && (i.Seats == nil || !i.Seats.Offered) {
			forgotten = append(forgotten, i.ID)
		}
		v.Instances = append(v.Instances, i)
	}
	l.bus.Notify(bus.Instance, forgotten...) // their links refill Redis without waiting for a heartbeat
	v.HealthySince, err = l.health.UpSince()
	return err
}

func (l *Loop) readQuits(ctx context.Context, v *view) error {
	if v.Collection == nil || !v.Collection.LostInstance {
		return nil
	}
	rows, err := l.store.InstancesQuit(ctx, v.collectionID, v.Now.Add(-plan.QuitWindow))
	for _, i := range rows {
		v.Quits = append(v.Quits, plan.Quit{
			Zone: i.Zone, StartedAt: i.CreatedAt, ReadyAt: timeOrZero(i.ReadyAt), EndedAt: timeOrZero(i.EndedAt),
		})
	}
	return err
}

// readWraps says how each container's own revision is wrapped. Only a rollout makes it query.
func (l *Loop) readWraps(ctx context.Context, v *view) error {
	type revision struct {
		build  string
		number int
	}
	wraps := map[revision]*providers.Wrap{{v.build.Name, v.build.Revision}: v.build.Wrap}
	for id, row := range v.containers {
		r := revision{row.Build, row.BuildRevision}
		if _, known := wraps[r]; !known {
			stored, err := l.store.BuildGet(ctx, r.build, r.number)
			if err != nil {
				return err
			}
			wraps[r] = stored.Spec.Wrap
		}
		if wrap := wraps[r]; wrap != nil {
			c := v.Containers[id]
			c.KeepsFolder = wrap.Folder != nil
			v.Containers[id] = c
		}
	}
	return nil
}

func planInstance(row db.InstancesLiveRow) plan.Instance {
	i := row.Instance
	return plan.Instance{
		ID: i.ID, ContainerID: i.ContainerID, Zone: i.Zone, Shard: i.Shard, State: i.State, Reason: i.Reason,
		MaxPlayers: i.MaxPlayers, SoftCap: i.SoftCap, Claim: i.Claim, Members: i.Members, Players: row.Players,
		Retired: i.Retired, SharesContainer: i.SharesContainer, Slot: i.Slot, CreatedAt: i.CreatedAt,
		Linked: i.Linked, SeenAt: timeOrZero(i.SeenAt), ReadyAt: timeOrZero(i.ReadyAt),
		DrainAt: timeOrZero(i.DrainAt), DrainUntil: timeOrZero(i.DrainUntil),
		TransferUntil: timeOrZero(i.TransferUntil), Crash: i.Crash,
	}
}

func timeOrZero(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}
