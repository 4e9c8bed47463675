package folder

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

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
	if hold != nil {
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
		unchanged := e.Unchanged(known[e.Path])
		switch {
		case !e.Mode.IsRegular():
			continue
		case unchanged && (hold != nil || !x.Live[e.Path]):
			c.Entries[i].Chunks = known[e.Path].Chunks
		default:
			c.unread[e.Path] = filepath.Join(f.Path(), e.Path)
		}
		if hold != nil && (!unchanged || x.Live[e.Path]) {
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
	return c, f.stage(ctx, &c)
}

// stage copies the files that changed, so that the game can go on while they are sent.
func (f *Folder) stage(ctx context.Context, c *capture) error {
	tmp, err := f.emptyTmp()
	if err != nil {
		return err
	}
	gone, copies := map[string]bool{}, 0
	for name, from := range c.unread {
		copies++
		c.unread[name] = filepath.Join(tmp, strconv.Itoa(copies))
		if err := copyFile(from, c.unread[name]); errors.Is(err, fs.ErrNotExist) {
			gone[name] = true // a game that holds its saves back may still remove other files
		} else if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	c.Entries = slices.DeleteFunc(c.Entries, func(e snapshot.Entry) bool { return gone[e.Path] })
	return nil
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

// send reads files on several processors. Each takes a run of neighbours, whose chunks then lie together in the store.
func (c capture) send(ctx context.Context, sink chunk.Sink) error {
	var mu sync.Mutex
	rest := c.Entries
	nextRun := func() (run []snapshot.Entry) {
		mu.Lock()
		defer mu.Unlock()
		n := 0
		for size := int64(0); n < len(rest) && size < runSize; n++ {
			if _, unread := c.unread[rest[n].Path]; unread {
				size += rest[n].Size
			}
		}
		run, rest = rest[:n], rest[n:]
		return run
	}
	all, ctx := errgroup.WithContext(ctx)
	for range readers {
		all.Go(func() (err error) {
			w := chunk.NewWriter(ctx, sink, sending)
			for run := nextRun(); len(run) > 0 && err == nil; run = nextRun() {
				for i := 0; i < len(run) && err == nil; i++ {
					if at, unread := c.unread[run[i].Path]; unread {
						err = run[i].Read(w, at)
					}
				}
			}
			return cmp.Or(err, w.Close())
		})
	}
	return all.Wait()
}
