package agones

import (
	"context"

	"github.com/worldtree/worldtree/providers"
)

// Room implements providers.Gauge. The capacity is the Fleets' maxima, and is unknown if one is the studio's.
func (p *Provider) Room(ctx context.Context, builds []providers.Build) (providers.Room, error) {
	own, err := list[fleet](ctx, p, fleets, labelInstallation+"="+p.installation)
	if err != nil {
		return providers.Room{}, err
	}
	ready := map[string]int{}
	for _, f := range own {
		ready[f.Metadata.Name] = f.Status.ReadyReplicas
	}
	capacity, spare, studios := 0, 0, map[string]bool{}
	for _, b := range builds {
		if name := studioFleet(b); name != "" {
			studios[name] = true
			continue
		}
		capacity += p.autoscaler(b).Spec.(autoscalerSpec).Policy.Buffer.MaxReplicas
		spare += ready[p.fleetName(b)]
	}
	for name := range studios {
		found, err := get[fleet](ctx, p, fleets, name)
		if err != nil {
			return providers.Room{}, err
		} else if found != nil {
			spare += found.Status.ReadyReplicas
		}
	}
	if len(studios) > 0 {
		return providers.Room{Spare: &spare}, nil
	}
	return providers.Room{Capacity: &capacity, Spare: &spare}, nil
}
