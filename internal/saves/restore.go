package saves

import (
	"context"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/auth"
	"github.com/worldtree/worldtree/internal/catalog"
	"github.com/worldtree/worldtree/internal/store"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errNoCollection = world.Refuse(wire.NotFound, "this proxy has no such collection; `worldtree collections list` shows those that it has")

// Restore puts a sleeping proxy's saves back to how they stood at the end of a collection.
func (s *Saves) Restore(ctx context.Context, by auth.Caller, ref, collectionID string) (wire.Restored, error) {
	p, err := s.Managed(ctx, by, ref)
	if err != nil {
		return wire.Restored{}, err
	}
	if !world.IsID(collectionID) {
		return wire.Restored{}, errNoCollection
	}
	row, err := s.Store.CollectionGet(ctx, collectionID)
	if store.Missing(err) || err == nil && row.Collection.ProxyID != p.ID {
		err = errNoCollection
	}
	if err != nil {
		return wire.Restored{}, err
	}
	done := wire.Restored{ProxyID: p.ID, CollectionID: row.Collection.ID}
	// Opening a collection takes the same turn, so it comes wholly before or after.
	err = s.Change(ctx, p.ID, func(q *db.Queries) (err error) {
		if done.UndoCollectionID, err = s.undoPoint(ctx, q, p.ID, "the saves before a restore"); err != nil {
			return err
		}
		if err := s.rewind(ctx, q, row.Collection); err != nil {
			return err
		}
		return s.Audit(ctx, q, by, "proxy.restore", p.ID, map[string]any{"collection_id": done.CollectionID, "undo_collection_id": done.UndoCollectionID})
	})
	return done, err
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
	return id, q.UndoPointAdd(ctx, db.UndoPointAddParams{ID: id, ProxyID: proxyID, Era: p.Era, Reason: reason, Now: s.Clock.Now()})
}

// lastRun returns a sleeping proxy's newest collection, if it has any, and refuses a proxy that does not sleep.
func lastRun(ctx context.Context, q *db.Queries, p db.Proxy) (db.Collection, error) {
	newest, err := q.NewestCollection(ctx, p.ID)
	switch {
	case p.EndedAt != nil:
		return newest, catalog.Ended(p.Name)
	case store.Missing(err):
		return newest, nil
	case err == nil && newest.State != wire.Archived:
		return newest, world.Refuse(wire.Conflict, "the world is %s; close it to joins, archive collection %s, and try again", newest.State, newest.ID)
	}
	return newest, err
}

// rewind writes the old saves anew in an era of its own, so the ones that it replaces are kept like any others.
func (s *Saves) rewind(ctx context.Context, q *db.Queries, to db.Collection) error {
	keptFrom, err := q.RetentionLock(ctx, to.ProxyID)
	if err != nil {
		return err
	}
	if to.Era < keptFrom {
		return world.Refuse(wire.Conflict, "this collection's saves have been pruned, since saves.keep_collections is %d; choose one that is restorable", s.config.KeepCollections)
	}
	era, err := q.EraBegin(ctx, to.ProxyID)
	if err != nil {
		return err
	}
	if err := q.FoldersRevise(ctx, to.ProxyID); err != nil {
		return err
	}
	if err := q.SavesDropNewer(ctx, to.ProxyID, to.Era); err != nil {
		return err
	}
	return q.SavesBringBack(ctx, era, to.ProxyID, to.Era)
}
