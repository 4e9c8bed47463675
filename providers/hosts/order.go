package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

// request is a start that waits for a host. Those that wait together share one connection, lock and survey.
type request struct {
	id    string
	build providers.Build
	start protocol.Start
	// lastHost probably has the world's folder.
	lastHost string
	// take reports whether the caller still waits, and from then on it waits for the outcome.
	take    func() bool
	outcome chan placement
}

// placement is the host that has a request's order, or why none has.
type placement struct {
	host string
	err  error
}

// order picks a host and writes its order.
func (p *Provider) order(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (host string, err error) {
	r := request{
		id: id, build: b, start: protocol.Start{Assignment: a, Tags: providers.TagsOf(ctx)},
		outcome: make(chan placement, 1),
	}
	if b.Wrap != nil && b.Wrap.Folder != nil {
		last, _ := p.b.Store.LastContainerOfShard(ctx, a.InstanceID, p.o.Name) // it is only a preference
		r.lastHost, _, _ = locate(last)
	}
	r.take = sync.OnceValue(context.AfterFunc(ctx, func() { r.outcome <- unplaced(ctx.Err()) }))
	p.requests.Add(r)
	placed := <-r.outcome
	return placed.host, placed.err
}

func unplaced(cause error) placement {
	return placement{err: fmt.Errorf("%w: no host could be picked: %w", providers.ErrNoCapacity, cause)}
}

func (p *Provider) placeAll(requests []request) {
	ctx, placements, committing := context.Background(), make([]placement, len(requests)), false
	err := p.b.Store.Tx(ctx, func(q *db.Queries) error {
		if err := lockPlacement(ctx, q); err != nil {
			return err
		}
		s, err := p.survey(ctx, q)
		for i := 0; i < len(requests) && err == nil; i++ {
			if requests[i].take() {
				placements[i], err = p.writeOrder(ctx, q, s, requests[i])
			}
		}
		committing = err == nil
		return err
	})
	ordered := map[string]bool{}
	for i, placed := range placements {
		switch {
		case err != nil && !committing:
			placed = unplaced(err)
		case err != nil && placed.host != "":
			// The commit failed, but may have written the order.
			placed = placement{err: fmt.Errorf("write the order for host %s: %w", placed.host, err)}
		case placed.host != "" && !ordered[placed.host]:
			ordered[placed.host] = true
			p.b.Bus.Notify(bus.Host, placed.host)
		}
		if requests[i].take() {
			requests[i].outcome <- placed
		}
	}
}

// writeOrder picks a host for one request and writes its order. A refusal is in the placement;
// the error is the database's, and fails the whole batch.
func (p *Provider) writeOrder(ctx context.Context, q *db.Queries, s survey, r request) (placement, error) {
	v, refusal := s.pick(r.build, r.lastHost)
	if refusal != nil {
		return placement{err: refusal}, nil
	}
	r.start.Build = buildFor(r.build, v.rule.Warm)
	start, err := json.Marshal(r.start)
	if err != nil {
		return placement{err: err}, nil
	}
	written, err := q.HostOrder(ctx, db.HostOrderParams{
		Host: v.host.Name, ID: r.id, Provider: p.o.Name, Build: r.build.Name, Address: v.host.Address,
		PortCount: r.build.PortCount(), Start: start, Now: p.b.Clock.Now(),
	})
	if written == 0 {
		return placement{err: fmt.Errorf("container %s was already started", r.id)}, err
	}
	s.count(v.host.Name, r.build)
	return placement{host: v.host.Name}, nil
}

// lockPlacement serializes placements and changes of mode, so that no host is picked by an outdated survey.
func lockPlacement(ctx context.Context, q *db.Queries) error {
	return postgres.Lock(ctx, q, "hosts", "placement")
}

func buildFor(packed providers.Build, warm int) protocol.Build {
	packed.Warm = warm
	if packed.SDK != providers.SDKAgones && packed.Wrap == nil {
		packed.Warm = 0
	}
	return protocol.Build{Spec: packed, Revision: packed.Revision}
}
