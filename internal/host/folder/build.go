package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/disk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
)

type builder struct {
	dir string
	// kept has what dir had to begin with.
	kept map[string]snapshot.Entry
}

// build makes dir hold entries. It fetches each chunk that is not in old, once.
func build(ctx context.Context, source chunk.Source, entries []snapshot.Entry, old previous, dir string) error {
	kept, err := old.begin(dir, entries)
	if err != nil {
		return err
	}
	b, first := builder{dir, kept}, make(map[chunk.Ref]location, len(entries))
	for _, e := range old.files {
		home := old.dir
		if _, ok := kept[e.Path]; ok {
			home = dir
		}
		for _, p := range piecesOf(filepath.Join(home, e.Path), e.Chunks) {
			first[p.ref] = p.to
		}
	}

	// A chunk that is on this disk, or will be, is copied once all the others have been fetched.
	var repeats []piece
	w := newWriters(ctx, source)
	err = each(w.ctx, entries, func(e snapshot.Entry) error {
		pieces, err := b.create(e)
		for _, p := range pieces {
			if p.from = first[p.ref]; p.from == (location{}) {
				first[p.ref] = p.to
				w.add(p)
			} else {
				repeats = append(repeats, p)
			}
		}
		return err
	})
	if err := cmp.Or(w.wait(), err); err != nil {
		return err
	}
	w = newWriters(ctx, source)
	for _, p := range repeats {
		w.add(p)
	}
	if err := w.wait(); err != nil {
		return err
	}
	// Permissions are set only once nothing more is read or written.
	return each(ctx, entries, b.finish)
}

func each(ctx context.Context, entries []snapshot.Entry, step func(snapshot.Entry) error) error {
	for _, e := range entries {
		if err := errors.Join(ctx.Err(), step(e)); err != nil {
			return fmt.Errorf("%q: %w", e.Path, err)
		}
	}
	return nil
}

// create returns the pieces that a file lacks. It makes no link, so that nothing is written through one, even on a
// disk that ignores letter case.
func (b builder) create(e snapshot.Entry) ([]piece, error) {
	at := filepath.Join(b.dir, e.Path)
	before, kept := b.kept[e.Path]
	switch {
	case !filepath.IsLocal(e.Path):
		return nil, errors.New("this system cannot have a file of that name")
	case e.Mode.IsDir() && !kept:
		return nil, os.Mkdir(at, 0o700)
	case e.Mode.IsRegular() && !kept:
		return prepare(at, os.O_CREATE|os.O_EXCL, e, nil)
	case kept && !slices.Equal(before.Chunks, e.Chunks):
		if err := errors.Join(os.Chmod(at, 0o600), os.Truncate(at, e.Size)); err != nil {
			return nil, err
		}
		return prepare(at, 0, e, byOffset(before.Chunks))
	}
	return nil, nil
}

// prepare passes over the chunks that the file has in place.
func prepare(name string, flags int, e snapshot.Entry, has map[int64]chunk.Ref) ([]piece, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return nil, err
	}
	lacks := slices.DeleteFunc(piecesOf(name, e.Chunks), func(p piece) bool { return has[p.to.offset] == p.ref })
	if len(lacks) == 0 { // so no writer will sync it
		err = disk.SyncFile(file, 0)
	}
	return lacks, errors.Join(err, file.Close())
}

func (b builder) finish(e snapshot.Entry) error {
	at := filepath.Join(b.dir, e.Path)
	switch e.Mode.Type() {
	case fs.ModeDir:
		return os.Chmod(at, e.Mode.Perm()|0o700) // or the rest could not be put in it
	case fs.ModeSymlink:
		return os.Symlink(e.Target, at)
	}
	before, kept := b.kept[e.Path]
	if kept && before.Mode == e.Mode && before.ModTime == e.ModTime && slices.Equal(before.Chunks, e.Chunks) {
		return nil
	}
	return errors.Join(os.Chmod(at, e.Mode.Perm()), os.Chtimes(at, time.Time{}, time.Unix(0, e.ModTime)))
}
