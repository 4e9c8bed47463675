package folder

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
)

// previous is an earlier state of a folder, whose bytes need not be fetched.
type previous struct {
	dir   string
	files map[string]snapshot.Entry
	// disposable says that its files may be taken, and need not be copied.
	disposable bool
}

// reusable returns the old files that can become new ones where they lie: those that are the same, and those in which
// chunks have only been replaced. One with a second name is never written to.
func (p previous) reusable(entries []snapshot.Entry) map[string]snapshot.Entry {
	found, names := make(map[string]snapshot.Entry, len(p.files)), make(map[uint64]int, len(p.files))
	for _, before := range p.files {
		names[before.Stamp.Inode]++
	}
	for _, e := range entries {
		before, ok := p.files[e.Path]
		if ok && e.Mode.IsRegular() &&
			(slices.Equal(before.Chunks, e.Chunks) || names[before.Stamp.Inode] == 1 && !anyMoved(before.Chunks, e.Chunks)) {
			found[e.Path] = before
		}
	}
	return found
}

// begin makes dir, with the files and directories of entries that the old folder can give up, and returns those.
// The old folder itself is renamed, and the rest moved back, since most of a world does not change.
func (p previous) begin(dir string, entries []snapshot.Entry) (kept map[string]snapshot.Entry, _ error) {
	if !p.disposable || len(p.files) == 0 {
		return nil, os.Mkdir(dir, 0o700)
	}
	if err := errors.Join(os.Chmod(p.dir, 0o700), os.Rename(p.dir, dir)); err != nil {
		return nil, err
	}
	kept = p.reusable(entries)
	wanted := map[string]bool{}
	for _, e := range entries {
		if e.Mode.IsDir() {
			wanted[e.Path] = true
		}
	}
	return kept, filepath.WalkDir(dir, func(at string, found fs.DirEntry, err error) error {
		name := filepath.ToSlash(strings.TrimPrefix(at, dir+string(filepath.Separator)))
		if _, stays := kept[name]; stays || at == dir || err != nil {
			return err
		}
		if !found.IsDir() {
			return moveIfThere(at, filepath.Join(p.dir, name))
		}
		if err := os.Chmod(at, 0o700); err != nil || wanted[name] {
			kept[name] = snapshot.Entry{Mode: fs.ModeDir}
			return err
		}
		return cmp.Or(moveIfThere(at, filepath.Join(p.dir, name)), fs.SkipDir)
	})
}

func byOffset(refs []chunk.Ref) map[int64]chunk.Ref {
	at, offset := make(map[int64]chunk.Ref, len(refs)), int64(0)
	for _, ref := range refs {
		at[offset], offset = ref, offset+int64(ref.Size)
	}
	return at
}

// anyMoved reports whether a chunk has left its place for another, and so might be overwritten before it is read.
func anyMoved(before, after []chunk.Ref) bool {
	old, left := byOffset(before), map[chunk.Ref]bool{}
	now := byOffset(after)
	for offset, ref := range old {
		left[ref] = left[ref] || now[offset] != ref
	}
	for offset, ref := range now {
		if old[offset] != ref && left[ref] {
			return true
		}
	}
	return false
}
