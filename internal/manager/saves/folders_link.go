package saves

import (
	"context"
	"fmt"
	"io"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Folder is an instance's way to its shard's folder, and to no other.
type Folder struct {
	transfer *Transfer
	saves    *Saves
	// Name is the save that holds its snapshot.
	Name db.SaveGetParams
}

// Folder refuses a dungeon, whose folder is not kept.
func (t *Transfer) Folder() (Folder, error) {
	i := t.By.Instance
	if i.Kind != world.Area {
		return Folder{}, world.Refuse(wire.Invalid, "a dungeon's folder is not kept; only an area has one")
	}
	key := folderKey(world.Channel(i.Zone, i.Shard))
	return Folder{t, t.saves, db.SaveGetParams{ProxyID: i.ProxyID, Scope: wire.ScopeZone, Key: key}}, nil
}

func notASnapshot(key string) error {
	return world.Refuse(wire.Conflict,
		"the zone save %q is not a folder's snapshot; restore an earlier collection, or upload a folder", key)
}

// Head describes the newest snapshot.
func (f Folder) Head(ctx context.Context) (wire.Folder, error) {
	head, err := f.saves.store.SaveHead(ctx, db.SaveHeadParams(f.Name))
	switch {
	case postgres.Missing(err):
	case err != nil:
		return wire.Folder{}, err
	case !head.Folder:
		return wire.Folder{}, notASnapshot(f.Name.Key)
	}
	i := f.transfer.By.Instance
	return wire.Folder{
		// A copy of a database has the same worlds, and may share a machine.
		ID:       fmt.Sprintf("%s-%s-%d-%.8s", i.ProxyID, i.Zone, i.Shard, f.saves.installation.ID),
		Revision: head.Revision, SHA256: head.Sha256, MaxSize: int64(f.saves.config.MaxFolderSize),
	}, nil
}

// upload runs work with the open blob that keeps an upload's chunks until its snapshot does.
func (f Folder) upload(ctx context.Context, id string, work func(*blob) error) error {
	if !world.IsID(id) {
		return world.Invalid("upload", "must be a UUID, new for each snapshot")
	}
	return f.transfer.uploading(ctx, func() error {
		b, err := f.saves.openBlob(ctx, f.saves.store.Queries, f.Name.ProxyID, id)
		if err == nil {
			err = work(b)
		}
		if err == errCollected { //nolint:errorlint // It is never wrapped here.
			return world.Refuse(wire.NotFound, "this upload has ended or stalled for too long; begin another")
		}
		return err
	})
}

// Missing answers a list of chunks with those that the world lacks.
func (f Folder) Missing(ctx context.Context, uploadID string, body io.Reader) (missing []chunk.Ref, _ error) {
	refs, err := readRefs(body)
	if err != nil {
		return nil, err
	}
	err = f.upload(ctx, uploadID, func(b *blob) (err error) {
		missing, err = b.Missing(ctx, refs)
		return err
	})
	return missing, err
}

func readRefs(body io.Reader) ([]chunk.Ref, error) {
	const limit = chunk.MaxBatch * chunk.RefSize
	encoded, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil {
		return nil, err
	} else if len(encoded) > limit {
		return nil, world.Refuse(wire.TooLarge, "the body names more than %d chunks; ask in parts", chunk.MaxBatch)
	}
	refs, err := chunk.DecodeRefs(encoded)
	return refs, refusalOf(err)
}

// PutChunks stores chunks for an upload.
func (f Folder) PutChunks(ctx context.Context, uploadID string, body io.Reader) error {
	return f.upload(ctx, uploadID, func(b *blob) error { return b.receiveChunks(ctx, body) })
}

// GetChunks answers a list of chunks with the chunks.
func (f Folder) GetChunks(ctx context.Context, body io.Reader, w io.Writer) error {
	refs, err := readRefs(body)
	if err != nil {
		return err
	}
	return f.transfer.downloading(ctx, func() error {
		return source{f.saves, f.saves.store.Queries, f.Name.ProxyID}.each(ctx, refs, func(batch []chunk.Packed) error {
			return chunk.Write(w, batch)
		})
	})
}

// each passes chunks on, a batch at a time.
func (s source) each(ctx context.Context, refs []chunk.Ref, take func([]chunk.Packed) error) error {
	for batch := range chunk.Batches(refs, s.saves.tuning.BatchSize) {
		packed, err := s.Get(ctx, batch)
		if err == nil {
			err = take(packed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Commit replaces a revision with a snapshot whose chunks are all in, and ends the upload that brought them.
func (f Folder) Commit(ctx context.Context, uploadID string, revision int64, body io.Reader) (wire.Save, error) {
	u := Upload{Scope: f.Name.Scope, Key: f.Name.Key, Revision: revision}
	saved, err := f.transfer.put(ctx, u, func(b *blob) (written, error) {
		return b.writeSnapshot(ctx, f.Name.ProxyID, body)
	})
	if err == nil && world.IsID(uploadID) {
		f.saves.abandon(ctx, f.Name.ProxyID, uploadID)
	}
	return saved, err
}

// Report logs what a wrapper says. A folder that was set aside also goes in the audit log,
// since only a person can recover its work.
func (f Folder) Report(ctx context.Context, r wire.FolderReport) error {
	i, host := f.transfer.By.Instance, f.transfer.By.Container.Host
	log := f.saves.log.With("proxy", i.ProxyID, "collection", i.CollectionID, "instance", i.ID,
		"container", i.ContainerID, "host", host)
	if r.Failure != "" {
		f.saves.metrics.Saves.WithLabelValues(string(wire.Invalid)).Inc()
		log.Warn("a running game's snapshot failed", "reason", world.Sanitize(r.Failure))
	}
	if r.SetAside == "" {
		return nil
	}
	path := world.Sanitize(r.SetAside)
	log.Warn("a folder with work that was never saved was set aside, since the world was saved elsewhere", "path", path)
	game := auth.Caller{ID: i.ID, Role: "game"}
	return f.saves.audit.Record(ctx, f.saves.store.Queries, game, "folder.set_aside", i.ProxyID,
		map[string]any{"channel": world.Channel(i.Zone, i.Shard), "host": host, "path": path})
}
