package hosts

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// maxFaults is how many are shown, with a count of the rest.
	maxFaults = 20
	// maxPorts is the most that a container can have.
	maxPorts = math.MaxUint16
)

// The states of a wire.HostBuild.
const (
	buildPulling = "pulling"
	buildReady   = "ready"
	buildFailed  = "failed"
)

const (
	// recoveryGrace is how long a host has, from its first orders, to find the games that it was running.
	recoveryGrace = 2 * protocol.Period
	// refusalLife is how long a host that had no room for a build is not asked again.
	refusalLife = 5 * time.Second
)

// changes is what a report changed.
type changes struct {
	containerIDs []string
	// ended says that the host's orders are fewer, and roomier that a start may now succeed.
	ended, roomier bool
}

// record stores a report, if this is still the host's newest session.
func (s *session) record(ctx context.Context, r protocol.Report) error {
	r.Builds = r.Builds[:min(len(r.Builds), maxBuilds)] // It was given no more.
	if left := s.withheld.Load(); left != nil {
		r.Builds, r.Faults = slices.Concat(r.Builds, left.builds), slices.Concat(left.faults, r.Faults)
	}
	kept := sanitizeReport(r)
	stored, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	var n changes
	err = s.b.Store.Tx(ctx, func(q *db.Queries) error {
		newest, err := q.HostRecordReport(ctx, db.HostRecordReportParams{
			Name: s.name, Session: s.id, Now: s.b.Clock.Now(), Report: stored,
		})
		if err == nil && newest > 0 {
			n, err = s.recordContainers(ctx, q, r.Containers)
		}
		return err
	})
	if err != nil {
		return err
	}
	n.roomier = n.roomier || roomier(s.last, kept)
	if n.roomier || len(n.containerIDs) > 0 || kept.Load.Overloaded != s.last.Load.Overloaded {
		announce(s.b, n.roomier, s.name, n.containerIDs...)
	}
	s.last = kept
	if n.ended {
		s.b.Bus.Notify(bus.Host, s.name)
	}
	return nil
}

func (s *session) recordContainers(
	ctx context.Context, q *db.Queries, containers []protocol.Container,
) (n changes, err error) {
	rows, err := q.HostContainersOf(ctx, s.name)
	if err != nil {
		return n, err
	}
	reported := make(map[string]protocol.Container, len(containers))
	for _, c := range containers {
		reported[c.ID] = c
	}
	since := s.firstOrders.Load()
	recovered := since != nil && time.Since(*since) > recoveryGrace

	for _, row := range rows {
		c, has := reported[row.ID]
		if !has && !row.Starting && recovered {
			c.Exit, c.Lost = "its host "+s.name+" no longer has it", true
		}
		switch {
		case !has && (row.Stopped || row.NoRoom && s.b.Clock.Now().Sub(row.OrderedAt) > refusalLife):
			err = q.HostContainerDrop(ctx, s.name, row.ID)
			n.roomier = true
		case row.Exit == "" && (has && row.Starting || c.Exit != ""):
			noRoom := c.Full && row.Starting
			c.Exit = world.Sanitize(c.Exit)
			if noRoom {
				c.Exit = cmp.Or(c.Exit, "it is full")
			}
			err = q.HostContainerRecord(ctx, db.HostContainerRecordParams{
				Host: s.name, ID: row.ID, Ports: encodePorts(c.Ports),
				Exit: c.Exit, NoRoom: noRoom, Lost: c.Lost && c.Exit != "",
			})
			n.ended, n.roomier = n.ended || c.Exit != "", n.roomier || c.Exit != "" && !noRoom
		default:
			continue
		}
		if err != nil {
			return n, err
		}
		n.containerIDs = append(n.containerIDs, row.ID)
	}
	return n, nil
}

// roomier reports whether a start that had to wait may now have another outcome.
func roomier(was, is protocol.Report) bool {
	return is.Load.FreePorts > was.Load.FreePorts || was.Load.Overloaded && !is.Load.Overloaded ||
		!slices.EqualFunc(was.Builds, is.Builds, func(x, y wire.HostBuild) bool {
			return x.Name == y.Name && x.Revision == y.Revision && x.State == y.State &&
				x.Temporary == y.Temporary && x.Spares >= y.Spares
		})
}

// sanitizeReport bounds what a host says of itself, and makes it fit to store and show.
func sanitizeReport(r protocol.Report) protocol.Report {
	share := func(x float64) float64 { return min(max(x, 0), 1) }
	count := func(n int) int { return min(max(n, 0), math.MaxUint16) }
	kept := protocol.Report{Builds: []wire.HostBuild{}, Faults: []string{}, Load: wire.HostLoad{
		Cores: count(r.Load.Cores), CPU: share(r.Load.CPU), Memory: share(r.Load.Memory),
		MemoryBytes: max(r.Load.MemoryBytes, 0),
		FreePorts:   count(r.Load.FreePorts), Overloaded: r.Load.Overloaded,
	}}
	kept.Revision = count(r.Revision)
	for _, b := range r.Builds {
		if b.State != buildReady && b.State != buildFailed {
			b.State = buildPulling
		}
		b.Name, b.Failure = world.Sanitize(b.Name), world.Sanitize(b.Failure)
		b.Progress, b.Spares = share(b.Progress), count(b.Spares)
		kept.Builds = append(kept.Builds, b)
	}
	for _, fault := range r.Faults[:min(len(r.Faults), maxFaults)] {
		kept.Faults = append(kept.Faults, world.Sanitize(fault))
	}
	if more := len(r.Faults) - maxFaults; more > 0 {
		kept.Faults = append(kept.Faults, fmt.Sprintf("and %d more; see its builds and its log", more))
	}
	return kept
}

func encodePorts(ports map[string]int) []byte {
	kept := map[string]int{}
	for name, port := range ports {
		valid := port > 0 && port <= math.MaxUint16 && world.CheckText("port", name, world.MaxName) == nil
		if valid && len(kept) < maxPorts {
			kept[name] = port
		}
	}
	stored, _ := json.Marshal(kept) // plain values cannot fail
	return stored
}
