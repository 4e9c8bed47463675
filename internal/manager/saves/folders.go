package saves

import (
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FolderRequest names a world's folder for a person.
type FolderRequest struct {
	By auth.Caller
	// Channel may be empty for the first shard of the first area.
	Proxy, Channel string
}

// findFolder returns the world, if it is the caller's, and the channel.
func (s *Saves) findFolder(ctx context.Context, r FolderRequest) (row db.ProxyWithProfileRow, channel string, _ error) {
	p, err := s.catalog.Managed(ctx, r.By, r.Proxy)
	if err != nil {
		return row, "", err
	}
	if row, err = s.store.ProxyWithProfile(ctx, p.ID); err != nil {
		return row, "", err
	}
	first := world.Channel(row.Profile.FirstArea().Name, 0)
	channel = cmp.Or(r.Channel, first)
	name, _, valid := world.ParseChannel(channel)
	if zone, _ := row.Profile.Zone(name); !valid || zone.Kind != world.Area {
		return row, "", world.Invalid("channel",
			"%.80q is not a shard of one of this world's areas; write it like %s", channel, first)
	}
	return row, channel, nil
}

// DownloadFolder writes the newest snapshot as a tar, to the writer that begin returns.
func (s *Saves) DownloadFolder(ctx context.Context, r FolderRequest, begin func(code string) io.Writer) error {
	row, channel, err := s.findFolder(ctx, r)
	if err != nil {
		return err
	}
	p, key := row.Proxy, folderKey(channel)
	return s.folders.of(r.By).do(ctx, func() error {
		head, held, err := s.open(ctx, db.SaveGetParams{ProxyID: p.ID, Scope: wire.ScopeZone, Key: key})
		switch {
		case world.CodeOf(err) == wire.NotFound:
			return world.Refuse(wire.NotFound,
				"%s has no folder yet; one is kept once a build with wrap.folder has run there", channel)
		case err != nil:
			return err
		case !head.Folder:
			return notASnapshot(key)
		}
		entries, err := s.readSnapshot(ctx, held.q, held.id)
		if err != nil {
			return err
		}
		detail := map[string]any{"channel": channel}
		if err := s.audit.Record(ctx, held.q, r.By, "folder.download", p.ID, detail); err != nil {
			return err
		}
		content := source{s, held.q, p.ID}.read(ctx, snapshot.Chunks(entries))
		return snapshot.WriteTar(begin(p.Code), entries, held.holding(ctx, content), s.clock.Now())
	})
}

// ReplaceFolder makes an archive the folder of a sleeping world, wholly or not at all. The old one can be restored.
func (s *Saves) ReplaceFolder(
	ctx context.Context, r FolderRequest, body io.Reader,
) (done wire.FolderReplaced, _ error) {
	row, channel, err := s.findFolder(ctx, r)
	switch wrap := row.Build.Wrap; {
	case err != nil:
		return done, err
	case r.By.Role != auth.Admin && !row.Profile.OwnerUploads:
		return done, world.Refuse(wire.Forbidden, "a world's files can hold code, so only an admin may replace them "+
			"unless its profile has owner_uploads: true")
	case wrap == nil || wrap.Folder == nil:
		return done, world.Refuse(wire.Invalid, "this world's build keeps no folder; give it wrap.folder")
	}
	p := row.Proxy
	if _, err := lastRun(ctx, s.store.Queries, p); err != nil { // now, rather than after all of the upload
		return done, err
	}
	if err := s.checkQuota(ctx, r.By, p); err != nil {
		return done, err
	}
	err = s.folders.of(r.By).do(ctx, func() error {
		return s.withBlob(ctx, p.ID, func(files *blob) error {
			entries, err := files.writeArchive(ctx, p.ID, body)
			if err != nil {
				return err
			}
			return s.withBlob(ctx, p.ID, func(b *blob) error {
				w, err := b.writeSnapshot(ctx, p.ID, bytes.NewReader(snapshot.Encode(entries)))
				if err == nil {
					done, err = s.commitFolder(ctx, r.By, p.ID, channel, w)
				}
				return err
			})
		})
	})
	return done, err
}

// commitFolder writes the snapshot in an era of its own, as a restore does.
func (s *Saves) commitFolder(
	ctx context.Context, by auth.Caller, proxyID, channel string, w written,
) (wire.FolderReplaced, error) {
	done := wire.FolderReplaced{Size: *w.folderSize}
	err := s.agenda.Change(ctx, proxyID, func(q *db.Queries) (err error) {
		if err := lockEra(ctx, q, proxyID); err != nil {
			return err
		}
		if done.UndoCollectionID, err = s.undoPoint(ctx, q, proxyID, "the saves before a folder's upload"); err != nil {
			return err
		}
		era, err := q.EraBegin(ctx, proxyID)
		if err := cmp.Or(err, w.seal(ctx, q)); err != nil {
			return err
		}
		save := db.SaveReplaceWithBlobParams{
			ProxyID: proxyID, Era: era, Scope: wire.ScopeZone, Key: folderKey(channel), BlobID: w.id,
		}
		if save.Revision, err = q.SaveRevision(ctx, proxyID, save.Scope, save.Key); err != nil {
			return err
		}
		if done.Revision, err = q.SaveReplaceWithBlob(ctx, save); err != nil {
			return err
		}
		return s.audit.Record(ctx, q, by, "folder.replace", proxyID,
			map[string]any{"channel": channel, "size": done.Size, "undo_collection_id": done.UndoCollectionID})
	})
	return done, err
}
