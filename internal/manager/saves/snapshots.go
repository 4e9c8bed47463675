package saves

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// maxSnapshot bounds the list of a folder's files and chunks, not the files themselves.
const maxSnapshot = 256 << 20

var errChunksMissing = world.Refuse(wire.NotFound,
	"the snapshot names chunks that this world does not have, so nothing was saved; upload them first")

// folderKey names the zone save that is a channel's snapshot.
func folderKey(channel string) string { return "worldtree/folder/" + channel }

// refusalOf tells a caller what was wrong with the snapshot or the chunks that they sent.
func refusalOf(err error) error {
	switch {
	case errors.Is(err, snapshot.ErrTooLarge):
		return world.Refuse(wire.TooLarge, "%v", err)
	case errors.Is(err, snapshot.ErrInvalid), errors.Is(err, chunk.ErrDamaged):
		return world.Refuse(wire.Invalid, "%v; nothing was saved", err)
	}
	return err
}

// writeSnapshot is write for a snapshot. It checks it, and makes the blob keep every chunk that it names.
func (b *blob) writeSnapshot(ctx context.Context, proxyID string, body io.Reader) (written, error) {
	w, err := b.write(ctx, body, func(size int64) error {
		if size > maxSnapshot {
			return world.Refuse(wire.TooLarge, "the list of the folder's files is past %d bytes; "+
				"leave some out with wrap.folder.exclude", maxSnapshot)
		}
		return nil
	})
	if err != nil {
		return w, err
	}
	var refs []chunk.Ref
	keep := func() error {
		for batch := range chunk.Batches(refs, chunk.MaxBatch*chunk.MaxSize) {
			if missing, err := b.Missing(ctx, batch); err != nil {
				return err
			} else if len(missing) > 0 {
				return errChunksMissing
			}
		}
		refs = refs[:0]
		return nil
	}
	w.folderSize = new(int64)
	text := source{b.saves, b.q, proxyID}.read(ctx, w.parts)
	err = snapshot.Decode(text, int64(b.saves.config.MaxFolderSize), func(e snapshot.Entry) error {
		*w.folderSize += e.Size
		refs = append(refs, e.Chunks...)
		if len(refs) < chunk.MaxBatch {
			return nil
		}
		return keep()
	})
	if err != nil {
		return w, refusalOf(err)
	}
	return w, keep()
}

func (s *Saves) readSnapshot(ctx context.Context, q *db.Queries, blobID string) ([]snapshot.Entry, error) {
	text, err := s.readBlob(ctx, q, blobID)
	if err != nil {
		return nil, err
	}
	return snapshot.ReadAll(text)
}

// receiveChunks checks and stores all that chunk.Encode wrote to body. One blob takes no more than a folder may hold.
func (b *blob) receiveChunks(ctx context.Context, body io.Reader) error {
	for ended := false; !ended; {
		var batch []chunk.Packed
		size := 0
		for size < b.saves.tuning.BatchSize && len(batch) < chunk.MaxBatch {
			p, err := chunk.Decode(body)
			if ended = err == io.EOF; ended { //nolint:errorlint // Only a bare EOF is a clean end.
				break
			} else if errors.Is(err, io.ErrUnexpectedEOF) {
				return world.Refuse(wire.Invalid, "the body ends in the middle of a chunk; send it again")
			} else if err == nil {
				err = p.Check()
			}
			if err != nil {
				return refusalOf(err)
			}
			batch, size = append(batch, p), size+int(p.Size)
		}
		if len(batch) == 0 {
			break
		}
		if err := b.add(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// add stores chunks. Only new ones count towards the limit,
// so that an upload which is repeated through an outage stays below it.
func (b *blob) add(ctx context.Context, batch []chunk.Packed) error {
	missing, err := b.Missing(ctx, refsOf(batch))
	if err != nil || len(missing) == 0 {
		return err
	}
	var size int64
	lacks := make(map[chunk.Ref]bool, len(missing))
	for _, ref := range missing {
		size, lacks[ref] = size+int64(ref.Size), true
	}
	if err := b.Put(ctx, slices.DeleteFunc(batch, func(p chunk.Packed) bool { return !lacks[p.Ref] })); err != nil {
		return err
	}
	total, err := b.q.BlobGrow(ctx, size, b.id)
	if err != nil {
		return err
	}
	return refusalOf(snapshot.CheckSize(0, total, int64(b.saves.config.MaxFolderSize)))
}
