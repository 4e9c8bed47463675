package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// What one host's orders may hold, so that they and its report each fit in a message.
const (
	maxBuilds     = 5000
	maxBuildBytes = protocol.MaxMessage / 2
	maxStartBytes = protocol.MaxMessage / 4
)

var tooManyBuilds = fmt.Sprintf("a host takes at most %d builds, whose settings take at most %d MiB; "+
	"give this one fewer in the blueprint", maxBuilds, maxBuildBytes>>20)

// withheld is what the manager adds to a host's reports, about the builds that it does not tell the host of.
type withheld struct {
	builds []wire.HostBuild
	faults []string
}

// send is the only reader of the host's orders, so older ones never follow newer.
func (s *session) send(ctx context.Context) {
	wake := make(chan struct{}, 1)
	defer s.b.Bus.Wake(bus.Host, s.name, wake)()
	defer s.b.Bus.Wake(bus.Catalog, bus.All, wake)()
	defer s.b.Bus.Wake(bus.Missed, bus.All, wake)()
	ticker := time.NewTicker(protocol.Period)
	defer ticker.Stop()
	for {
		// A query is left to finish, since cancelling one costs its connection.
		s.b.Log.Report(s.sendOrders(context.WithoutCancel(ctx)), "read a host's orders", "host", s.name)
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-ticker.C:
		}
	}
}

// sendOrders sends all of the orders or nothing, since a host stops what they leave out.
func (s *session) sendOrders(ctx context.Context) error {
	h, err := s.b.Store.HostGet(ctx, s.name)
	switch {
	case postgres.Missing(err):
		s.socket.End(socket.TryLater, "the manager has forgotten this host")
	case err != nil:
		return err
	case h.Mode == Revoked:
		s.socket.End(protocol.CloseRevoked, protocol.Revoked)
	case h.Session != s.id:
		s.socket.End(protocol.CloseReplaced, "another agent has connected under this name")
	default:
		orders, err := s.orders(ctx, h)
		if err != nil {
			return err
		}
		s.socket.SendNow(socket.Encode(protocol.Down{Orders: &orders}))
		s.firstOrders.CompareAndSwap(nil, new(time.Now()))
	}
	return nil
}

func (s *session) orders(ctx context.Context, h db.Host) (orders protocol.Orders, err error) {
	orders.Installation = s.b.Installation.ID
	if orders.Builds, err = s.builds(ctx, h); err == nil {
		orders.Containers, err = s.containers(ctx)
	}
	return orders, err
}

func (s *session) builds(ctx context.Context, h db.Host) ([]protocol.Build, error) {
	blueprint, err := s.b.Store.BlueprintGet(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := s.b.Store.BuildsServing(ctx)
	if err != nil {
		return nil, err
	}
	builds, size, left := []protocol.Build{}, 0, withheld{}
	for _, row := range rows {
		rule, planned := world.RuleFor(blueprint.Rules, row.Build, h.Name, h.Region)
		if !planned || len(row.Spec.Command) == 0 {
			continue
		}
		if !s.first.Understands(row.Spec) {
			left.faults = append(left.faults, tooOldFor(row.Build))
			continue
		}
		row.Spec.Revision = row.Revision
		if h.Mode != Active {
			rule.Warm = 0
		}
		b := buildFor(row.Spec.Packed(), rule.Warm)
		size += len(socket.Encode(b))
		if size > maxBuildBytes || len(builds) == maxBuilds {
			left.builds = append(left.builds, wire.HostBuild{
				Name: row.Build, Revision: row.Revision, State: buildFailed, Failure: tooManyBuilds,
			})
		} else {
			builds = append(builds, b)
		}
	}
	if len(left.builds) > 0 {
		fault := fmt.Sprintf("it is not given %d of its builds: %s", len(left.builds), tooManyBuilds)
		left.faults = append([]string{fault}, left.faults...)
	}
	s.withheld.Store(&left)
	return builds, nil
}

func (s *session) containers(ctx context.Context) ([]protocol.Order, error) {
	rows, err := s.b.Store.HostOrders(ctx, s.name)
	if err != nil {
		return nil, err
	}
	orders, size := []protocol.Order{}, 0
	for _, row := range rows {
		order := protocol.Order{ID: row.ID}
		if row.Start != nil {
			if size > maxStartBytes {
				continue // The host hears of it once it has answered the earlier ones.
			}
			size += len(row.Start)
			if err := json.Unmarshal(row.Start, &order.Start); err != nil {
				return nil, err
			}
			// An order may have been written for a newer agent, which this one has replaced.
			if !s.first.Understands(order.Start.Build.Spec) {
				order.Start = nil
			}
		}
		orders = append(orders, order)
	}
	return orders, nil
}
