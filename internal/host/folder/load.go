package folder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/worldtree/worldtree/internal/infra/disk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Loaded says how a folder came to be ready.
type Loaded struct {
	// Fetched says that it was built from the snapshot, and Resumed that it had newer work, which it keeps.
	Fetched, Resumed bool
	// SetAside is where newer work was moved to because somebody else had saved. It may be set after an error too.
	SetAside string
}

// Load makes the folder fit for a game to start in, given the manager's newest snapshot.
func (f *Folder) Load(ctx context.Context, remote Remote, head wire.Folder) (loaded Loaded, err error) {
	x := f.readIndex()
	d, err := f.compare(x)
	switch {
	case err != nil:
		return loaded, err
	case d.work && x.current(head, f.pending()):
		return Loaded{Resumed: true}, nil
	case !d.work && !d.incomplete && head.SHA256 == x.SHA256:
		if x.Revision == head.Revision {
			return loaded, nil
		}
		x.Revision = head.Revision
		return loaded, f.writeIndex(x)
	}

	entries, err := entriesOf(ctx, remote, head)
	if err != nil {
		return loaded, err
	}
	f.cache.Evict(snapshot.Size(entries))
	tmp, err := f.emptyTmp()
	if err != nil {
		return loaded, err
	}
	defer removeAll(tmp) //nolint:errcheck // The next use empties it.
	old := previous{dir: filepath.Join(tmp, "old"), files: d.intact, disposable: !d.work}
	if d.work {
		name := filepath.Base(f.dir) + time.Now().UTC().Format("-20060102T150405.000Z")
		old.dir = filepath.Join(f.cache.Dir, SetAsideDir, name)
	}
	if err := moveIfThere(f.Path(), old.dir); err != nil {
		return loaded, err
	}
	if d.work {
		loaded.SetAside = old.dir
	}
	loaded.Fetched = head.Revision > 0
	return loaded, f.install(ctx, remote, head, entries, old, filepath.Join(tmp, "new"))
}

func moveIfThere(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func entriesOf(ctx context.Context, remote Remote, head wire.Folder) ([]snapshot.Entry, error) {
	if head.Revision == 0 {
		return nil, nil
	}
	text, err := remote.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if checksum(text) != head.SHA256 {
		return nil, errors.New("the snapshot does not match its checksum")
	}
	return snapshot.ReadAll(bytes.NewReader(text))
}

func checksum(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// install builds the folder elsewhere, and moves it into place only once it is on the disk.
// What a power cut left of it would otherwise pass for newer work.
func (f *Folder) install(
	ctx context.Context, remote Remote, head wire.Folder, entries []snapshot.Entry, old previous, dir string,
) error {
	if err := build(ctx, remote, entries, old, dir); err != nil {
		return err
	}
	// An index has the files as this disk shows them, and not those that the filter now leaves out.
	found, err := snapshot.Scan(dir, f.filter)
	if err != nil {
		return err
	}
	stored := index{Entries: entries}.byPath()
	for i, e := range found {
		found[i].Chunks = stored[e.Path].Chunks
	}
	if len(entries) > 0 {
		if err := errors.Join(disk.SyncTree(dir), f.awaitTick(found)); err != nil {
			return err
		}
	}
	x := index{base: base{Revision: head.Revision, SHA256: head.SHA256}, Entries: found}
	if err := f.writeIndex(x); err != nil {
		return err
	}
	return os.Rename(dir, f.Path())
}
