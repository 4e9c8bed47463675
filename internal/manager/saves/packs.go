package saves

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/objects"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// packSize is the plain bytes of a batch for an object store, and so of a pack. A wrapper's batch fits in one.
	packSize = 8 << 20
	// packsVersion is the first program that reads packs.
	packsVersion = 34
	storeTimeout = 30 * time.Second
	// maxGap is how many bytes that nobody asked for are read to save a call, and maxReads one batch's calls at once.
	maxGap   = 256 << 10
	maxReads = 8
)

// errDamaged is not not_found, which would tell a game that it has no save.
var errDamaged = world.Refuse(wire.Conflict, "the store has lost some of this world's data, so none of it was given; "+
	"an admin can check it with `worldtree proxies verify`, and bring back the objects or restore an earlier run")

// placed is where some chunks' bytes are to be recorded: in their rows, or in a pack.
type placed struct {
	data            [][]byte
	packID          *string
	starts, lengths []int
}

func packKey(installation, id string) string { return installation + "/" + id[:2] + "/" + id }

// place writes chunks to saves.store as one pack, if there is such a store.
func (s *Saves) place(ctx context.Context, chunks []chunk.Packed) (p placed, _ error) {
	store, id, size := string(s.config.Store), uuid.NewString(), 0
	if store == "" {
		for _, c := range chunks {
			p.data = append(p.data, c.Data)
		}
		return p, nil
	}
	for _, c := range chunks {
		p.starts, p.lengths = append(p.starts, size+chunk.HeadSize), append(p.lengths, len(c.Data))
		size += chunk.HeadSize + len(c.Data)
	}
	p.packID = &id
	// Not in the caller's transaction, whose rollback would leave an object that nothing collects.
	err := s.queries.do(ctx, func() error {
		return s.store.PackBegin(ctx, db.PackBeginParams{
			ID: id, Store: store, Installation: s.installation.ID, Size: size, Now: s.clock.Now(),
		})
	})
	if err != nil {
		return p, err
	}
	return p, s.callStore(ctx, store, func(ctx context.Context, to objects.Store) error {
		return to.Put(ctx, packKey(s.installation.ID, id), chunk.Encode(chunks))
	})
}

// callStore turns any failure but a lost object into an outage. Only the log names the store.
func (s *Saves) callStore(ctx context.Context, address string, call func(context.Context, objects.Store) error) error {
	limited, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	store, err := s.objects.At(address)
	if err == nil {
		err = call(limited, store)
	}
	if err == nil || errors.Is(err, objects.ErrLost) || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	s.log.Warn("the object store failed", "store", address, "error", err)
	return &world.Refusal{
		Code: wire.Unavailable, RetryAfter: time.Second,
		Detail: "the object store is unreachable, too slow or refuses; try again shortly, or run `worldtree doctor`",
	}
}

// span is a part of a pack that is read in one call, for the chunks at some indexes.
type span struct {
	start, end int
	chunks     []int
}

// spansOf joins the chunks that lie near each other in a pack.
func spansOf(rows []db.ChunksGetRow) (spans []span) {
	var packed []int
	for i, row := range rows {
		if row.PackID != nil && row.Store != nil {
			packed = append(packed, i)
		}
	}
	slices.SortFunc(packed, func(a, b int) int {
		return cmp.Or(cmp.Compare(*rows[a].PackID, *rows[b].PackID), cmp.Compare(*rows[a].Start, *rows[b].Start))
	})
	for n, i := range packed {
		start := int(*rows[i].Start)
		if n == 0 || *rows[packed[n-1]].PackID != *rows[i].PackID || start > spans[len(spans)-1].end+maxGap {
			spans = append(spans, span{start: start})
		}
		last := &spans[len(spans)-1]
		last.end, last.chunks = start+int(*rows[i].Length), append(last.chunks, i)
	}
	return spans
}

// readPacks gives each row whose chunk is in a pack its data. That of a lost object stays nil.
func (s *Saves) readPacks(ctx context.Context, rows []db.ChunksGetRow) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(maxReads)
	for _, part := range spansOf(rows) {
		reads.Go(func() error {
			first, content := rows[part.chunks[0]], make([]byte, part.end-part.start)
			key := packKey(*first.Installation, *first.PackID)
			err := s.callStore(ctx, *first.Store, func(ctx context.Context, from objects.Store) error {
				return from.Read(ctx, key, int64(part.start), content)
			})
			if errors.Is(err, objects.ErrLost) {
				s.log.Warn("the object store has lost an object", "store", *first.Store, "key", key)
				return nil
			}
			for _, i := range part.chunks {
				rows[i].Data = content[int(*rows[i].Start)-part.start:][:*rows[i].Length]
			}
			return err
		})
	}
	return reads.Wait()
}
