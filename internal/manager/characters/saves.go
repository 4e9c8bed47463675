package characters

import (
	"cmp"
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Save reads a character's save as it was at a revision, or with 0 as it stands.
func (c *Characters) Save(ctx context.Context, by auth.Caller, id string, revision int64) (wire.CharacterSave, error) {
	if _, err := c.Get(ctx, by, id); err != nil {
		return wire.CharacterSave{}, err
	}
	row, err := c.store.Reader.CharacterSave(ctx, id, revision)
	if postgres.Missing(err) {
		err = world.Refuse(wire.NotFound, "revision %d is not kept; the character's list of saves has those that are",
			revision)
	}
	save := wire.CharacterSave{
		Revision: row.Revision, Data: row.Data, Summary: row.Summary, Size: int64(len(row.Data)),
		SavedAt: utc(row.SavedAt), ProxyID: row.SavedIn, SavedBy: row.SavedBy,
	}
	if save.Data == nil {
		save.Data = []byte("null")
	}
	return save, err
}

// Saves lists a character's saves before a revision, newest first and without their data.
func (c *Characters) Saves(
	ctx context.Context, by auth.Caller, id string, before int64, limit int,
) ([]wire.CharacterSave, error) {
	if _, err := c.Get(ctx, by, id); err != nil {
		return nil, err
	}
	rows, err := c.store.Reader.CharacterSaveList(ctx, id, before, limit)
	saves := make([]wire.CharacterSave, len(rows))
	for n, row := range rows {
		saves[n] = wire.CharacterSave{
			Revision: row.Revision, Summary: row.Summary, Size: row.Size,
			SavedAt: utc(row.SavedAt), ProxyID: row.SavedIn, SavedBy: row.SavedBy,
		}
	}
	return saves, err
}

// Write replaces a revision of the save of a character that is offline, and returns the new one.
func (c *Characters) Write(ctx context.Context, by auth.Caller, id string, save wire.NewCharacterSave) (int64, error) {
	err := cmp.Or(world.CheckData(save.Data), world.CheckSize("summary", len(save.Summary), wire.MaxSummary))
	if err != nil {
		return 0, err
	}
	return save.Revision + 1, c.whileOffline(ctx, by, id, func(q *db.Queries, now wire.Character) error {
		if now.Revision != save.Revision {
			return world.SaveConflict(save.Revision, now.Revision)
		}
		err := q.CharacterWrite(ctx, db.CharacterWriteParams{
			ID: id, Data: save.Data, Summary: save.Summary, Now: c.clock.Now(), SavedBy: by.ID,
		})
		if err != nil {
			return err
		}
		return c.record(ctx, q, by, "character.write", now, map[string]any{"revision": save.Revision + 1})
	})
}
