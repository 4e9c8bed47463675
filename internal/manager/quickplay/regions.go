package quickplay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	surveyLife = time.Second
	// surveyTimeout is how long a provider has to answer, before it counts as having no room.
	surveyTimeout = 2 * time.Second
)

// Provider is a provider as it was configured.
type Provider struct {
	Name, Region, PingURL string
	providers.Provider
}

// Regions is one replica's view of where there is room.
type Regions struct {
	store     *postgres.Store
	clock     *clock.Clock
	log       backend.Log
	providers []Provider

	surveys sync.Map // of survey, by build
	asking  singleflight.Group
}

// NewRegions returns the regions of some providers.
func NewRegions(b *backend.Backend, all []Provider) *Regions {
	return &Regions{store: b.Store, clock: b.Clock, log: b.Log, providers: all}
}

type survey struct {
	regions []wire.Region
	expires time.Time
}

// List returns the regions that have room for any build, by name.
func (r *Regions) List(ctx context.Context) ([]wire.Region, error) {
	regions, err := r.withRoom(ctx, "")
	nameless := func(r wire.Region) bool { return r.Name == "" }
	return slices.DeleteFunc(append([]wire.Region{}, regions...), nameless), err
}

// withRoom returns the regions with room for a build, or for any if that is "".
// A nameless one stands for the providers that serve every region. The result is shared.
func (r *Regions) withRoom(ctx context.Context, build string) ([]wire.Region, error) {
	if known, ok := r.surveys.Load(build); ok && r.clock.Now().Before(known.(survey).expires) {
		return known.(survey).regions, nil
	}
	result, err, _ := r.asking.Do(build, func() (any, error) {
		regions, err := r.survey(context.WithoutCancel(ctx), build)
		if err == nil {
			r.surveys.Store(build, survey{regions, r.clock.Now().Add(surveyLife)})
		}
		return regions, err
	})
	return result.([]wire.Region), err
}

func (r *Regions) survey(ctx context.Context, build string) ([]wire.Region, error) {
	serving, err := r.store.BuildsServing(ctx)
	if err != nil {
		return nil, err
	}
	placed, err := r.store.ContainersPlaced(ctx)
	if err != nil {
		return nil, err
	}
	running := map[string]int{}
	for _, row := range placed {
		running[row.Provider] = row.Containers
	}

	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	answers := make([][]wire.Region, len(r.providers))
	var asking sync.WaitGroup
	for i, p := range r.providers {
		var fitting []providers.Build
		for _, row := range serving {
			row.Spec.Revision = row.Revision
			if p.Fits(row.Spec) {
				fitting = append(fitting, row.Spec.Packed())
			}
		}
		asking.Go(func() {
			if regions, err := p.regions(ctx, fitting, build, running[p.Name]); err != nil {
				r.log.Debug("could not ask a provider for its room", "provider", p.Name, "error", err)
			} else {
				answers[i] = regions
			}
		})
	}
	asking.Wait()
	return merge(slices.Concat(answers...)), nil
}

func (p Provider) regions(
	ctx context.Context, fitting []providers.Build, build string, running int,
) ([]wire.Region, error) {
	wanted := slices.DeleteFunc(slices.Clone(fitting), func(b providers.Build) bool {
		return build != "" && b.Name != build
	})
	if len(wanted) == 0 {
		return nil, nil
	}
	if regional, ok := p.Provider.(providers.Regional); ok {
		regions, err := regional.Regions(ctx, wanted)
		regions = slices.Clone(regions)
		for i, region := range regions {
			if p.Region == "" || p.Region == region.Name {
				regions[i].PingURL = cmp.Or(p.PingURL, region.PingURL) // an https site cannot reach a host's own
			}
		}
		return regions, err
	}
	if gauge, ok := p.Provider.(providers.Gauge); ok {
		if room, err := gauge.Room(ctx, fitting); err != nil || room.Capacity != nil && running >= *room.Capacity {
			return nil, err
		}
	}
	return []wire.Region{{Name: p.Region, PingURL: p.PingURL}}, nil
}

// merge sorts regions by name and lists each once, with the first address that was given for it.
func merge(all []wire.Region) (merged []wire.Region) {
	slices.SortStableFunc(all, func(a, b wire.Region) int { return strings.Compare(a.Name, b.Name) })
	for _, region := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].Name == region.Name {
			merged[last].PingURL = cmp.Or(merged[last].PingURL, region.PingURL)
		} else {
			merged = append(merged, region)
		}
	}
	return merged
}
