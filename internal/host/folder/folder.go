// Package folder keeps worlds' folders on a machine between runs, and in step with the manager's snapshots.
//
// Each has a directory of its own under the cache's:
//
//	data/     the folder that the game is given
//	index     the snapshot that data/ was last the same as, and how each file looked then
//	pending   the checksums of snapshots that were sent since, with no answer on record
//	running   there from before a game starts until it is known to have ended
//	lock      held by the process that uses the folder
//	tmp/      what is on its way in or out
package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// These keep both a slow network and the processors busy, in about 50 MB.
var (
	fetching = chunk.Tuning{BatchSize: 4 << 20, Background: 4}
	sending  = chunk.Tuning{BatchSize: 4 << 20, Background: 2} // for each reader
)

const (
	readers = 2
	runSize = 16 << 20
)

// Why a Remote did not commit a snapshot.
var (
	ErrConflict      = errors.New("somebody else has saved this folder since")
	ErrChunksMissing = errors.New("the manager lacks some of the snapshot's chunks")
)

// Remote is one folder as the manager has it.
type Remote interface {
	chunk.Source
	Head(context.Context) (wire.Folder, error)
	// Snapshot returns the one that Head describes.
	Snapshot(context.Context) ([]byte, error)
	Begin() Upload
}

// Upload is one attempt to store a snapshot.
type Upload interface {
	chunk.Sink
	// Commit replaces a revision with the snapshot, and returns the new one.
	Commit(ctx context.Context, revision int64, snapshot []byte) (int64, error)
}

// Folder is one of a Cache's, locked. Its methods must be called one at a time.
type Folder struct {
	cache  Cache
	dir    string
	filter snapshot.Filter
	lock   *flock.Flock
	// sent has what pending does, even when the disk is full.
	sent []string
}

// Path is what the game is given.
func (f *Folder) Path() string { return f.at("data") }

func (f *Folder) at(parts ...string) string { return filepath.Join(f.dir, filepath.Join(parts...)) }

// tryLock reports whether the folder is now this process's.
func (f *Folder) tryLock() (bool, error) {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return false, err
	}
	f.lock = flock.New(f.at("lock"))
	if locked, err := f.lock.TryLock(); errors.Is(err, fs.ErrNotExist) {
		return false, nil // it has just been evicted
	} else if !locked {
		return false, err
	}
	held, heldErr := f.lock.Stat()
	named, namedErr := os.Stat(f.lock.Path())
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) { // it was evicted between the open and the lock
		return false, f.lock.Close()
	}
	return true, nil
}

// Running reports whether a game was started in the folder, and is not known to have ended.
func (f *Folder) Running() bool {
	_, err := os.Stat(f.at("running"))
	return err == nil
}

// SetRunning records what Running reports.
func (f *Folder) SetRunning(running bool) error {
	if running {
		return os.WriteFile(f.at("running"), nil, 0o600)
	}
	return os.RemoveAll(f.at("running"))
}

// Close gives the folder up. A scratch folder is removed.
func (f *Folder) Close() {
	if f.scratch() {
		f.remove()
	} else {
		now := time.Now()
		_ = os.Chtimes(f.dir, now, now) // eviction goes by this
	}
	_ = f.lock.Close()
}

// remove makes it a scratch folder first, so that half of one is never taken for a world.
func (f *Folder) remove() {
	if trash := filepath.Join(f.cache.Dir, scratchPrefix+rand.Text()); os.Rename(f.dir, trash) == nil {
		_ = removeAll(trash) // the next eviction tries again
	}
}

// emptyTmp returns a directory with nothing in it, on the folder's disk.
func (f *Folder) emptyTmp() (string, error) {
	tmp := f.at("tmp")
	if err := errors.Join(removeAll(tmp), os.Mkdir(tmp, 0o700)); err != nil {
		return "", fmt.Errorf("prepare %s: %w", tmp, err)
	}
	return tmp, nil
}

// removeAll also removes what a game has made read-only.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(at string, found fs.DirEntry, _ error) error {
		if found != nil && found.IsDir() {
			_ = os.Chmod(at, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
