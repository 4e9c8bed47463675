package link

import (
	"cmp"
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// done runs after every save that was sent before it.
func (s *session) done(m wire.Done) error {
	s.then(func() {
		ctx := context.Background()
		var ended db.InstanceEndParams
		err := s.change(ctx, func(q *db.Queries, row db.InstanceGetRow) (err error) {
			ended, err = s.recordDone(ctx, q, row, m)
			return err
		})
		if err != nil {
			s.fail(m.ID, err)
			return
		}
		switch ended.State {
		case wire.Failed:
			s.metrics.InstanceFailures.WithLabelValues("starting").Inc()
			s.log.Warn("instance failed", append(s.ids(), "reason", ended.Reason)...)
		case wire.Stopped:
			s.log.Info("instance stopped", append(s.ids(), "reason", ended.Reason)...)
		}
		s.log.ReportUnsaved(ended.Unsaved, s.ids()...)
		s.report(s.seats.Withdraw(ctx, s.fence.ProxyID, s.fence.InstanceID), "withdraw an instance")
		s.bus.Announce(s.fence.ProxyID, s.row.Instance.CollectionID)
		s.bus.Local(bus.Hint{Kind: bus.Sweep})
		s.endOn(errOver)
	})
	return nil
}

// recordDone ends the instance and says how. It leaves a failed start or a crash to the planner,
// which backs it off as it would an exit, and then returns nothing.
func (s *session) recordDone(
	ctx context.Context, q *db.Queries, row db.InstanceGetRow, m wire.Done,
) (none db.InstanceEndParams, err error) {
	i, reason, crash := row.Instance, world.Sanitize(m.Reason), ""
	if m.Crashed {
		reason = cmp.Or(reason, "the game crashed")
	}
	if m.Crashed && i.State == wire.Ready {
		crash = reason
	}
	if m.Failed || crash != "" {
		var unsaved string
		if m.Failed {
			unsaved = cmp.Or(world.Sanitize(m.Reason), "the game reported that its last save failed")
		}
		if err := q.InstanceReport(ctx, crash, unsaved, i.ID); err != nil || crash != "" {
			return none, err
		}
	}

	end := db.InstanceEndParams{ID: i.ID, State: wire.Stopped, Reason: cmp.Or(reason, "done"), Now: s.clock.Now()}
	switch {
	case i.State == wire.Starting && !i.SharesContainer:
		if row.Build.Wrap == nil || reason == "" { // the wrapper's reason says as much, and may need all the room
			reason = world.Sanitize("the game said done before it was ready: " + end.Reason)
		}
		if _, err := q.ContainerEnd(ctx, end.Now, reason, row.Container.ID); !postgres.Missing(err) {
			return none, err
		}
		return none, nil
	case i.State == wire.Starting: // its container serves others, and takes no more
		end.State = wire.Failed
		if err := q.ContainersTakeNoMore(ctx, []string{row.Container.ID}); err != nil {
			return none, err
		}
	case i.State == wire.Draining && (reason == "" || reason == i.Reason):
		end.Reason = i.Reason
	case i.State == wire.Draining:
		end.Reason = world.Sanitize(i.Reason + "; " + reason)
	default:
		end.Done = true
	}
	end.Unsaved, err = q.InstanceEnd(ctx, end)
	return end, err
}
