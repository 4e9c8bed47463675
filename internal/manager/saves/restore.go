package saves

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errNoCollection = world.Refuse(wire.NotFound,
	"this proxy has no such collection; `worldtree collections list` shows those that it has")

// recordEvery is how often a restore's progress is written down.
const recordEvery = 500 * time.Millisecond

// Restore is a restore of saves. It runs in the background, so that no HTTP timeout ends it.
type Restore struct {
	// Begun is closed once LatestRestore shows it, which a refused one never is. Ended is closed at its end.
	Begun, Ended chan struct{}

	saves *Saves
	by    auth.Caller
	to    db.Collection

	mu  sync.Mutex
	row db.Restore
	err error
}

// Restore begins to put a sleeping proxy's saves back to how they stood at the end of a collection,
// wholly or not at all. The work outlives ctx, and is cancelled when running ends.
func (s *Saves) Restore(ctx, running context.Context, by auth.Caller, ref, collectionID string) (*Restore, error) {
	p, err := s.catalog.Managed(ctx, by, ref)
	if err != nil {
		return nil, err
	}
	to, err := collectionOf(ctx, s.store.Queries, p.ID, collectionID)
	if err != nil {
		return nil, err
	}
	r := &Restore{
		Begun: make(chan struct{}), Ended: make(chan struct{}), saves: s, by: by, to: to,
		row: db.Restore{ID: uuid.NewString(), ProxyID: p.ID, CollectionID: to.ID},
	}
	go func() {
		defer close(r.Ended)
		err := s.restores.of(by).do(ctx, func() error { return r.run(running) })
		r.update(func() { r.err = err })
	}()
	return r, nil
}

func collectionOf(ctx context.Context, q *db.Queries, proxyID, id string) (db.Collection, error) {
	if !world.IsID(id) {
		return db.Collection{}, errNoCollection
	}
	row, err := q.CollectionGet(ctx, id)
	if postgres.Missing(err) || err == nil && row.Collection.ProxyID != proxyID {
		err = errNoCollection
	}
	return row.Collection, err
}

// lockHistory keeps a proxy's past saves from being pruned, and its snapshots from being made or deleted, until the
// transaction ends. It returns the oldest era that has not been pruned.
func lockHistory(ctx context.Context, q *db.Queries, proxyID string) (keptFrom int, _ error) {
	if err := q.RetentionEnsure(ctx, proxyID); err != nil {
		return 0, err
	}
	return q.RetentionLock(ctx, proxyID)
}

// holdSaves returns a collection that is restorable, and stays so until the transaction ends.
func (s *Saves) holdSaves(ctx context.Context, q *db.Queries, proxyID, id string) (c db.Collection, _ error) {
	keptFrom, err := lockHistory(ctx, q, proxyID)
	if err == nil {
		c, err = collectionOf(ctx, q, proxyID, id)
	}
	switch {
	case err != nil:
	case c.State != wire.Archived:
		err = world.Refuse(wire.Conflict, "that run has not ended; choose one that is restorable, or keep a snapshot")
	case !world.EraKept(c.Era, keptFrom):
		err = world.Refuse(wire.Conflict, "this collection's saves have been pruned, "+
			"since saves.keep_collections is %d; choose one that is restorable", s.config.KeepCollections)
	}
	return c, err
}

// Status says how far it is, or why it failed.
func (r *Restore) Status() (wire.Restored, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return statusOf(r.row), r.err
}

// update is for the goroutine that runs the restore, which alone writes and so reads without the lock.
func (r *Restore) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *Restore) run(ctx context.Context) error {
	s := r.saves
	var done db.Restore
	err := s.store.LongChange(ctx, func(q *db.Queries) error {
		era, err := r.begin(ctx, q)
		if err != nil {
			return err
		}
		if err = r.rewind(ctx, q, era); err == nil {
			done, err = r.finish(ctx, q, era)
		}
		if err != nil {
			r.recordFailure(ctx, err)
		}
		return err
	})
	if err == nil {
		r.update(func() { r.row = done })
	}
	return err
}

// begin takes the locks that keep the world asleep and its past saves from being pruned.
// It returns the era to write in.
func (r *Restore) begin(ctx context.Context, q *db.Queries) (era int, _ error) {
	s, proxyID := r.saves, r.row.ProxyID
	if err := lockEra(ctx, q, proxyID); err != nil {
		return 0, err
	}
	p, err := q.ProxyGet(ctx, proxyID)
	if err != nil {
		return 0, err
	}
	if _, err := lastRun(ctx, q, p); err != nil {
		return 0, err
	}
	if _, err := s.holdSaves(ctx, q, proxyID, r.to.ID); err != nil {
		return 0, err
	}
	if _, err := postgres.TryLockRestore(ctx, q, r.row.ID); err != nil { // nobody else knows the id yet
		return 0, err
	}
	if err := s.store.RestoreBegin(ctx, proxyID, r.row.ID, r.row.CollectionID); err != nil {
		return 0, err
	}
	close(r.Begun)
	return p.Era + 1, nil
}

func (r *Restore) rewind(ctx context.Context, q *db.Queries, era int) error {
	total, err := q.SavesToRestoreCount(ctx, r.row.ProxyID, r.to.Era)
	if err != nil {
		return err
	}
	r.update(func() { r.row.SavesTotal = total })
	var recorded time.Time
	advance := func(saves int) {
		r.update(func() { r.row.SavesDone += int64(saves) })
		if time.Since(recorded) >= recordEvery {
			r.saves.log.Report(record(ctx, r.saves.store.Queries, r.row), "record a restore's progress",
				"proxy", r.row.ProxyID)
			recorded = time.Now()
		}
	}
	return rewinder{q: q, proxyID: r.row.ProxyID, target: r.to.Era, era: era, advance: advance}.run(ctx)
}

// finish makes the changes that others would wait for, just before the commit.
func (r *Restore) finish(ctx context.Context, q *db.Queries, era int) (db.Restore, error) {
	s, done := r.saves, r.row
	undo, err := s.undoPoint(ctx, q, done.ProxyID, "the saves before a restore")
	if err != nil {
		return done, err
	}
	if begun, err := q.EraBegin(ctx, done.ProxyID); err != nil {
		return done, err
	} else if begun != era { // a replica of an earlier release does not take the era's lock
		return done, world.Refuse(wire.Conflict, "the world changed during the restore; try again")
	}
	done.UndoCollectionID = &undo
	if err := record(ctx, q, done); err != nil {
		return done, err
	}
	return done, s.audit.Record(ctx, q, r.by, "proxy.restore", done.ProxyID,
		map[string]any{"collection_id": done.CollectionID, "undo_collection_id": undo})
}

// recordFailure runs before the transaction ends, or the restore would read as interrupted.
func (r *Restore) recordFailure(ctx context.Context, cause error) {
	s, failed := r.saves, r.row
	s.log.Warn("a restore failed, and changed nothing", "proxy", failed.ProxyID, "error", cause)
	if ctx.Err() == nil {
		failed.Failure = "nothing was restored: " + world.AsRefusal(cause).Detail
		s.log.Report(record(ctx, s.store.Queries, failed), "record a restore's failure", "proxy", failed.ProxyID)
	}
}

// lockEra keeps the world from waking, and from any other change of era, until the transaction ends.
func lockEra(ctx context.Context, q *db.Queries, proxyID string) error {
	free, err := postgres.TryLockEra(ctx, q, proxyID)
	if err == nil && !free {
		return world.Refuse(wire.Conflict, "the world is waking or being restored; try again once it sleeps")
	}
	return err
}

// undoPoint returns a collection that ends with the saves as they stand, if the proxy sleeps.
func (s *Saves) undoPoint(ctx context.Context, q *db.Queries, proxyID, reason string) (string, error) {
	p, err := q.ProxyGet(ctx, proxyID)
	if err != nil {
		return "", err
	}
	if newest, err := lastRun(ctx, q, p); err != nil || newest.ID != "" && newest.Era == p.Era {
		return newest.ID, err
	}
	// The last era was not a run, and has had no need of a collection so far.
	id := uuid.NewString()
	return id, q.UndoPointAdd(ctx, db.UndoPointAddParams{
		ID: id, ProxyID: proxyID, Era: p.Era, Reason: reason, Now: s.clock.Now(),
	})
}

// lastRun returns a sleeping proxy's newest collection, if it has any, and refuses a proxy that does not sleep.
func lastRun(ctx context.Context, q *db.Queries, p db.Proxy) (db.Collection, error) {
	newest, err := q.NewestCollection(ctx, p.ID)
	switch {
	case p.EndedAt != nil:
		return newest, catalog.Ended(p.Name)
	case postgres.Missing(err):
		return newest, nil
	case err == nil && newest.State != wire.Archived:
		return newest, world.Refuse(wire.Conflict,
			"the world is %s; close it to joins, archive collection %s, and try again", newest.State, newest.ID)
	}
	return newest, err
}
