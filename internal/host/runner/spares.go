package runner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/providers"
)

// linkWithin is how soon a spare that was Ready must link.
const linkWithin = 10 * time.Second

// spare is the part of a record that says that it waits to be claimed.
type spare struct {
	// Recipe is that of the build which may claim it, and is empty once it is being stopped.
	Recipe string    `json:"recipe"`
	Since  time.Time `json:"since"`
}

// recipe is a hash of all that must match for Start to claim a spare.
func (r *Runner) recipe(b providers.Build) string {
	// Raw JSON is all that could fail to encode, and only a Fleet has any.
	b.Agones = nil
	parts := []any{b, b.Revision, r.options.Host, r.options.PortLow, r.options.PortHigh}
	if r.options.Bind != defaultBind(r.options.Host) { // so that the spares of format 1 still fit
		parts = append(parts, r.options.Bind)
	}
	text, _ := json.Marshal(parts)
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// spares returns this installation's, oldest first. An index of empty files saves
// reading every container's record. The caller holds the lock.
func (r *Runner) spares() ([]record, error) {
	entries, err := os.ReadDir(r.dir.path("spares"))
	if err != nil {
		return nil, err
	}
	var all []record
	for _, entry := range entries {
		rec, err := r.dir.read(entry.Name())
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist) && !damaged(err):
			return nil, err
		case rec.Spare == nil:
			_ = os.Remove(r.dir.path("spares", entry.Name()))
		case rec.Installation == r.options.Installation:
			r.recoverPID(&rec)
			all = append(all, rec)
		}
	}
	slices.SortFunc(all, func(a, b record) int { return a.Spare.Since.Compare(b.Spare.Since) })
	return all, nil
}

// claim assigns a Ready spare, or else the one that has been starting longest. The caller holds the lock.
func (r *Runner) claim(
	id string, b providers.Build, a providers.Assignment, tags providers.Tags,
) (best record, found bool, err error) {
	if !hasSidecar(b) {
		return record{}, false, nil
	}
	all, err := r.spares()
	recipe := r.recipe(b)
	for _, rec := range all {
		if rec.Spare.Recipe != recipe || !rec.running() {
			continue
		}
		if state := pollSidecar(rec.ControlPort); state == available {
			best, found = rec, true
			best.LinkWithin = linkWithin
			break
		} else if state == starting && !found {
			best, found = rec, true
		}
	}
	if !found {
		return record{}, false, err
	}
	best.Spare, best.ClaimedAs, best.Assignment, best.Token, best.Tags = nil, id, &a, a.Token, tags
	return best, true, r.dir.write(best)
}

// addSpare starts one, unless the build has enough. It counts under the lock, as other runners add theirs.
func (r *Runner) addSpare(ctx context.Context, b providers.Build) (added bool, err error) {
	unlock, err := r.dir.lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	all, err := r.spares()
	recipe := r.recipe(b)
	matching := slices.DeleteFunc(all, func(rec record) bool { return rec.Spare.Recipe != recipe })
	if err != nil || len(matching) >= b.Warm {
		return false, err
	}
	id := uuid.NewString()
	if err := os.WriteFile(r.dir.path("spares", id), nil, 0o600); err != nil {
		return false, err
	}
	_, err = r.create(record{ID: id, Spare: &spare{Recipe: recipe, Since: time.Now()}}, b, nil)
	return err == nil, err
}

// retire makes the spares that choose picks unclaimable, and returns their earlier records, to be stopped.
func (r *Runner) retire(ctx context.Context, choose func([]record) []record) ([]record, error) {
	unlock, err := r.dir.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	all, err := r.spares()
	if err != nil {
		return nil, err
	}
	chosen := choose(all)
	for i, rec := range chosen {
		rec.Spare = &spare{Since: rec.Spare.Since}
		if err := r.dir.write(rec); err != nil {
			return chosen[:i], err
		}
	}
	return chosen, nil
}

func (r *Runner) stopAll(ctx context.Context, all []record, grace time.Duration) (err error) {
	outcomes := make(chan error)
	for _, rec := range all {
		go func() { outcomes <- r.Stop(ctx, rec.ID, grace) }()
	}
	for range all {
		err = errors.Join(err, <-outcomes)
	}
	return err
}

// displacingSpares tries start, and again after stopping spares for the ports that it lacked.
func (r *Runner) displacingSpares(
	ctx context.Context, b providers.Build, start func() (record, error),
) (record, error) {
	// While this lock is held, no refill can take the freed ports.
	release, err := r.pools.lock(ctx)
	if err != nil {
		return record{}, fmt.Errorf("%w: %w", providers.ErrNoCapacity, err)
	}
	defer release()
	rec, short := start()
	if !errors.Is(short, providers.ErrNoCapacity) {
		return rec, short
	}
	displaced, err := r.retire(ctx, func(all []record) []record { return r.sparesToDisplace(all, b) })
	if err = errors.Join(err, r.stopAll(ctx, displaced, 0)); err != nil || len(displaced) == 0 {
		return record{}, errors.Join(short, err)
	}
	return start()
}

// sparesToDisplace picks the youngest spares whose ports would make room for a build.
// It picks none if stopping them all would not be enough.
func (r *Runner) sparesToDisplace(all []record, b providers.Build) []record {
	var offered []record
	yielded, available := map[int]bool{}, r.availability()
	usable := func(port int, protocol string) bool { return yielded[port] || available(port, protocol) }
	for _, rec := range slices.Backward(all) {
		if len(rec.Ports) == 0 || (rec.running() && pollSidecar(rec.ControlPort) == taken) {
			continue
		}
		offered = append(offered, rec)
		for _, port := range rec.Ports {
			yielded[port] = true
		}
		if ports, _, ok := r.portRange().assign(b, r.lastPort(), usable); ok {
			needed := slices.Collect(maps.Values(ports))
			return slices.DeleteFunc(offered, func(rec record) bool {
				held := slices.Collect(maps.Values(rec.Ports))
				return !slices.ContainsFunc(held, func(port int) bool { return slices.Contains(needed, port) })
			})
		}
	}
	return nil
}
