package saves

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Upload is a binary save on its way in.
type Upload struct {
	Scope, Key string
	// Revision is the one that it replaces.
	Revision int64
	// Size is -1 if it is not known, and SHA256 may be empty.
	Size   int64
	SHA256 string
	Body   io.Reader
}

// CheckShared refuses what cannot name a world's or a zone's save.
func CheckShared(scope, key string) error {
	if scope != wire.ScopeWorld && scope != wire.ScopeZone {
		return world.Invalid("scope", "%.40q has no binary saves; use world or zone", scope)
	}
	return world.CheckSaveKey(scope, key)
}

// Put stores an upload. The old save stands until the last byte is in.
func (t *Transfer) Put(ctx context.Context, u Upload) (saved wire.Save, err error) {
	if sum, err := hex.DecodeString(u.SHA256); u.SHA256 != "" && (err != nil || len(sum) != sha256.Size) {
		return saved, world.Invalid(wire.HeaderSHA256, "must be 64 hex digits; correct it or leave it out")
	}
	if err := cmp.Or(CheckShared(u.Scope, u.Key), t.saves.checkSize(u.Size)); err != nil {
		return saved, err
	}
	return t.put(ctx, u, func(b *blob) (written, error) {
		w, err := b.write(ctx, u.Body, t.saves.checkSize)
		return w, cmp.Or(err, world.CheckSum(u.SHA256, w.sha256))
	})
}

// put makes a new blob, which write fills, the save that u names.
func (t *Transfer) put(ctx context.Context, u Upload, write func(*blob) (written, error)) (saved wire.Save, err error) {
	s := t.saves
	if err := t.checkRevision(ctx, s.store.Queries, u); err != nil {
		return saved, err
	}
	err = t.uploading(ctx, func() error {
		return s.withBlob(ctx, t.By.Instance.ProxyID, func(b *blob) error {
			w, err := write(b)
			if err != nil {
				return err
			}
			saved = wire.Save{Size: w.size, SHA256: w.sha256}
			return s.store.Tx(ctx, func(q *db.Queries) (err error) {
				saved.Revision, err = t.commit(ctx, q, u, w)
				return err
			})
		})
	})
	return saved, err
}

func (t *Transfer) checkRevision(ctx context.Context, q *db.Queries, u Upload) error {
	stands, err := q.SaveRevision(ctx, t.By.Instance.ProxyID, u.Scope, u.Key)
	if err == nil && stands != u.Revision {
		return world.SaveConflict(u.Revision, stands)
	}
	return err
}

// commit swaps the save's pointer, under the locks that a link's save takes.
func (t *Transfer) commit(ctx context.Context, q *db.Queries, u Upload, w written) (int64, error) {
	proxyID := t.By.Instance.ProxyID
	if live, err := q.SaveWriterLock(ctx, t.By.Instance.ID); err != nil {
		return 0, err
	} else if !live {
		return 0, world.Refuse(wire.InstanceOver, "this instance is over, so nothing was saved; the game should exit")
	}
	if err := postgres.LockSave(ctx, q, proxyID, u.Scope, u.Key); err != nil {
		return 0, err
	}
	if err := w.seal(ctx, q); err != nil {
		return 0, err
	}
	revision, err := q.SaveReplaceWithBlob(ctx, db.SaveReplaceWithBlobParams{
		ProxyID: proxyID, Era: t.By.Era, Scope: u.Scope, Key: u.Key, Revision: u.Revision, BlobID: w.id,
	})
	if err == nil && revision == 0 {
		err = t.checkRevision(ctx, q, u)
	}
	return revision, err
}

// Download writes a save, binary or JSON, to the writer that begin returns. A newer save does not disturb it.
func (s *Saves) Download(ctx context.Context, name db.SaveGetParams, begin func(wire.Save) io.Writer) error {
	return s.downloads.do(ctx, func() error { return s.download(ctx, name, begin) })
}

func (s *Saves) download(ctx context.Context, name db.SaveGetParams, begin func(wire.Save) io.Writer) error {
	head, held, err := s.open(ctx, name)
	if err != nil {
		return err
	}
	content := s.readPieces(ctx, head.Size, func(start int64) ([]byte, error) {
		return s.slice(ctx, s.store.Queries, name, head.Revision, start)
	})
	if held != nil {
		if content, err = s.readBlob(ctx, held.q, held.id); err != nil {
			return err
		}
		content = held.holding(ctx, content)
	}
	buffered := bufio.NewReader(content)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) { // while it can still be refused
		return err
	}
	_, err = io.Copy(begin(wire.Save{Revision: head.Revision, Size: head.Size, SHA256: head.Sha256}), buffered)
	return err
}

// open describes a save, and holds its blob if it has one.
func (s *Saves) open(ctx context.Context, name db.SaveGetParams) (db.SaveHeadRow, *blob, error) {
	for {
		head, err := s.store.SaveHead(ctx, db.SaveHeadParams(name))
		if postgres.Missing(err) {
			err = world.Refuse(wire.NotFound, "there is no such save; its revision is 0")
		}
		if err != nil || head.BlobID == nil {
			return head, nil, err
		}
		held := &blob{saves: s, q: s.store.Queries, id: *head.BlobID}
		if err := held.renew(ctx); !errors.Is(err, errCollected) { // else it was replaced this instant
			return head, held, err
		}
	}
}

// slice reads a piece of a JSON save, if that is still at revision.
func (s *Saves) slice(
	ctx context.Context, q *db.Queries, name db.SaveGetParams, revision, start int64,
) ([]byte, error) {
	piece, err := q.SaveSlice(ctx, db.SaveSliceParams{
		ProxyID: name.ProxyID, Scope: name.Scope, Key: name.Key, Persona: name.Persona,
		Revision: revision, Start: int(start), Size: sliceSize,
	})
	if postgres.Missing(err) {
		err = world.Refuse(wire.Unavailable, "the save changed while it was read; ask again")
	}
	return piece, err
}
