package saves

import (
	"cmp"
	"context"
	"strings"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Storage says how much a world keeps, and where it stands in its history.
func (s *Saves) Storage(ctx context.Context, by auth.Caller, ref string) (wire.Storage, error) {
	p, err := s.catalog.Managed(ctx, by, ref)
	if err != nil {
		return wire.Storage{}, err
	}
	sizes, sizesErr := s.store.Reader.StorageOf(ctx, p.ID)
	folders, foldersErr := s.store.Reader.FoldersOf(ctx, p.ID)
	storage := wire.Storage{Size: sizes.Size, Stored: sizes.Stored, Folders: []wire.FolderSize{}}
	for _, f := range folders {
		channel := strings.TrimPrefix(f.Key, folderKey(""))
		storage.Folders = append(storage.Folders, wire.FolderSize{Channel: channel, Size: f.Size})
	}
	storage.StandsAt, storage.UndoCollectionID, err = s.standing(ctx, p)
	return storage, cmp.Or(err, sizesErr, foldersErr)
}

// standing returns the collection whose saves a proxy has. If a restore or an upload has followed its newest
// collection, that one undoes it.
func (s *Saves) standing(ctx context.Context, p db.Proxy) (at, undo string, _ error) {
	newest, err := s.store.NewestCollection(ctx, p.ID)
	if postgres.Missing(err) {
		return "", "", nil
	} else if err != nil || newest.Era == p.Era {
		return newest.ID, "", err
	}
	last, err := s.store.RestoreGet(ctx, p.ID)
	if last.UndoCollectionID != nil && *last.UndoCollectionID == newest.ID {
		at = last.CollectionID
	}
	if postgres.Missing(err) {
		err = nil
	}
	return at, newest.ID, err
}
