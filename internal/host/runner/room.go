package runner

import (
	"context"

	"github.com/worldtree/worldtree/providers"
)

// Room counts the spares, and the containers that the ports would hold if each needed as many as any build does.
func (r *Runner) Room(ctx context.Context, builds []providers.Build) (providers.Room, error) {
	ports, warm := 1, false
	for _, b := range builds {
		ports, warm = max(ports, b.PortCount()), warm || keepsSpares(b)
	}
	room := providers.Room{Capacity: new((r.options.PortHigh - r.options.PortLow + 1) / ports)}
	if !warm {
		return room, nil
	}
	unlock, err := r.dir.lock(ctx)
	if err != nil {
		return providers.Room{}, err
	}
	defer unlock()
	all, err := r.spares()
	room.Spare = new(0)
	for _, rec := range all {
		if rec.running() && rec.Spare.Recipe != "" {
			*room.Spare++
		}
	}
	return room, err
}
