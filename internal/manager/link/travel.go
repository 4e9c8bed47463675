package link

import (
	"cmp"
	"time"

	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// How long a travel may queue, in seconds.
const (
	defaultTravelWait = 30.0
	maxTravelWait     = 600.0
)

// travel begins as a step, so that it follows the saves sent before it, and queues in the background.
func (s *session) travel(m wire.Travel) error {
	wait, position := *cmp.Or(m.Wait, new(defaultTravelWait)), world.NilIfNull(m.Position)
	if wait < 0 || wait > maxTravelWait {
		return world.Invalid("wait", "must be from 0 to %g seconds", maxTravelWait)
	}
	err := cmp.Or(
		join.CheckGroup(m.Players),
		world.CheckText("zone", m.Zone, world.MaxName),
		world.CheckPassword(m.Password),
		world.CheckSize("position", len(position), world.MaxPosition),
	)
	if err != nil {
		return err
	}
	trip := join.Trip{
		ProxyID: s.fence.ProxyID, InstanceID: s.fence.InstanceID, Realm: s.fence.Realm,
		To: m.Proxy, Password: m.Password,
		Players: m.Players, Zone: m.Zone, Position: position, Wait: time.Duration(wait * float64(time.Second)),
	}
	s.then(func() {
		s.background(func() {
			switch seat, to, err := s.joiner.Travel(s.open, trip); {
			case s.open.Err() != nil:
			case err != nil:
				s.fail(m.ID, err)
			default:
				s.reply(wire.Tickets{
					Header:  wire.Header{Type: "tickets", ID: m.ID},
					Tickets: seat.Tickets, Connection: *seat.Connection, Channel: seat.Channel, ProxyID: to,
				})
			}
		})
	})
	return nil
}
