package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/disk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
)

// previous is an earlier state of a folder, whose bytes need not be fetched.
type previous struct {
	dir   string
	files map[string]snapshot.Entry
	// disposable says that its files may be taken, and need not be copied.
	disposable bool
}

func (p previous) canReuse(e snapshot.Entry) bool {
	before, ok := p.files[e.Path]
	return ok && p.disposable && e.Mode.IsRegular() && slices.Equal(before.Chunks, e.Chunks)
}

// location is where on this disk a chunk's bytes are, or will be by the time that they are read.
type location struct {
	file   string
	offset int64
}

type builder struct {
	ctx    context.Context
	source chunk.Source
	dir    string
	// first is where each chunk comes first. One that is to be written there comes from fetched.
	first   map[chunk.Ref]location
	fetched io.Reader
	buffer  []byte
}

// build makes dir hold entries. It fetches each chunk that is not in old, once.
func build(ctx context.Context, source chunk.Source, entries []snapshot.Entry, old previous, dir string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := &builder{
		ctx: ctx, source: source, dir: dir, first: map[chunk.Ref]location{}, buffer: make([]byte, chunk.MaxSize),
	}
	for _, e := range old.files {
		b.locate(old.dir, e)
	}
	var missing []chunk.Ref
	for _, e := range entries {
		missing = append(missing, b.locate(dir, e)...)
	}
	b.fetched = chunk.NewReader(ctx, source, missing, tuning)

	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	// Old files are taken, and permissions set, only once nothing more is read or written.
	for _, step := range []func(snapshot.Entry, previous) error{b.create, b.finish} {
		for _, e := range entries {
			if err := errors.Join(ctx.Err(), step(e, old)); err != nil {
				return fmt.Errorf("%q: %w", e.Path, err)
			}
		}
	}
	return nil
}

// locate records where a file has its chunks, and returns those that were not known.
func (b *builder) locate(dir string, e snapshot.Entry) (added []chunk.Ref) {
	at := location{file: filepath.Join(dir, e.Path)}
	for _, ref := range e.Chunks {
		if _, known := b.first[ref]; !known {
			b.first[ref], added = at, append(added, ref)
		}
		at.offset += int64(ref.Size)
	}
	return added
}

// create makes no link, so that nothing is written through one, even on a disk that ignores letter case.
func (b *builder) create(e snapshot.Entry, old previous) error {
	at := filepath.Join(b.dir, e.Path)
	switch {
	case !filepath.IsLocal(e.Path):
		return errors.New("this system cannot have a file of that name")
	case e.Mode.IsDir():
		return os.Mkdir(at, 0o700)
	case e.Mode.IsRegular() && !old.canReuse(e):
		return b.write(at, e.Chunks)
	}
	return nil
}

func (b *builder) write(name string, refs []chunk.Ref) (err error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	at := location{file: name}
	for _, ref := range refs {
		plain := b.buffer[:ref.Size]
		if b.first[ref] == at {
			_, err = io.ReadFull(b.fetched, plain)
		} else if !b.first[ref].read(ref, plain) {
			_, err = io.ReadFull(chunk.NewReader(b.ctx, b.source, []chunk.Ref{ref}, tuning), plain)
		}
		if err != nil {
			return err
		}
		if _, err := file.Write(plain); err != nil {
			return err
		}
		at.offset += int64(ref.Size)
	}
	return disk.SyncFile(file)
}

// read reports whether the chunk was there.
func (l location) read(ref chunk.Ref, plain []byte) bool {
	file, err := os.Open(l.file)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.ReadAt(plain, l.offset)
	return err == nil && chunk.RefOf(plain) == ref
}

func (b *builder) finish(e snapshot.Entry, old previous) error {
	at := filepath.Join(b.dir, e.Path)
	switch e.Mode.Type() {
	case fs.ModeDir:
		return os.Chmod(at, e.Mode.Perm()|0o700) // or the rest could not be put in it
	case fs.ModeSymlink:
		return os.Symlink(e.Target, at)
	}
	if old.canReuse(e) {
		if err := os.Rename(filepath.Join(old.dir, e.Path), at); err != nil {
			return err
		}
	}
	return errors.Join(os.Chmod(at, e.Mode.Perm()), os.Chtimes(at, time.Time{}, time.Unix(0, e.ModTime)))
}
