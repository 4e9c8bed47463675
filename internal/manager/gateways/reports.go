package gateways

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// recordReports stores the gateway's reports, and tells it what to close, until the link ends.
func (s *session) recordReports(ctx context.Context) {
	kicked, work := make(chan struct{}, 1), context.WithoutCancel(ctx)
	defer s.bus.Wake(bus.Gateway, s.hello.ID, kicked)()
	becomeKnown, open := sync.OnceFunc(func() { close(s.known) }), 0
	defer func() { s.metrics.GatewayConnections.Sub(float64(open)) }()
	for {
		var down protocol.Down
		select {
		case <-ctx.Done():
			return
		case <-kicked:
		case r := <-s.reports:
			s.metrics.GatewayConnections.Add(float64(len(r.Open) - open))
			open = len(r.Open)
			if err := s.record(work, r); err != nil {
				s.delays.Note(s.hello.ID)
				s.log.Report(err, "record a gateway's report", "gateway", s.name)
				continue
			}
			becomeKnown()
			down.Recorded = r.Batch
		}
		var err error
		down.Cut, err = s.store.ConnectionsToCut(work, s.hello.ID)
		s.log.Report(err, "read the connections to close", "gateway", s.name)
		s.send(down)
	}
}

func (s *session) record(ctx context.Context, r protocol.Report) error {
	if r.State != wire.Draining && r.State != wire.Stopped {
		r.State = wire.Ready
	}
	defer s.delays.NoteEvery(protocol.Period, s.hello.ID)()
	var fresh bool
	now := s.clock.Now()
	err := s.change(ctx, func(q *db.Queries) ([]string, error) {
		was, err := q.GatewayReport(ctx, db.GatewayReportParams{
			ID: s.hello.ID, Name: s.name, Address: s.address, Version: world.Sanitize(s.hello.Version),
			State: r.State, Listening: r.Listening, Fault: world.Sanitize(r.Fault), Batch: r.Batch, Now: now,
		})
		if fresh = r.Batch > was.Batch; err == nil && fresh {
			err = addTraffic(ctx, q, r.Traffic)
		}
		if err != nil {
			return nil, err
		}
		emptied, err := q.ConnectionsClose(ctx, db.ConnectionsCloseParams{
			GatewayID: s.hello.ID, Open: r.Open, Last: r.Last, Until: now.Add(join.GrantLife),
		})
		if err != nil || !was.HadFailed {
			return emptied, err
		}
		restored, err := q.ConnectionsCountedIn(ctx, []string{s.hello.ID})
		return append(emptied, restored...), err
	})
	if err == nil && fresh {
		s.count(r.Usage)
	}
	return err
}

func addTraffic(ctx context.Context, q *db.Queries, traffic map[string]protocol.Traffic) error {
	var rows []map[string]any
	for id, t := range traffic {
		if world.IsID(id) {
			rows = append(rows, map[string]any{
				"proxy_id": id, "connections": t.Connections, "bytes_in": t.In, "bytes_out": t.Out,
			})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	text, _ := json.Marshal(rows) // plain values cannot fail
	return q.TrafficAdd(ctx, text)
}

func (s *session) count(u protocol.Usage) {
	for _, t := range u.Traffic {
		s.metrics.GatewayBytes.WithLabelValues("in").Add(float64(max(t.In, 0)))
		s.metrics.GatewayBytes.WithLabelValues("out").Add(float64(max(t.Out, 0)))
	}
	for reason, clients := range u.Dropped {
		if slices.Contains(protocol.DropReasons, reason) {
			s.metrics.GatewayDrops.WithLabelValues(reason).Add(float64(max(clients, 0)))
		}
	}
}
