package folder

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/disk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
)

const (
	// SetAsideDir holds, under a cache's Dir, work that was never saved. Only a person removes it.
	SetAsideDir = "set-aside"

	keptPrefix, scratchPrefix = "world-", "scratch-"
	lockRetry                 = 50 * time.Millisecond
)

var validID = regexp.MustCompile(`^[\w-]+$`)

// Cache is the folders on one machine. Any number of processes may share it.
type Cache struct {
	// Dir is absolute.
	Dir string
	// Size is how many bytes the folders may take before those of sleeping worlds are removed.
	Size int64
}

// Open locks the folder that the manager calls id. It calls waiting once if another process has it, and waits.
func (c Cache) Open(ctx context.Context, id string, filter snapshot.Filter, waiting func()) (*Folder, error) {
	if !validID.MatchString(id) {
		return nil, fmt.Errorf("%.80q cannot name a folder", id)
	}
	return c.open(ctx, keptPrefix+id, filter, waiting)
}

// Scratch returns an empty folder, which is removed when it is closed.
func (c Cache) Scratch(ctx context.Context) (*Folder, error) {
	f, err := c.open(ctx, scratchPrefix+rand.Text(), snapshot.Filter{}, func() {})
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(f.Path(), 0o700); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Folder) scratch() bool { return strings.HasPrefix(filepath.Base(f.dir), scratchPrefix) }

func (c Cache) open(ctx context.Context, name string, filter snapshot.Filter, waiting func()) (*Folder, error) {
	f := &Folder{cache: c, dir: filepath.Join(c.Dir, name), filter: filter}
	for tries := 0; ; tries++ {
		if locked, err := f.tryLock(); err != nil {
			return nil, fmt.Errorf("%w; keep the folders where this user can write", err)
		} else if locked {
			return f, nil
		}
		if tries == 0 {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(lockRetry):
		}
	}
}

// Evict removes the folders that have been out of use longest, until the rest and room more bytes fit in Size
// and on the disk. It leaves any that is in use or holds work that was never saved.
func (c Cache) Evict(room int64) {
	type candidate struct {
		*Folder
		base
		used time.Time
	}
	var candidates []candidate
	var held int64
	found, _ := os.ReadDir(c.Dir) // what cannot be read cannot be removed either
	for _, entry := range found {
		next := candidate{Folder: &Folder{cache: c, dir: filepath.Join(c.Dir, entry.Name())}}
		info, err := entry.Info()
		if err != nil || !next.scratch() && !strings.HasPrefix(entry.Name(), keptPrefix) {
			continue
		}
		next.read(&next.base)
		next.filter, next.used = next.Filter, info.ModTime()
		candidates, held = append(candidates, next), held+next.Size
	}
	if free, known := disk.Free(c.Dir); known {
		c.Size = min(c.Size, held+free-disk.Low)
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.used.UnixNano(), a.used.UnixNano()) })
	for _, next := range candidates {
		if fits := room+next.Size <= c.Size && !next.scratch(); fits || !next.evict() {
			room += next.Size
		}
	}
}

// evict removes the folder if nothing is lost with it, and reports whether it did.
func (f *Folder) evict() bool {
	if locked, _ := f.tryLock(); !locked {
		return false
	}
	defer f.lock.Close()
	if !f.scratch() {
		if d, err := f.compare(f.readIndex()); err != nil || d.work || f.Running() {
			return false
		}
	}
	f.remove()
	return true
}
