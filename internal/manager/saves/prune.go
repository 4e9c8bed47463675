package saves

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
)

const (
	pruneEvery      = 3 * time.Second
	chunksPerStep   = 64
	refsPerStep     = 20_000
	spareUndoPoints = 100
)

// Run prunes old saves and collects unused blobs until ctx ends. Replicas share the work,
// and only an archive or a dropped blob makes any.
func (s *Saves) Run(ctx context.Context) {
	tick := time.NewTicker(pruneEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			s.log.Report(repeat(ctx, s.prune), "prune old saves")
			s.log.Report(repeat(ctx, s.collect), "collect unused binary saves and snapshots")
			s.log.Report(repeat(ctx, s.dropChunks), "delete unused chunks")
			s.log.Report(repeat(ctx, s.collectPack), "delete unused objects")
		}
	}
}

// repeat takes steps while there are more, but for a bounded time, so that the other jobs run too.
func repeat(ctx context.Context, step func(context.Context) (more bool, err error)) error {
	for began := time.Now(); time.Since(began) < pruneEvery/2; {
		if more, err := step(ctx); !more || err != nil {
			return err
		}
	}
	return nil
}

func (s *Saves) prune(ctx context.Context) (bool, error) {
	if due, err := s.store.RetentionAnyDue(ctx); !due || err != nil {
		return false, err
	}
	err := s.store.Tx(ctx, func(q *db.Queries) error {
		proxyID, err := q.RetentionClaim(ctx)
		if err != nil {
			return err
		}
		keptFrom, err := q.RetentionAdvance(ctx, proxyID, s.config.KeepCollections, spareUndoPoints)
		if err != nil {
			return err
		}
		if err := q.PreferIndexes(ctx); err != nil {
			return err
		}
		batch := db.PastSavesPruneParams{ProxyID: proxyID, KeptFrom: keptFrom, Most: batchSaves, MostBytes: batchBytes}
		if pruned, err := q.PastSavesPrune(ctx, batch); err != nil || pruned > 0 {
			return err
		}
		return q.RetentionClearDue(ctx, proxyID)
	})
	if postgres.Missing(err) { // another replica has it
		return false, nil
	}
	return true, err
}

func (s *Saves) collect(ctx context.Context) (more bool, _ error) {
	ids, err := s.store.BlobsLoose(ctx, s.clock.Now())
	if err != nil {
		return false, err
	}
	for _, id := range ids {
		if err := s.store.Tx(ctx, func(q *db.Queries) error { return s.collectOne(ctx, q, id) }); err == nil {
			more = true
		} else if !postgres.Missing(err) {
			return false, err
		}
	}
	return more, nil
}

func (s *Saves) collectOne(ctx context.Context, q *db.Queries, id string) error {
	if _, err := q.BlobLock(ctx, id, s.clock.Now()); err != nil {
		return err
	}
	if unused, err := q.BlobCheckUse(ctx, id); err != nil || !unused {
		return err
	}
	if dropped, err := q.WholeBlobDrop(ctx, id, chunksPerStep); err != nil || dropped == chunksPerStep {
		return err
	}
	if more, err := q.ChunksRelease(ctx, id, refsPerStep); err != nil || more {
		return err
	}
	return q.BlobDrop(ctx, id)
}

func (s *Saves) dropChunks(ctx context.Context) (more bool, _ error) {
	dropped, err := s.store.ChunksDropUnused(ctx, chunksPerStep)
	return dropped == chunksPerStep, err
}
