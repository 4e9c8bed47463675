package runner

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/worldtree/worldtree/providers"
)

// Usage is what the containers and spares hold.
type Usage struct {
	// FreePorts counts those that no container or spare has.
	FreePorts int
	// Folders has the unpacked archives that are in use.
	Folders map[string]bool
	// Spares counts the running ones of each build that was asked about, in that order.
	Spares []int
}

// Usage reads every record, and changes nothing.
func (r *Runner) Usage(builds []providers.Build) (Usage, error) {
	low, high := r.options.PortLow, r.options.PortHigh
	u := Usage{FreePorts: high - low + 1, Folders: map[string]bool{}}
	ids, err := r.dir.ids()
	if err != nil {
		return Usage{}, err
	}
	spares := map[string]int{}
	for _, id := range ids {
		rec, err := r.dir.read(id)
		if errors.Is(err, fs.ErrNotExist) || damaged(err) {
			continue
		} else if err != nil {
			return Usage{}, err
		}
		u.Folders[rec.Folder] = true
		if rec.Spare != nil && rec.running() {
			spares[rec.Spare.Recipe]++
		}
		for _, port := range slices.Compact(slices.Sorted(maps.Values(rec.Ports))) {
			if low <= port && port <= high {
				u.FreePorts--
			}
		}
	}
	for _, b := range builds {
		u.Spares = append(u.Spares, spares[r.recipe(b)])
	}
	return u, nil
}
