package memory

import (
	"context"

	"github.com/worldtree/worldtree/providers"
)

// Room implements providers.Gauge.
func (p *Provider) Room(context.Context, []providers.Build) (providers.Room, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.capacity < 0 {
		return providers.Room{}, nil
	}
	return providers.Room{Capacity: new(p.capacity)}, nil
}
