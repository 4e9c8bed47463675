package api

import (
	"cmp"
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

type readingSave struct {
	ProxyPath
	Scope     string `path:"scope" enum:"world,zone,player"`
	Key       string `path:"key" doc:"For the scope player, the player's id."`
	Character string `query:"character" doc:"For the scope player."`
}

func (a *API) saveRoutes() {
	route(a, op("getSave", "GET /v1/proxies/{proxy}/saves/{scope}/{key}", staff, "Saves",
		"Read a save; revision 0 and null if there is none"),
		func(ctx context.Context, by call, in *readingSave) (*body[wire.Save], error) {
			p, err := a.Catalog.Get(ctx, by.Caller, in.Proxy)
			if err := cmp.Or(err, checkSaveName(in.Scope, in.Key, in.Character)); err != nil {
				return nil, err
			}
			row, err := a.store.Reader.SaveGet(ctx, db.SaveGetParams{
				ProxyID: p.ID, Scope: in.Scope, Key: in.Key, Persona: in.Character,
			})
			if postgres.Missing(err) {
				err = nil
			}
			return reply(wire.Save{Revision: row.Revision, Data: row.Data, Size: row.Size, SHA256: row.Sha256}, err)
		})
	a.restoreRoutes()
	a.streamRoutes()
}

func checkSaveName(scope, key, character string) error {
	return cmp.Or(world.CheckSaveKey(scope, key), world.CheckText("character", character, world.MaxName))
}
