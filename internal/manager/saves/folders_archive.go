package saves

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sort"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/internal/infra/unpack"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// writeArchive stores the files of a tar or zip, and returns them as a snapshot's entries. It needs no disk.
func (b *blob) writeArchive(ctx context.Context, proxyID string, body io.Reader) ([]snapshot.Entry, error) {
	limit := int64(b.saves.config.MaxFolderSize)
	chunks := chunk.NewWriter(ctx, b, b.saves.tuning)
	spool := func(zip io.Reader) (*io.SectionReader, error) {
		w, err := b.write(ctx, zip, func(size int64) error { return snapshot.CheckSize(0, size, limit) })
		return source{b.saves, b.q, proxyID}.section(ctx, w.parts), err
	}
	var tree snapshot.Tree
	limits := unpack.Limits{Bytes: limit, Entries: snapshot.MaxEntries}
	err := unpack.Walk(ctx, b.holding(ctx, body), spool, limits, func(a unpack.Entry) (err error) {
		e := snapshot.Entry{Path: a.Name, Mode: a.Mode}
		switch {
		case a.Hard:
			return tree.Copy(a.Target, a.Name)
		case a.Mode.IsDir():
			e.Mode = fs.ModeDir | 0o755
		case a.Mode.IsRegular():
			if a.Modified.Unix() <= 0 {
				a.Modified = b.saves.clock.Now()
			}
			e.Size, e.ModTime = a.Size, a.Modified.UnixNano()
			e.Chunks, err = chunks.Add(a.Content)
		default:
			e.Target = a.Target
		}
		return errors.Join(err, tree.Add(e))
	})
	if err == nil {
		err = chunks.Close()
	}
	if errors.Is(err, unpack.ErrTooLarge) {
		err = snapshot.CheckSize(0, limit+1, limit)
	}
	// A store's outage and a broken body are refusals already.
	if err = refusalOf(err); world.CodeOf(err) == wire.Internal && ctx.Err() == nil {
		err = world.Refuse(wire.Invalid,
			"the archive is refused, and the folder is as it was: %s", world.Sanitize(err.Error()))
	}
	if err != nil {
		return nil, err
	}
	entries := tree.Entries()
	if len(entries) == 0 {
		return nil, world.Refuse(wire.Invalid,
			"the archive has no files, so the folder is as it was; pack the world's folder")
	}
	return entries, nil
}

type readerAtFunc func([]byte, int64) (int, error)

func (f readerAtFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

// section reads chunks in any order, for one caller at a time. It keeps the last that it fetched.
func (s source) section(ctx context.Context, refs []chunk.Ref) *io.SectionReader {
	starts, size := make([]int64, len(refs)), int64(0)
	for i, ref := range refs {
		starts[i], size = size, size+int64(ref.Size)
	}
	var plain []byte
	held := -1
	return io.NewSectionReader(readerAtFunc(func(p []byte, offset int64) (n int, err error) {
		for n < len(p) {
			at := offset + int64(n)
			i := sort.Search(len(starts), func(i int) bool { return starts[i] > at }) - 1
			if i != held {
				if plain, err = io.ReadAll(s.read(ctx, refs[i:i+1])); err != nil {
					held = -1
					return n, err
				}
				held = i
			}
			n += copy(p[n:], plain[at-starts[i]:])
		}
		return n, nil
	}), 0, size)
}
