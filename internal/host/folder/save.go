package folder

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
)

// Hold stops a running game from writing until release is called.
type Hold func(context.Context) (release func(), err error)

// Saved is the result of Save.
type Saved struct {
	Revision, Size int64
	// Changed is false if the manager had this very snapshot.
	Changed bool
}

// Save takes a snapshot of the folder, and returns once the manager has committed it.
// hold is nil if the game has ended.
func (f *Folder) Save(ctx context.Context, remote Remote, hold Hold) (saved Saved, err error) {
	x := f.readIndex()
	for range 3 {
		saved, err = f.save(ctx, remote, hold, x)
		switch {
		case errors.Is(err, ErrChunksMissing):
			x.Entries = nil // so that every file is read
		case errors.Is(err, ErrConflict): // an earlier attempt may have landed late
		default:
			return saved, err
		}
	}
	return saved, err
}

func (f *Folder) save(ctx context.Context, remote Remote, hold Hold, x index) (Saved, error) {
	head, err := remote.Head(ctx)
	if err != nil {
		return Saved{}, err
	}
	if !x.current(head, f.pending()) {
		return Saved{}, ErrConflict
	}
	if head.Revision != x.Revision { // a commit of this machine's, whose answer was lost
		x.Revision, x.SHA256 = head.Revision, head.SHA256
		if err := f.writeIndex(x); err != nil {
			return Saved{}, err
		}
	}
	defer removeAll(f.at("tmp")) //nolint:errcheck // The next use empties it.
	c, err := f.capture(ctx, hold, x, head.MaxSize)
	if err != nil {
		return Saved{}, err
	}
	upload := remote.Begin()
	if err := c.send(ctx, upload); err != nil {
		return Saved{}, err
	}
	text := snapshot.Encode(c.Entries)
	c.Revision, c.SHA256 = head.Revision, checksum(text)
	// On a full disk neither note below can be written. The snapshot must be made all the same,
	// and without them the worst is that the next wake sets this folder aside.
	if c.SHA256 != head.SHA256 {
		_ = f.addPending(c.SHA256)
		if c.Revision, err = upload.Commit(ctx, head.Revision, text); err != nil {
			return Saved{}, err
		}
	}
	_ = f.writeIndex(c.index)
	return Saved{Revision: c.Revision, Size: snapshot.Size(c.Entries), Changed: c.SHA256 != head.SHA256}, nil
}

// capture is one moment of a folder.
type capture struct {
	index
	// unread says where the bytes of each file that has changed are.
	unread map[string]string
}

func (f *Folder) capture(ctx context.Context, hold Hold, x index, limit int64) (c capture, err error) {
	known := x.byPath()
	var tmp string
	if hold != nil {
		if tmp, err = f.emptyTmp(); err != nil {
			return c, err
		}
		release, err := hold(ctx)
		if err != nil {
			return c, err
		}
		defer release()
	}
	if c.Entries, err = snapshot.Scan(f.Path(), f.filter); err != nil {
		return c, err
	}
	if err := snapshot.CheckSize(len(c.Entries), snapshot.Size(c.Entries), limit); err != nil {
		return c, err
	}
	c.unread, c.Live = map[string]string{}, map[string]bool{}
	for i, e := range c.Entries {
		if !e.Mode.IsRegular() {
			continue
		}
		before := known[e.Path]
		c.Entries[i].Chunks = before.Chunks
		changed, live := !e.Unchanged(before), x.Live[e.Path]
		if changed || hold == nil && live {
			c.unread[e.Path] = filepath.Join(f.Path(), e.Path)
		}
		if hold != nil && (changed || live) {
			c.Live[e.Path] = true
		}
	}
	err = f.awaitTick(c.Entries)
	if hold == nil {
		return c, nil // a full disk must not cost the last snapshot
	}
	if err != nil {
		return c, err
	}
	return c, c.stage(ctx, tmp)
}

// stage copies the files that changed, so that the game can go on while they are sent.
func (c *capture) stage(ctx context.Context, tmp string) error {
	var gone sync.Map // a game that holds its saves back may still remove other files
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(runtime.GOMAXPROCS(0))
	n := 0
	for name, from := range c.unread {
		n++
		to := filepath.Join(tmp, strconv.Itoa(n))
		c.unread[name] = to
		copies.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			err := copyFile(from, to)
			if errors.Is(err, fs.ErrNotExist) {
				gone.Store(name, true)
				return nil
			}
			return err
		})
	}
	err := copies.Wait()
	c.Entries = slices.DeleteFunc(c.Entries, func(e snapshot.Entry) bool { _, is := gone.Load(e.Path); return is })
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// run is neighbouring files for one reader, whose chunks then lie together in the store.
type run struct {
	files []*snapshot.Entry
	size  int64
}

// runs has the largest first, so that the readers finish together.
func (c capture) runs() (runs []run) {
	for i := range c.Entries {
		e := &c.Entries[i]
		if _, unread := c.unread[e.Path]; !unread {
			continue
		}
		if len(runs) == 0 || runs[len(runs)-1].size >= runSize {
			runs = append(runs, run{})
		}
		last := &runs[len(runs)-1]
		last.files, last.size = append(last.files, e), last.size+e.Size
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(b.size/runSize, a.size/runSize) })
	return runs
}

// send reads files on several processors.
func (c capture) send(ctx context.Context, sink chunk.Sink) error {
	runs := c.runs()
	var taken atomic.Int64
	all, ctx := errgroup.WithContext(ctx)
	for range min(readers, len(runs)) {
		all.Go(func() error {
			w := chunk.NewWriter(ctx, sink, sending)
			for n := taken.Add(1); int(n) <= len(runs); n = taken.Add(1) {
				for _, e := range runs[n-1].files {
					if err := e.Read(w, c.unread[e.Path]); err != nil {
						return cmp.Or(err, w.Close())
					}
				}
			}
			return w.Close()
		})
	}
	return all.Wait()
}
