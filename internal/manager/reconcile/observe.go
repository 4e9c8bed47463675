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
	turn         db.Agenda
	proxy        db.Proxy
	build        providers.Build
	collectionID string
	// unsaved is the collection's.
	unsaved    string
	instances  []db.InstancesLiveRow
	containers map[string]db.Container
	reasons    string
	// unread is why the rows could not be read.
	unread error
}

// observe completes a view whose rows have been read.
func (l *Loop) observe(ctx context.Context, v *view) error {
	if v.unread != nil {
		return v.unread
	}
	if err := cmp.Or(json.Unmarshal(v.turn.Backoff, &v.Backoff), l.readQuits(ctx, v), l.readWraps(ctx, v)); err != nil {
		return err
	}

	var live []string
	for _, row := range v.instances {
		if row.Instance.State != wire.Draining {
			live = append(live, row.Instance.ID)
		}
	}
	seen, err := l.seats.Observe(ctx, v.turn.ProxyID, seats.AccessStateOf(v.proxy), v.Profile, live, v.Now, v.Collection == nil)
	if err != nil {
		return err
	}
	v.Queues, v.reasons = seen.Queues, seen.Reasons
	if seen.Expiry > 0 {
		v.Expiry = time.UnixMilli(seen.Expiry)
	}

	var forgotten []string
	for _, row := range v.instances {
		i := planned(row)
		i.DelayedAt = l.delays.Last(i.ID)
		if shard, ok := seen.Shards[i.ID]; ok {
			i.Seats = &plan.Seats{Used: shard.Used, Offered: shard.Offered, Joinable: shard.Joinable, VacantSince: time.UnixMilli(shard.Vacant)}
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
		v.Quits = append(v.Quits, plan.Quit{Zone: i.Zone, StartedAt: i.CreatedAt, ReadyAt: at(i.ReadyAt), EndedAt: at(i.EndedAt)})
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

func planned(row db.InstancesLiveRow) plan.Instance {
	i := row.Instance
	return plan.Instance{
		ID: i.ID, ContainerID: i.ContainerID, Zone: i.Zone, Shard: i.Shard, State: i.State, Reason: i.Reason,
		MaxPlayers: i.MaxPlayers, SoftCap: i.SoftCap, Claim: i.Claim, Members: i.Members, Players: row.Players,
		Retired: i.Retired, SharesContainer: i.SharesContainer, Slot: i.Slot, CreatedAt: i.CreatedAt,
		Linked: i.Linked, SeenAt: at(i.SeenAt), ReadyAt: at(i.ReadyAt), DrainAt: at(i.DrainAt), DrainUntil: at(i.DrainUntil),
		TransferUntil: at(i.TransferUntil), Crash: i.Crash,
	}
}

func at(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}
