package saves

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// holdFor is how long a blob outlives the last sign of a transfer. It is well past the API's idle timeout.
const holdFor = 3 * time.Minute

var errCollected = world.Refuse(wire.Unavailable, "the transfer stalled for too long; start it again")

// blob is a binary save's bytes or a folder's snapshot, which is held against collection while it is in use.
// While it is open it is a chunk.Sink, and keeps every chunk that it is asked about.
type blob struct {
	saves   *Saves
	q       *db.Queries
	id      string
	renewed time.Time
}

// openBlob begins a blob, or goes on with one that has not been sealed.
func (s *Saves) openBlob(ctx context.Context, q *db.Queries, proxyID, id string) (*blob, error) {
	b := &blob{saves: s, q: q, id: id, renewed: s.clock.Now()}
	return b, stillThere(q.BlobBegin(ctx, id, proxyID, b.renewed.Add(holdFor)))
}

func (b *blob) renew(ctx context.Context) error {
	now := b.saves.clock.Now()
	if now.Sub(b.renewed) < holdFor/6 {
		return nil
	}
	b.renewed = now
	return stillThere(b.q.BlobHold(ctx, now.Add(holdFor), b.id))
}

// withBlob runs work with a new blob, which is collected unless work seals it.
func (s *Saves) withBlob(ctx context.Context, proxyID string, work func(*blob) error) error {
	b, err := s.openBlob(ctx, s.store.Queries, proxyID, uuid.NewString())
	if err != nil {
		return err
	}
	defer s.abandon(ctx, proxyID, b.id)
	return work(b)
}

// abandon has a blob that was never sealed collected without waiting for its hold to run out.
func (s *Saves) abandon(ctx context.Context, proxyID, id string) {
	s.log.Report(s.store.BlobAbandon(context.WithoutCancel(ctx), id, proxyID), "drop an upload")
}

func stillThere(rows int64, err error) error {
	if err == nil && rows == 0 {
		return errCollected
	}
	return err
}

// Missing implements chunk.Sink.
func (b *blob) Missing(ctx context.Context, refs []chunk.Ref) ([]chunk.Ref, error) {
	return b.keep(ctx, refs, placed{})
}

// Put implements chunk.Sink.
func (b *blob) Put(ctx context.Context, chunks []chunk.Packed) error {
	p, err := b.saves.place(ctx, chunks)
	if err == nil {
		_, err = b.keep(ctx, refsOf(chunks), p)
	}
	return err
}

func refsOf(chunks []chunk.Packed) (refs []chunk.Ref) {
	for _, p := range chunks {
		refs = append(refs, p.Ref)
	}
	return refs
}

func (b *blob) keep(ctx context.Context, refs []chunk.Ref, p placed) (missing []chunk.Ref, _ error) {
	if err := b.renew(ctx); err != nil {
		return nil, err
	}
	hashes, sizes := columns(refs)
	var absent [][]byte
	err := b.saves.queries.do(ctx, func() (err error) {
		absent, err = b.q.ChunksKeep(ctx, db.ChunksKeepParams{
			BlobID: b.id, Hashes: hashes, Sizes: sizes, Data: p.data, PackID: p.packID, Starts: p.starts, Lengths: p.lengths,
		})
		return err
	})
	if err == nil && absent == nil {
		return nil, errCollected
	}
	lacks := make(map[string]bool, len(absent))
	for _, hash := range absent {
		lacks[string(hash)] = true
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref chunk.Ref) bool { return !lacks[string(ref.Hash[:])] }), err
}

func columns(refs []chunk.Ref) (hashes [][]byte, sizes []int) {
	for _, ref := range refs {
		hashes, sizes = append(hashes, ref.Hash[:]), append(sizes, int(ref.Size))
	}
	return hashes, sizes
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// written is a blob whose chunks are all in.
type written struct {
	id, sha256 string
	size       int64
	parts      []chunk.Ref
	// folderSize is set if its bytes are a snapshot.
	folderSize *int64
}

func (w written) seal(ctx context.Context, q *db.Queries) error {
	return stillThere(q.BlobSeal(ctx, db.BlobSealParams{
		ID: w.id, Size: w.size, Sha256: w.sha256, Parts: chunk.EncodeRefs(w.parts...), FolderSize: w.folderSize,
	}))
}

// write stores all of body, unless check refuses its size so far.
func (b *blob) write(ctx context.Context, body io.Reader, check func(size int64) error) (written, error) {
	w, sum := written{id: b.id}, sha256.New()
	chunks := chunk.NewWriter(ctx, b, b.saves.tuning)
	parts, err := chunks.Add(readerFunc(func(p []byte) (int, error) {
		n, err := body.Read(p)
		sum.Write(p[:n])
		w.size += int64(n)
		if refusal := cmp.Or(check(w.size), b.renew(ctx)); refusal != nil {
			return 0, refusal
		}
		return n, err
	}))
	if err != nil {
		return w, err
	}
	w.parts, w.sha256 = parts, hex.EncodeToString(sum.Sum(nil))
	return w, chunks.Close()
}

// source is one world's chunks.
type source struct {
	saves   *Saves
	q       *db.Queries
	proxyID string
}

var errNoChunk = world.Refuse(wire.NotFound, "this world has no such chunk; ask for those of its newest snapshot")

// Get implements chunk.Source.
func (s source) Get(ctx context.Context, refs []chunk.Ref) ([]chunk.Packed, error) {
	packed, err := s.find(ctx, refs)
	switch {
	case err != nil:
		return nil, err
	case len(packed) != len(refs):
		return nil, errNoChunk
	}
	lost, _ := columns(refsOf(slices.DeleteFunc(slices.Clone(packed), func(p chunk.Packed) bool { return p.Data != nil })))
	if lost != nil {
		s.saves.log.Report(s.saves.store.ChunksMark(ctx, s.proxyID, lost, lost), "mark lost chunks")
		return nil, errDamaged
	}
	return packed, nil
}

// find leaves out the chunks that the world does not have. One whose object is lost has no data.
func (s source) find(ctx context.Context, refs []chunk.Ref) (packed []chunk.Packed, _ error) {
	hashes, sizes := columns(refs)
	var rows []db.ChunksGetRow
	err := s.saves.queries.do(ctx, func() (err error) {
		rows, err = s.q.ChunksGet(ctx, hashes, sizes, s.proxyID)
		return err
	})
	if err == nil {
		err = s.saves.readPacks(ctx, rows)
	}
	for _, row := range rows {
		packed = append(packed, chunk.Packed{Ref: refs[row.RN-1], Data: row.Data})
	}
	return packed, err
}

func (s source) read(ctx context.Context, refs []chunk.Ref) io.Reader {
	chunks := chunk.NewReader(ctx, s, refs, s.saves.tuning.BatchSize)
	return readerFunc(func(p []byte) (int, error) {
		n, err := chunks.Read(p)
		if errors.Is(err, chunk.ErrDamaged) || errors.Is(err, errNoChunk) {
			err = errDamaged
		}
		return n, err
	})
}

// readBlob returns a sealed blob's bytes.
func (s *Saves) readBlob(ctx context.Context, q *db.Queries, id string) (io.Reader, error) {
	row, err := q.BlobGet(ctx, id)
	if err != nil {
		return nil, err
	}
	if row.ProxyID == nil {
		return s.readPieces(ctx, row.Size, func(start int64) ([]byte, error) {
			return q.WholeBlobRead(ctx, id, start)
		}), nil
	}
	parts, err := chunk.DecodeRefs(row.Parts)
	from := source{s, q, *row.ProxyID}
	return from.read(ctx, parts), cmp.Or(err, from.retryDamaged(ctx, parts))
}

// retryDamaged reads those of some chunks that have been found damaged, so that a loss is told before an answer begins.
func (s source) retryDamaged(ctx context.Context, refs []chunk.Ref) error {
	hashes, err := s.q.ChunksDamaged(ctx, s.proxyID)
	if err != nil || len(hashes) == 0 {
		return err
	}
	damaged := map[string]bool{}
	for _, hash := range hashes {
		damaged[string(hash)] = true
	}
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref chunk.Ref) bool { return !damaged[string(ref.Hash[:])] })
	_, err = io.Copy(io.Discard, s.read(ctx, refs))
	return err
}

// holding keeps the blob from being collected for as long as r is being read.
func (b *blob) holding(ctx context.Context, r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := b.renew(ctx); err != nil {
			return 0, err
		}
		return r.Read(p)
	})
}

// readPieces gives size bytes, fetching each piece by where it starts.
func (s *Saves) readPieces(ctx context.Context, size int64, fetch func(start int64) ([]byte, error)) io.Reader {
	var piece []byte
	var start int64
	return readerFunc(func(p []byte) (int, error) {
		if start == size {
			return 0, io.EOF
		}
		if len(piece) == 0 {
			err := s.queries.do(ctx, func() (err error) {
				piece, err = fetch(start)
				return err
			})
			if err := stillThere(int64(len(piece)), err); err != nil {
				return 0, err
			}
		}
		n := copy(p, piece)
		piece, start = piece[n:], start+int64(n)
		return n, nil
	})
}
