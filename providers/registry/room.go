package registry

import (
	"context"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Regions implements providers.Regional.
func (p *Provider) Regions(ctx context.Context, builds []providers.Build) (regions []wire.Region, err error) {
	names, err := p.backend.Store.Reader.RegistryRegions(ctx, p.options.Name)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if found, err := p.has(ctx, name, builds); err != nil {
			return nil, err
		} else if found {
			regions = append(regions, wire.Region{Name: name})
		}
	}
	return regions, nil
}

func (p *Provider) has(ctx context.Context, region string, builds []providers.Build) (bool, error) {
	for _, b := range builds {
		if !p.Fits(b) {
			continue
		}
		f := filter{p.options.Name, &region, b.Registry.Attributes}
		attributes := encodeAttributes(f.attributes)
		found, err := p.backend.Store.Reader.RegistryHas(ctx, f.lines()[0], p.backend.Clock.Now(), attributes)
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// Room implements providers.Gauge. The spares are the waiting servers that match a build.
func (p *Provider) Room(ctx context.Context, builds []providers.Build) (providers.Room, error) {
	var filters [][]byte
	for _, b := range builds {
		if p.Fits(b) {
			filters = append(filters, encodeAttributes(b.Registry.Attributes))
		}
	}
	row, err := p.backend.Store.Reader.RegistryRoom(ctx, p.options.Name, p.backend.Clock.Now(), filters)
	if err != nil {
		return providers.Room{}, err
	}
	return providers.Room{Capacity: new(row.Spare + row.Claimed), Spare: &row.Spare}, nil
}
