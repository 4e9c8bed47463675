package saves

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/objects"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// chunksPerCall bounds a step of a move or a check.
	chunksPerCall = 500
	// packRetry is how soon a pack that could not be collected is due again.
	packRetry = 10 * time.Minute
)

// StandDownEarlier keeps earlier programs from serving a database that is about to have chunks which they cannot read.
func (s *Saves) StandDownEarlier(ctx context.Context) error {
	if s.config.Store == "" {
		return nil
	}
	return s.store.OldestProgramRaise(ctx, packsVersion)
}

// Store says where chunks are.
func (s *Saves) Store(ctx context.Context) (wire.Store, error) {
	rows, err := s.store.Reader.StoreUsage(ctx, s.installation.ID)
	store := wire.Store{URL: string(s.config.Store), Places: []wire.StorePlace{}}
	for _, r := range rows {
		store.Places = append(store.Places, wire.StorePlace{
			URL: r.Store, Borrowed: r.Borrowed, Chunks: r.Chunks, Damaged: r.Damaged, Objects: r.Objects, Size: r.Size,
		})
	}
	return store, err
}

// worlds has some chunks of each world, in order.
type worlds map[string][]chunk.Ref

func (w worlds) add(proxyID string, hash []byte, size int) {
	w[proxyID] = append(w[proxyID], chunk.Ref{Hash: [32]byte(hash), Size: uint32(size)})
}

// Move brings the next chunks after a row to saves.store, unless they are this installation's own there.
func (s *Saves) Move(ctx context.Context, after int64) (step wire.StoreStep, err error) {
	rows, err := s.store.ChunksToMove(ctx, db.ChunksToMoveParams{
		Store: string(s.config.Store), Installation: s.installation.ID, After: after, Most: chunksPerCall,
	})
	if err != nil || len(rows) == 0 {
		return step, err
	}
	chunks := worlds{}
	for _, r := range rows {
		if r.Elsewhere {
			chunks.add(r.ProxyID, r.Hash, r.Size)
		}
	}
	step.Next = rows[len(rows)-1].ID
	err = s.checks.do(ctx, func() error { return s.check(ctx, chunks, &step, s.rewrite) })
	return step, err
}

// Verify reads the next of a world's chunks after a row.
func (s *Saves) Verify(ctx context.Context, by auth.Caller, ref string, after int64) (step wire.StoreStep, _ error) {
	p, err := s.catalog.Managed(ctx, by, ref)
	if err != nil {
		return step, err
	}
	rows, err := s.store.ChunksOfWorld(ctx, p.ID, after, chunksPerCall)
	if err != nil {
		return step, err
	}
	chunks := worlds{}
	for _, r := range rows {
		chunks.add(r.ProxyID, r.Hash, r.Size)
		step.Next = r.ID
	}
	err = s.checks.do(ctx, func() error { return s.check(ctx, chunks, &step, nil) })
	return step, err
}

// check reads chunks, marks which are damaged, and gives the others to use.
func (s *Saves) check(
	ctx context.Context, chunks worlds, sum *wire.StoreStep, use func(context.Context, string, []chunk.Packed) error,
) error {
	for proxyID, refs := range chunks {
		for batch := range chunk.Batches(refs, packSize) {
			found, err := source{s, s.store.Queries, proxyID}.find(ctx, batch)
			if err != nil {
				return err
			}
			var whole []chunk.Packed
			hashes, damaged := [][]byte{}, [][]byte{}
			for _, p := range found {
				hashes = append(hashes, p.Hash[:])
				if p.Check() != nil {
					damaged = append(damaged, p.Hash[:])
				} else {
					whole, sum.Size = append(whole, p), sum.Size+int64(len(p.Data))
				}
			}
			sum.Chunks, sum.Damaged = sum.Chunks+int64(len(whole)), sum.Damaged+int64(len(damaged))
			if err = s.store.ChunksMark(ctx, proxyID, hashes, damaged); err == nil && use != nil && whole != nil {
				err = use(ctx, proxyID, whole)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// rewrite stores chunks anew. A reader who has their old places still finds them there, since deletion lags.
func (s *Saves) rewrite(ctx context.Context, proxyID string, chunks []chunk.Packed) error {
	p, err := s.place(ctx, chunks)
	if err != nil {
		return err
	}
	hashes, _ := columns(refsOf(chunks))
	return s.store.ChunksMove(ctx, db.ChunksMoveParams{
		ProxyID: proxyID, Hashes: hashes, Data: p.data, PackID: p.packID, Starts: p.starts, Lengths: p.lengths,
	})
}

// collectPack looks at a pack that no chunk has left for saves.delete_after. It is deleted if none is in it,
// and its chunks are packed anew if they take less than half of it.
func (s *Saves) collectPack(ctx context.Context) (more bool, _ error) {
	if s.config.DeleteAfter == config.Forever {
		return false, nil
	}
	before := s.clock.Now().Add(-time.Duration(s.config.DeleteAfter))
	if due, err := s.store.PackAnyDue(ctx, before); !due || err != nil { // which writes nothing
		return false, err
	}
	retry := before.Add(packRetry)
	p, err := s.store.PackClaim(ctx, retry, before, chunk.HeadSize)
	switch own := p.Installation == s.installation.ID; {
	case postgres.Missing(err):
		return false, nil
	case err != nil:
	case p.Used == 0:
		if own {
			err = s.callStore(ctx, p.Store, func(ctx context.Context, from objects.Store) error {
				return from.Delete(ctx, packKey(p.Installation, p.ID))
			})
		}
		if err == nil {
			err = s.store.PackDrop(ctx, p.ID)
		}
	default:
		if own && p.Store == string(s.config.Store) && 2*p.Used < int64(p.Size) {
			err = s.repack(ctx, p.ID)
		}
		if err == nil {
			err = s.store.PackKeep(ctx, p.ID, retry)
		}
	}
	return true, err
}

func (s *Saves) repack(ctx context.Context, id string) error {
	rows, err := s.store.PackChunks(ctx, id)
	if err != nil {
		return err
	}
	chunks := worlds{}
	for _, r := range rows {
		chunks.add(r.ProxyID, r.Hash, r.Size)
	}
	return s.check(ctx, chunks, &wire.StoreStep{}, s.rewrite)
}
