package hosts

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// containerWeight is how many players a container weighs as, since an empty game is about to get some.
const containerWeight = 10

// candidate is a host that has been heard lately.
type candidate struct {
	db.HostView
	report protocol.Report
	usage  []db.HostUsageRow
}

// survey is all that placement decides by.
type survey struct {
	hosts []candidate
	rules []wire.BlueprintRule
}

// survey reads the hosts, the least loaded first.
func (p *Provider) survey(ctx context.Context, q *db.Queries) (survey, error) {
	blueprint, err := q.BlueprintGet(ctx)
	if err != nil {
		return survey{}, err
	}
	// Usage is read first, so that a start that is reported in between counts twice rather than not at all.
	usage, err := q.HostUsage(ctx)
	if err != nil {
		return survey{}, err
	}
	byHost := map[string][]db.HostUsageRow{}
	for _, u := range usage {
		byHost[u.Host] = append(byHost[u.Host], u)
	}
	rows, err := q.HostsHeard(ctx, p.o.Name, p.b.Clock.Now().Add(-heardWithin))
	s := survey{rules: blueprint.Rules}
	for _, row := range rows {
		s.hosts = append(s.hosts, candidate{row, reportOf(row.Report), byHost[row.Name]})
	}
	s.sort()
	return s, err
}

func (s survey) sort() {
	slices.SortStableFunc(s.hosts, func(x, y candidate) int { return cmp.Compare(x.load(), y.load()) })
}

// count adds a container that has just been ordered.
func (s survey) count(host string, b providers.Build) {
	c := &s.hosts[slices.IndexFunc(s.hosts, func(c candidate) bool { return c.Name == host })]
	c.Containers++
	c.usage = append(c.usage, db.HostUsageRow{Build: b.Name, Containers: 1, StartingPorts: b.PortCount()})
	s.sort()
}

func (c candidate) load() float64 {
	weight := 1 + c.Players + containerWeight*c.Containers
	return float64(weight) / float64(max(c.report.Load.Cores, 1)) * (1 + c.report.Load.CPU)
}

// obstacle is what keeps a build off a host. The later ones are the nearer to a start.
type obstacle int

const (
	unheard obstacle = iota
	elsewhere
	unplanned
	closed
	outdated
	broken
	failed
	overloaded
	full
	refusing
	pulling
	none
)

// verdict says whether a host can start a build.
type verdict struct {
	obstacle obstacle
	host     candidate
	rule     wire.BlueprintRule
	build    wire.HostBuild
	// room is how many more containers of it the host could run.
	room int
}

func (s survey) judge(c candidate, b providers.Build) verdict {
	rule, planned := world.RuleFor(s.rules, b.Name, c.Name, c.Region)
	v := verdict{host: c, rule: rule}
	at := slices.IndexFunc(c.report.Builds, func(h wire.HostBuild) bool {
		return h.Name == b.Name && h.Revision == b.Revision
	})
	if at >= 0 {
		v.build = c.report.Builds[at]
	}
	switch room := c.room(b, rule.Max, v.build.Spares); {
	case b.Region != "" && c.Region != b.Region:
		v.obstacle = elsewhere
	case !planned:
		v.obstacle = unplanned
	case c.Mode != Active:
		v.obstacle = closed
	case !c.report.Understands(b):
		v.obstacle = outdated
	case v.build.State == buildFailed && !v.build.Temporary:
		v.obstacle = broken
	case v.build.State == buildFailed:
		v.obstacle = failed
	case c.report.Load.Overloaded:
		v.obstacle = overloaded
	case v.build.State != buildReady:
		v.obstacle = pulling
	case c.refusal(b) != "":
		v.obstacle = refusing
	case room == 0:
		v.obstacle = full
	default:
		v.obstacle, v.room = none, room
	}
	return v
}

// refusal says why the host has lately not taken a container of a build, if it has not.
func (c candidate) refusal(b providers.Build) string {
	for _, u := range c.usage {
		if u.Build == b.Name && u.Refusal != "" {
			return u.Refusal
		}
	}
	return ""
}

// room counts the starts under way against the host's free ports. A spare has its ports already.
func (c candidate) room(b providers.Build, most, spares int) int {
	each := b.PortCount()
	ports, allowed := c.report.Load.FreePorts+spares*each, cmp.Or(most, math.MaxUint16)
	for _, u := range c.usage {
		ports -= u.StartingPorts
		if u.Build == b.Name {
			allowed -= u.Containers
		}
	}
	if each > 0 {
		allowed = min(allowed, ports/each)
	}
	return max(allowed, 0)
}

// pick returns a host that can start a build: the preferred one, or else the least loaded.
// If there is none, it says why the nearest cannot.
func (s survey) pick(b providers.Build, preferred string) (verdict, error) {
	var best verdict
	readySomewhere := false
	for _, c := range s.hosts {
		v := s.judge(c, b)
		readySomewhere = readySomewhere || v.build.State == buildReady
		if v.obstacle > best.obstacle || v.obstacle == none && c.Name == preferred {
			best = v
		}
	}
	var why string
	switch best.obstacle {
	case none:
		return best, nil
	case broken, failed:
		why = fmt.Sprintf("host %s could not get build %q: %s", best.host.Name, b.Name, best.build.Failure)
		if best.obstacle == broken && !readySomewhere {
			return best, fmt.Errorf("%w: %s", providers.ErrRefused, why)
		}
	case outdated:
		return best, fmt.Errorf("%w: host %s: %s", providers.ErrRefused, best.host.Name, tooOldFor(b.Name))
	case unheard:
		why = "no host is connected; run `worldtree host` on a machine"
	case elsewhere:
		why = fmt.Sprintf("no host is connected in region %q; run `worldtree host` there", b.Region)
	case unplanned:
		why = fmt.Sprintf("the blueprint gives build %q to no connected host; add a rule for it", b.Name)
	case closed:
		why = fmt.Sprintf("every host for build %q is cordoned or draining; activate one", b.Name)
	case overloaded:
		why = fmt.Sprintf("the hosts for build %q are overloaded; add one", b.Name)
	case full:
		why = fmt.Sprintf("the hosts for build %q are full; add one, "+
			"or raise their ports or the blueprint's max", b.Name)
	case refusing:
		why = fmt.Sprintf("host %s did not take build %q: %s", best.host.Name, b.Name, best.host.refusal(b))
	case pulling:
		why = fmt.Sprintf("host %s is pulling build %q (%.0f %%)", best.host.Name, b.Name, 100*best.build.Progress)
	}
	return best, fmt.Errorf("%w: %s", providers.ErrNoCapacity, why)
}

func tooOldFor(build string) string {
	return fmt.Sprintf("its agent is too old for the wrap or dir of build %q; upgrade worldtree on that host", build)
}

// roomOn is the most containers of any one of the builds that a host could still run.
func (s survey) roomOn(c candidate, builds []providers.Build) (room int) {
	for _, b := range builds {
		room = max(room, s.judge(c, b).room)
	}
	return room
}

// Room implements providers.Gauge.
func (p *Provider) Room(ctx context.Context, builds []providers.Build) (providers.Room, error) {
	s, err := p.survey(ctx, p.b.Store.Reader)
	if err != nil {
		return providers.Room{}, err
	}
	var capacity, spare int
	for _, c := range s.hosts {
		capacity += c.Containers + s.roomOn(c, builds)
		for _, b := range c.report.Builds {
			spare += b.Spares
		}
	}
	return providers.Room{Capacity: &capacity, Spare: &spare}, nil
}

// Regions implements providers.Regional. Each is pinged at its least loaded host that answers pings.
func (p *Provider) Regions(ctx context.Context, builds []providers.Build) ([]wire.Region, error) {
	s, err := p.survey(ctx, p.b.Store.Reader)
	if err != nil {
		return nil, err
	}
	var regions []wire.Region
	for _, c := range s.hosts {
		if c.Region == "" || s.roomOn(c, builds) == 0 {
			continue
		}
		at := slices.IndexFunc(regions, func(r wire.Region) bool { return r.Name == c.Region })
		if at < 0 {
			at, regions = len(regions), append(regions, wire.Region{Name: c.Region})
		}
		if regions[at].PingURL == "" && c.PingPort != 0 {
			regions[at].PingURL = "http://" + net.JoinHostPort(c.Address, strconv.Itoa(c.PingPort)) + "/ping"
		}
	}
	slices.SortFunc(regions, func(x, y wire.Region) int { return cmp.Compare(x.Name, y.Name) })
	return regions, nil
}
