package link

import (
	"context"
	"math"

	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// tellDrain tells the game how long it has, once for each deadline. If it fails, the next heartbeat tries again.
func (s *session) tellDrain(beat *postgres.HeartbeatResult) {
	if s.drainUntil.Equal(*beat.DrainUntil) {
		return
	}
	deadline, now := *beat.DrainUntil, s.clock.Now()
	if deadline.Sub(now) < plan.DrainGrace { // an outage may have used its time up
		row, err := s.store.InstanceGet(context.Background(), s.fence.InstanceID)
		if err != nil {
			s.endOn(err)
			return
		}
		drainAt := *row.Instance.DrainAt
		upSince, _ := s.health.UpSince()
		deadline = plan.DrainDeadline(drainAt, deadline, upSince, s.delays.Last(s.fence.InstanceID))
	}
	s.drainUntil = *beat.DrainUntil
	seconds := max(math.Round(deadline.Sub(now).Seconds()), 1)
	s.reply(wire.Drain{Header: wire.Header{Type: "drain"}, Reason: beat.Reason, Seconds: int(seconds)})
}
