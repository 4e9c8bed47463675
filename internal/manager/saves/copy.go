package saves

import (
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Copy creates a private world with another's saves as of one of its collections. The two share their folders and
// binary saves, so that nothing large is stored twice.
func (s *Saves) Copy(ctx context.Context, r catalog.Creation, ref string, n wire.NewCopy) (made wire.Proxy, _ error) {
	p, err := s.catalog.Managed(ctx, r.By, ref)
	if err != nil {
		return made, err
	}
	profile, err := s.store.ProfileGet(ctx, p.Profile)
	if err != nil {
		return made, err
	}
	r.NewProxy = wire.NewProxy{
		Name: n.Name, Profile: p.Profile, Description: p.Description, Public: new(false), Region: p.Region,
		Mode: p.Mode, Map: p.Map, Data: p.Data, MaxPlayers: p.MaxPlayers, Settings: profile.Settings.Values(p.Settings),
	}
	if r.By.Staff() {
		r.Owner = p.Owner
	}
	r.From = n.CollectionID
	r.Fill = func(q *db.Queries, id string) error {
		if err := holdProxy(ctx, q, p.ID); err != nil {
			return err
		}
		from, err := s.holdSaves(ctx, q, p.ID, n.CollectionID)
		if err == nil {
			err = q.CopyFill(ctx, id, p.ID, from.Era)
		}
		if err != nil {
			return err
		}
		return s.audit.Record(ctx, q, r.By, "proxy.copy", p.ID, map[string]any{"collection_id": from.ID, "copy_id": id})
	}
	err = s.restores.of(r.By).do(ctx, func() (err error) {
		made, err = s.catalog.Create(ctx, r)
		return err
	})
	return made, err
}
