package saves

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// holdFor is how long a blob outlives the last sign of a transfer. It is well past the API's idle timeout.
const holdFor = 3 * time.Minute

var errCollected = world.Refuse(wire.Unavailable, "the transfer stalled for too long; start it again")

// hold keeps a blob from being collected while a transfer makes progress.
type hold struct {
	saves   *Saves
	blobID  string
	renewed time.Time
}

func (h *hold) renew(ctx context.Context) error {
	now := h.saves.Clock.Now()
	if now.Sub(h.renewed) < holdFor/6 {
		return nil
	}
	h.renewed = now
	return stillThere(h.saves.Store.BlobHold(ctx, now.Add(holdFor), h.blobID))
}

func stillThere(rows int64, err error) error {
	if err == nil && rows == 0 {
		return errCollected
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// written is a blob whose chunks are all in.
type written struct {
	ID, Sha256 string
	Size       int64
}

func (b written) seal(ctx context.Context, q *db.Queries) error {
	return stillThere(q.BlobSeal(ctx, b.Size, b.Sha256, b.ID))
}

// writeChunks stores all of body under a blob.
func (s *Saves) writeChunks(ctx context.Context, q *db.Queries, blobID string, body io.Reader) (written, error) {
	blob, sum, chunk := written{ID: blobID}, sha256.New(), make([]byte, chunkSize)
	for {
		n, err := fill(body, chunk)
		if err != nil {
			return blob, err
		}
		if n == 0 {
			blob.Sha256 = hex.EncodeToString(sum.Sum(nil))
			return blob, nil
		}
		if err := s.checkSize(blob.Size + int64(n)); err != nil {
			return blob, err
		}
		if err := s.queries.do(ctx, func() error { return q.ChunkAdd(ctx, blobID, blob.Size, chunk[:n]) }); err != nil {
			return blob, err
		}
		sum.Write(chunk[:n])
		blob.Size += int64(n)
	}
}

// fill is not io.ReadFull, which gives the same error for a short last chunk as net/http does for a broken body.
func fill(r io.Reader, chunk []byte) (n int, err error) {
	for n < len(chunk) && err == nil {
		var more int
		more, err = r.Read(chunk[n:])
		n += more
	}
	if _, refused := errors.AsType[*world.Refusal](err); !refused && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// copyPieces writes size bytes, fetching each piece by where it starts.
func (s *Saves) copyPieces(ctx context.Context, w io.Writer, size int64, fetch func(start int64) ([]byte, error)) error {
	for start := int64(0); start < size; {
		var piece []byte
		err := s.queries.do(ctx, func() (err error) {
			piece, err = fetch(start)
			return err
		})
		if err := stillThere(int64(len(piece)), err); err != nil {
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
		start += int64(len(piece))
	}
	return nil
}
