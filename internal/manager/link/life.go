package link

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/address"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s *session) ready(m wire.Readiness) error {
	if err := world.CheckReadiness(m); err != nil {
		return err
	}
	s.then(func() {
		if s.connection == nil {
			s.readiness = &m
			s.recordReady()
		}
	})
	return nil
}

// recordReady makes the instance ready once the game has said so and its provider has said where it runs,
// which can come in either order. Until it succeeds, each heartbeat calls it again.
func (s *session) recordReady() {
	if s.readiness == nil {
		return
	}
	ctx := context.Background()
	var connection wire.Connection
	var recorded bool
	err := s.change(ctx, func(q *db.Queries, row db.InstanceGetRow) (err error) {
		if row.Container.State != wire.Running {
			return nil
		}
		ports := row.Build.SlotPorts(row.Container.Ports, row.Instance.Slot)
		maps.Copy(ports, s.readiness.Ports)
		connection = row.Build.Connection(row.Container.Host, ports)
		var direct *wire.Connection
		if public, err := s.atGateway(ctx, q); err != nil {
			return err
		} else if public != nil {
			direct, connection = new(connection), *public
		}
		recorded, err = q.InstanceReady(ctx, db.InstanceReadyParams{
			ID: s.fence.InstanceID, Now: s.clock.Now(), Connection: &connection, Direct: direct,
			ProviderID: cmp.Or(s.readiness.ProviderID, row.Container.ProviderID),
			Build:      row.Container.Build, Revision: row.Container.BuildRevision,
		})
		return err
	})
	s.reportInternal(err, "record that an instance is ready")
	s.endOn(err)
	if err == nil && recorded {
		s.readiness, s.connection = nil, &connection
		s.metrics.InstanceStartTime.Observe(s.clock.Now().Sub(s.row.Instance.CreatedAt).Seconds())
		s.log.Info("instance ready",
			append(s.ids(), "channel", world.Channel(s.row.Instance.Zone, s.row.Instance.Shard))...)
		s.renew(&postgres.HeartbeatResult{}) // nobody can have been admitted yet
		s.bus.Announce(s.fence.ProxyID, s.row.Instance.CollectionID)
	}
}

// atGateway is where players reach the instance through the gateway, or nil if they do not.
func (s *session) atGateway(ctx context.Context, q *db.Queries) (*wire.Connection, error) {
	if s.row.Build.Gateway == nil || s.Gateway == nil {
		return nil, nil
	}
	row, err := q.AddressGet(ctx, s.fence.ProxyID)
	if postgres.Missing(err) {
		return nil, nil
	}
	var ports map[string]int
	if err := cmp.Or(err, json.Unmarshal(row.Ports, &ports)); err != nil {
		return nil, err
	}
	at := address.Address{Code: row.Code, Protocol: row.Protocol, Port: row.Port}
	return new(at.Connection(s.Gateway, s.row.Build, ports, s.fence.InstanceID)), nil
}

// change runs work with the instance locked, if it is live and this is its newest link.
func (s *session) change(ctx context.Context, work func(*db.Queries, db.InstanceGetRow) error) error {
	return s.agenda.Change(ctx, s.fence.ProxyID, func(q *db.Queries) error {
		if _, err := q.InstancesLock(ctx, []string{s.fence.InstanceID}); err != nil {
			return err
		}
		row, err := q.InstanceGet(ctx, s.fence.InstanceID)
		switch {
		case err != nil:
			return err
		case row.Instance.EndedAt != nil:
			return errOver
		case row.Instance.Link != s.fence.Link:
			return errReplaced
		}
		return work(q, row)
	})
}
