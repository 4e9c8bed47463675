package overview

import (
	"context"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// gaugeTimeout keeps an unreachable cluster from holding up the page that says so.
const gaugeTimeout = 2 * time.Second

// Provider is a provider as it was configured.
type Provider struct {
	Name, Kind, Region string
	providers.Provider
}

func (o *Overview) loads(ctx context.Context) ([]wire.ProviderLoad, error) {
	placed, err := o.store.Reader.ContainersPlaced(ctx)
	if err != nil {
		return nil, err
	}
	unplaced, err := o.store.Reader.ContainersUnplaced(ctx)
	if err != nil {
		return nil, err
	}
	serving, err := o.store.Reader.BuildsServing(ctx)
	if err != nil {
		return nil, err
	}

	loads := make([]wire.ProviderLoad, len(o.providers))
	var asking sync.WaitGroup
	for i, p := range o.providers {
		load := &loads[i]
		load.Name, load.Kind, load.Region = p.Name, p.Kind, p.Region
		for _, row := range placed {
			if row.Provider == p.Name {
				load.Containers = row.Containers
			}
		}
		for _, row := range unplaced {
			if (p.Region == "" || row.Region == "" || row.Region == p.Region) && p.Fits(row.Spec) {
				load.Waiting += row.Containers
			}
		}
		var builds []providers.Build
		for _, row := range serving {
			row.Spec.Revision = row.Revision
			if p.Fits(row.Spec) {
				builds = append(builds, row.Spec.Packed())
			}
		}
		if gauge, ok := p.Provider.(providers.Gauge); ok {
			asking.Go(func() { readCapacity(ctx, gauge, builds, load) })
		}
	}
	asking.Wait()
	return loads, nil
}

func readCapacity(ctx context.Context, gauge providers.Gauge, builds []providers.Build, load *wire.ProviderLoad) {
	ctx, cancel := context.WithTimeout(ctx, gaugeTimeout)
	defer cancel()
	switch room, err := gauge.Room(ctx, builds); {
	case err == nil:
		load.Capacity, load.Spare = room.Capacity, room.Spare
	case ctx.Err() != nil:
		load.Error = "it did not answer within " + gaugeTimeout.String() + "; run worldtree doctor"
	default:
		load.Error = world.Sanitize(err.Error())
	}
}
