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

// reusable returns the old files that can become new ones where they lie: those that are the same, and those in which
// chunks have only been replaced. One with a second name is never written to.
func (p previous) reusable(entries []snapshot.Entry) map[string]snapshot.Entry {
	found, names := map[string]snapshot.Entry{}, map[uint64]int{}
	for _, before := range p.files {
		names[before.Stamp.Inode]++
	}
	for _, e := range entries {
		before, ok := p.files[e.Path]
		if ok && p.disposable && e.Mode.IsRegular() &&
			(slices.Equal(before.Chunks, e.Chunks) || names[before.Stamp.Inode] == 1 && !anyMoved(before.Chunks, e.Chunks)) {
			found[e.Path] = before
		}
	}
	return found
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

// location is where on this disk a chunk's bytes are, or will be by the time that they are read.
type location struct {
	file   string
	offset int64
}

type builder struct {
	ctx    context.Context
	source chunk.Source
	dir    string
	// reused has the files that stay in oldDir until all is written.
	oldDir string
	reused map[string]snapshot.Entry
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
		ctx: ctx, source: source, dir: dir, oldDir: old.dir, reused: old.reusable(entries),
		first: map[chunk.Ref]location{}, buffer: make([]byte, chunk.MaxSize),
	}
	for _, e := range old.files {
		b.locate(old.dir, e)
	}
	var missing []chunk.Ref
	for _, e := range entries {
		missing = append(missing, b.locate(b.home(e), e)...)
	}
	b.fetched = chunk.NewReader(ctx, source, missing, fetching)

	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	// Old files are taken, and permissions set, only once nothing more is read or written.
	for _, step := range []func(snapshot.Entry) error{b.create, b.finish} {
		for _, e := range entries {
			if err := errors.Join(ctx.Err(), step(e)); err != nil {
				return fmt.Errorf("%q: %w", e.Path, err)
			}
		}
	}
	return nil
}

// home is the directory in which a file is written.
func (b *builder) home(e snapshot.Entry) string {
	if _, ok := b.reused[e.Path]; ok {
		return b.oldDir
	}
	return b.dir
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
func (b *builder) create(e snapshot.Entry) error {
	at := filepath.Join(b.home(e), e.Path)
	before, reused := b.reused[e.Path]
	switch {
	case !filepath.IsLocal(e.Path):
		return errors.New("this system cannot have a file of that name")
	case e.Mode.IsDir():
		return os.Mkdir(at, 0o700)
	case e.Mode.IsRegular() && !reused:
		return b.write(at, os.O_CREATE|os.O_EXCL, e.Chunks, nil)
	case reused && !slices.Equal(before.Chunks, e.Chunks):
		if err := errors.Join(os.Chmod(at, 0o600), os.Truncate(at, e.Size)); err != nil {
			return err
		}
		return b.write(at, 0, e.Chunks, byOffset(before.Chunks))
	}
	return nil
}

// write passes over the chunks that the file has in place.
func (b *builder) write(name string, flags int, refs []chunk.Ref, has map[int64]chunk.Ref) (err error) {
	file, err := os.OpenFile(name, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	at := location{file: name}
	for _, ref := range refs {
		if has[at.offset] != ref {
			if err := b.writeChunk(file, at, ref); err != nil {
				return err
			}
		}
		at.offset += int64(ref.Size)
	}
	return disk.SyncFile(file, at.offset)
}

func (b *builder) writeChunk(file *os.File, at location, ref chunk.Ref) (err error) {
	plain := b.buffer[:ref.Size]
	if b.first[ref] == at {
		_, err = io.ReadFull(b.fetched, plain)
	} else if !b.first[ref].read(ref, plain) {
		_, err = io.ReadFull(chunk.NewReader(b.ctx, b.source, []chunk.Ref{ref}, fetching), plain)
	}
	if err == nil {
		_, err = file.WriteAt(plain, at.offset)
	}
	return err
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

func (b *builder) finish(e snapshot.Entry) error {
	at := filepath.Join(b.dir, e.Path)
	switch e.Mode.Type() {
	case fs.ModeDir:
		return os.Chmod(at, e.Mode.Perm()|0o700) // or the rest could not be put in it
	case fs.ModeSymlink:
		return os.Symlink(e.Target, at)
	}
	if before, reused := b.reused[e.Path]; reused {
		same := before.Mode == e.Mode && before.ModTime == e.ModTime && slices.Equal(before.Chunks, e.Chunks)
		if err := os.Rename(filepath.Join(b.oldDir, e.Path), at); err != nil || same {
			return err
		}
	}
	return errors.Join(os.Chmod(at, e.Mode.Perm()), os.Chtimes(at, time.Time{}, time.Unix(0, e.ModTime)))
}
