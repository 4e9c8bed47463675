package saves

import (
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// List returns a page of a world's saves.
func (s *Saves) List(ctx context.Context, which db.SaveListParams) ([]wire.SaveInfo, error) {
	rows, err := s.store.Reader.SaveList(ctx, which)
	saves := make([]wire.SaveInfo, len(rows))
	for n, row := range rows {
		saves[n] = wire.SaveInfo{
			Scope: row.Scope, Key: row.Key, Character: row.Persona,
			Revision: row.Revision, Size: row.Size, Binary: row.IsBinary,
		}
	}
	return saves, err
}

// Write replaces a revision of a world's save for staff, and returns the new one. A player must not be in the world.
func (s *Saves) Write(
	ctx context.Context, by auth.Caller, name db.SaveGetParams, save wire.NewSave,
) (revision int64, _ error) {
	if err := world.CheckData(save.Data); err != nil {
		return 0, err
	}
	err := s.agenda.Change(ctx, name.ProxyID, func(q *db.Queries) error {
		row, err := q.ProxyWithProfile(ctx, name.ProxyID)
		if err != nil {
			return err
		}
		if err := checkWritable(ctx, q, row, name, save.Revision); err != nil {
			return err
		}
		era, err := eraToWrite(ctx, q, row.Proxy)
		if err != nil {
			return err
		}
		revision, err = q.SaveReplace(ctx, db.SaveReplaceParams{
			ProxyID: name.ProxyID, Era: era, Scope: name.Scope, Key: name.Key, Persona: name.Persona,
			Revision: save.Revision, Data: save.Data,
		})
		if err != nil {
			return err
		}
		detail := map[string]any{"scope": name.Scope, "key": name.Key, "revision": revision}
		if name.Scope == wire.ScopePlayer {
			detail["player"], detail["character"] = name.Key, name.Persona
		}
		return s.audit.Record(ctx, q, by, "save.write", name.ProxyID, detail)
	})
	return revision, err
}

// checkWritable takes the locks that keep restores and games from the save until the transaction ends.
func checkWritable(
	ctx context.Context, q *db.Queries, row db.ProxyWithProfileRow, name db.SaveGetParams, revision int64,
) error {
	switch {
	case row.Proxy.EndedAt != nil:
		return catalog.Ended(row.Proxy.Name)
	case name.Scope != wire.ScopePlayer && name.Persona != "":
		return world.Invalid("character", "is for the scope player; leave it out")
	case name.Scope == wire.ScopePlayer && row.Profile.Realm != "":
		return world.Invalid("scope", "is player, but in a realm the save is the character's; "+
			"write it with PUT /v1/characters/{id}/save")
	}
	if err := lockEra(ctx, q, name.ProxyID); err != nil {
		return err
	}
	if err := postgres.LockSave(ctx, q, name.ProxyID, name.Scope, name.Key); err != nil {
		return err
	}
	if name.Scope == wire.ScopePlayer {
		if playing, err := q.PlayingAs(ctx, name.Key, name.ProxyID, name.Persona); err != nil {
			return err
		} else if playing {
			return world.Online(name.Key)
		}
	}
	head, err := q.SaveHead(ctx, db.SaveHeadParams(name))
	switch {
	case err != nil && !postgres.Missing(err):
		return err
	case head.Folder:
		return world.Invalid("key", "names a folder; replace it with PUT /v1/proxies/{proxy}/folder")
	case head.Revision != revision:
		return world.SaveConflict(revision, head.Revision)
	}
	return nil
}

// eraToWrite begins an era if the last is an archived collection's, whose saves never change.
func eraToWrite(ctx context.Context, q *db.Queries, p db.Proxy) (int, error) {
	newest, err := q.NewestCollection(ctx, p.ID)
	if err == nil && newest.State == wire.Archived && newest.Era == p.Era {
		return q.EraBegin(ctx, p.ID)
	} else if postgres.Missing(err) {
		err = nil
	}
	return p.Era, err
}
