package saves

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// maxKept bounds a world's kept snapshots.
	maxKept = 20
	// snapshotTimeout is how long a wrapper has to save its running game's folder. A call may take a minute.
	snapshotTimeout = 50 * time.Second
	// now is later than any era.
	now = math.MaxInt32 - 1
)

func (s *Saves) checkQuota(ctx context.Context, by auth.Caller, p db.Proxy) error {
	if by.Role == auth.Admin || p.Owner == "" {
		return nil
	}
	return s.quotas.CheckStored(ctx, p.Owner)
}

// Keep makes a snapshot of a world as it is now, or as one of its runs left it, and returns its id.
// It is restored as a run is, and never pruned. It shares its folders and binary saves with the world.
func (s *Saves) Keep(ctx context.Context, by auth.Caller, ref string, n wire.NewSnapshot) (id string, _ error) {
	p, err := s.catalog.Managed(ctx, by, ref)
	if err := cmp.Or(err, world.CheckRequired("name", n.Name, world.MaxName)); err != nil {
		return "", err
	}
	// What can be refused is, before a game is asked to pause.
	_, err = nextSnapshotEra(ctx, s.store.Queries, p.ID, n.Name)
	if err = cmp.Or(err, s.checkQuota(ctx, by, p)); err != nil {
		return "", err
	}
	id = uuid.NewString()
	return id, s.restores.of(by).do(ctx, func() error {
		if n.CollectionID == "" {
			if err := s.saveFolders(ctx, p.ID); err != nil {
				return err
			}
		}
		return s.store.LongChange(ctx, func(q *db.Queries) error {
			if err := s.keep(ctx, q, p.ID, id, n); err != nil {
				return err
			}
			return s.audit.Record(ctx, q, by, "snapshot.keep", p.ID,
				map[string]any{"collection_id": id, "name": n.Name})
		})
	})
}

// saveFolders has each running wrapper take a snapshot of its folder.
func (s *Saves) saveFolders(ctx context.Context, proxyID string) error {
	ids, err := s.store.InstancesWithFolder(ctx, proxyID)
	var asking errgroup.Group
	for _, id := range ids {
		asking.Go(func() error {
			answer, err := backend.Ask(ctx, s.bus, id, wire.Question{Header: wire.Header{Type: "snapshot"}},
				snapshotTimeout)
			if answer.Failure != "" { // its words are for staff, and in the log
				return world.Refuse(wire.Conflict,
					"the running game's folder could not be saved; try again, or stop the world first")
			}
			return err
		})
	}
	return cmp.Or(err, asking.Wait())
}

func nextSnapshotEra(ctx context.Context, q *db.Queries, proxyID, name string) (int, error) {
	if _, err := q.SnapshotNamed(ctx, proxyID, name); !postgres.Missing(err) {
		return 0, cmp.Or[error](err,
			world.Refuse(wire.Conflict, "a snapshot is already called %q; choose another name", name))
	}
	all, err := q.SnapshotsKept(ctx, proxyID)
	if all.Kept >= maxKept {
		err = world.Refuse(wire.Conflict, "a world keeps at most %d snapshots; delete one first", maxKept)
	}
	return all.LowestEra - 1, err
}

func (s *Saves) keep(ctx context.Context, q *db.Queries, proxyID, id string, n wire.NewSnapshot) (err error) {
	if err := holdProxy(ctx, q, proxyID); err != nil {
		return err
	}
	from := db.Collection{Era: now, ArchivedAt: new(s.clock.Now())}
	if n.CollectionID == "" {
		_, err = lockHistory(ctx, q, proxyID)
	} else {
		from, err = s.holdSaves(ctx, q, proxyID, n.CollectionID)
	}
	if err != nil {
		return err
	}
	era, err := nextSnapshotEra(ctx, q, proxyID, n.Name)
	if err == nil {
		err = q.SnapshotFill(ctx, era, proxyID, from.Era)
	}
	lost, lostErr := false, error(nil)
	if err == nil {
		lost, lostErr = q.SnapshotLostABlob(ctx, proxyID, era)
	}
	if lost || postgres.Violates(err, "past_saves_blob_id_fkey") {
		return world.Refuse(wire.Unavailable, "the world was saved meanwhile, so nothing was kept; try again")
	}
	if err := cmp.Or(err, lostErr); err != nil {
		return err
	}
	return q.SnapshotAdd(ctx, db.SnapshotAddParams{
		ID: id, ProxyID: proxyID, Era: era, Name: n.Name, Unsaved: from.Unsaved, At: *from.ArchivedAt,
	})
}

// holdProxy refuses one that has ended, and keeps it from being erased until the transaction ends.
func holdProxy(ctx context.Context, q *db.Queries, id string) error {
	p, err := q.ProxyHold(ctx, id)
	if p.EndedAt != nil {
		return catalog.Ended(p.Name)
	}
	return err
}

// Discard deletes a kept snapshot.
func (s *Saves) Discard(ctx context.Context, by auth.Caller, ref, id string) error {
	p, err := s.catalog.Managed(ctx, by, ref)
	if err != nil {
		return err
	}
	return s.restores.of(by).do(ctx, func() error {
		return s.store.LongChange(ctx, func(q *db.Queries) error {
			c, err := s.holdSaves(ctx, q, p.ID, id)
			if err == nil && c.Era >= 0 {
				err = world.Refuse(wire.NotFound, "that is a run, and only a kept snapshot can be deleted")
			}
			if err == nil {
				err = q.SnapshotDelete(ctx, p.ID, c.Era)
			}
			if err != nil {
				return err
			}
			return s.audit.Record(ctx, q, by, "snapshot.delete", p.ID,
				map[string]any{"collection_id": id, "name": c.Name})
		})
	})
}
