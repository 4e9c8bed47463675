package saves

import (
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const interrupted = "the restore was interrupted, and changed nothing; start it again"

// LatestRestore says how far a proxy's latest restore is, whichever replica runs it.
func (s *Saves) LatestRestore(ctx context.Context, by auth.Caller, ref string) (wire.Restored, error) {
	p, err := s.catalog.Managed(ctx, by, ref)
	if err != nil {
		return wire.Restored{}, err
	}
	row, err := s.store.RestoreGet(ctx, p.ID)
	if postgres.Missing(err) {
		err = world.Refuse(wire.NotFound, "this world has had no restore")
	}
	if status := statusOf(row); err != nil || status.State != wire.RestoreRunning {
		return status, err
	}
	// A replica that dies records nothing, but its lock goes with its transaction.
	if free, err := postgres.TryLockRestore(ctx, s.store.Queries, row.ID); err != nil || !free {
		return statusOf(row), err
	}
	latest, err := s.store.RestoreGet(ctx, p.ID) // it may have committed since the first read
	if latest.ID == row.ID && statusOf(latest).State == wire.RestoreRunning {
		latest.Failure = interrupted
	}
	return statusOf(latest), err
}

func statusOf(row db.Restore) wire.Restored {
	status := wire.Restored{
		ID: row.ID, ProxyID: row.ProxyID, CollectionID: row.CollectionID,
		State: wire.RestoreRunning, SavesDone: row.SavesDone, SavesTotal: row.SavesTotal,
	}
	switch {
	case row.UndoCollectionID != nil:
		status.State, status.UndoCollectionID = wire.RestoreDone, *row.UndoCollectionID
	case row.Failure != "":
		status.State, status.Detail = wire.RestoreFailed, row.Failure
	}
	return status
}

func record(ctx context.Context, q *db.Queries, row db.Restore) error {
	return q.RestoreUpdate(ctx, db.RestoreUpdateParams{
		ProxyID: row.ProxyID, ID: row.ID, SavesDone: row.SavesDone, SavesTotal: row.SavesTotal,
		UndoCollectionID: row.UndoCollectionID, Failure: row.Failure,
	})
}
