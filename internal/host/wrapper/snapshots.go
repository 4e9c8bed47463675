package wrapper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/host/folder"
	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FilterOf says what a wrapped build's snapshots leave out. Its files may hold secrets, and are written anew anyway.
func FilterOf(b providers.Build) snapshot.Filter {
	return snapshot.Filter{Patterns: b.Wrap.Folder.Exclude, Paths: slices.Collect(maps.Keys(b.Wrap.Files))}
}

func (r *run) keeps(start wire.Start) bool {
	return r.Build.Wrap.Folder != nil && start.Kind == world.Area
}

// openFolder locks the world's folder, and ends any game that a killed wrapper left in it.
func (r *run) openFolder(ctx context.Context) (wire.Folder, error) {
	r.remote = &remote{server: r.server}
	head, err := r.remote.Head(ctx)
	if err != nil {
		return head, err
	}
	r.folder, err = r.Cache.Open(ctx, head.ID, FilterOf(r.Build), func() {
		r.Log.Info("waiting for an earlier run of this world to let go of its folder")
	})
	if err != nil || !r.folder.Running() {
		return head, err
	}
	if err := proctree.KillMarked(keyFolder + "=" + r.folder.Path()); err != nil {
		return head, err
	}
	return head, r.folder.SetRunning(false)
}

func (r *run) loadFolder(start wire.Start) (err error) {
	if !r.keeps(start) {
		r.folder, err = r.Cache.Scratch(r.playing)
		return err
	}
	began := time.Now()
	head, err := r.openFolder(r.playing)
	if err != nil {
		return err
	}
	loaded, err := r.folder.Load(r.playing, r.remote, head)
	if loaded.SetAside != "" {
		r.Log.Warn("this machine had work that was never saved, and the world has been saved elsewhere since",
			"set_aside", loaded.SetAside)
		err = errors.Join(err, r.remote.report(r.playing, wire.FolderReport{SetAside: loaded.SetAside}))
	}
	if err == nil {
		r.Log.Info("folder ready", "path", r.folder.Path(), "revision", head.Revision, "fetched", loaded.Fetched,
			"resumed_unsaved_work", loaded.Resumed, "took", time.Since(began).Round(time.Millisecond))
	}
	return err
}

// savePeriodically takes snapshots of the running game, also when one is asked for, until ctx ends.
func (r *run) savePeriodically(ctx context.Context) {
	for every := r.Build.Wrap.Folder.SnapshotEvery.Std(); ; {
		// An idle process would keep a transfer's memory for minutes. Pools are emptied by the second collection.
		runtime.GC()
		debug.FreeOSMemory()
		var due <-chan time.Time
		if every > 0 {
			due = time.After(every)
		}
		saved := make(chan error, 1)
		select {
		case <-ctx.Done():
			return
		case <-due:
		case saved = <-r.snapshotAsked:
		}
		err := r.save(ctx, r.game.Hold)
		if saved <- err; err != nil && ctx.Err() == nil {
			r.Log.Error("could not take a snapshot; the game plays on", "error", err)
			_ = r.remote.report(ctx, wire.FolderReport{Failure: err.Error()}) // it is already logged
		}
	}
}

// snapshotNow returns once savePeriodically has taken one that began after the call.
func (r *run) snapshotNow() error {
	saved := make(chan error, 1)
	select {
	case r.snapshotAsked <- saved:
		return <-saved
	case <-r.playing.Done():
		return errors.New("the game is stopping")
	}
}

// saveLast takes the snapshot of a game that has ended, and notes in done if that failed.
func (r *run) saveLast(done *wire.Done) {
	err := r.save(r.life, nil)
	if err == nil {
		return
	}
	if r.life.Err() != nil || errors.Is(err, game.ErrOver) {
		err = errors.New("the manager has ended this instance")
	}
	failure := fmt.Sprintf("the folder was not uploaded, so it is only where the game ran: %v", err)
	r.Log.Error(failure, "path", r.folder.Path())
	if done.Crashed || done.Failed {
		failure += "; " + done.Reason
	}
	done.Failed, done.Reason = true, failure
}

func (r *run) save(ctx context.Context, hold folder.Hold) error {
	began := time.Now()
	saved, err := r.folder.Save(ctx, r.remote, hold)
	if saved.Changed {
		r.Log.Info("snapshot saved", "revision", saved.Revision, "size", saved.Size,
			"took", time.Since(began).Round(time.Millisecond))
	}
	return err
}
