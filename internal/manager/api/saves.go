package api

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// SavePath names a save in a route.
type SavePath struct {
	ProxyPath
	Scope     string `path:"scope" enum:"world,zone,player"`
	Key       string `path:"key" doc:"For the scope player, the player's id."`
	Character string `query:"character" doc:"For the scope player."`
}

type writingSave struct {
	SavePath
	Body wire.NewSave
}

type listingSaves struct {
	ProxyPath
	Paging
	Scope string `query:"scope" enum:"world,zone,player"`
	Key   string `query:"key" doc:"For the scope player, the player's id."`
}

func (a *API) saveRoutes() {
	route(a, op("listSaves", "GET /v1/proxies/{proxy}/saves", staff, "Saves", "List a world's saves"), a.listSaves)
	route(a, withSaveBody(op("putSave", "PUT /v1/proxies/{proxy}/saves/{scope}/{key}", staff, "Saves",
		"Replace a revision of a save; a player's only while they are not playing it")), a.writeSave)
	route(a, op("getSave", "GET /v1/proxies/{proxy}/saves/{scope}/{key}", staff, "Saves",
		"Read a save; revision 0 and null if there is none"),
		func(ctx context.Context, by call, in *SavePath) (*body[wire.Save], error) {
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

func withSaveBody(o huma.Operation) huma.Operation {
	o.MaxBodyBytes = wire.MaxFrame
	return o
}

// checkUTF8 refuses JSON that a game's WebSocket would close on.
func checkUTF8(values ...json.RawMessage) error {
	if slices.ContainsFunc(values, func(v json.RawMessage) bool { return !utf8.Valid(v) }) {
		return world.Invalid("data", "is not valid UTF-8; encode binary data as base64")
	}
	return nil
}

func (a *API) listSaves(ctx context.Context, by call, in *listingSaves) (*body[wire.Page[wire.SaveInfo]], error) {
	p, err := a.Catalog.Get(ctx, by.Caller, in.Proxy)
	if err := cmp.Or(err, world.CheckText("key", in.Key, world.MaxKey)); err != nil {
		return nil, err
	}
	return page(a, "saves", in.Paging, func(after *[3]string, limit int) ([]wire.SaveInfo, error) {
		last := cmp.Or(after, &[3]string{})
		return a.Saves.List(ctx, db.SaveListParams{
			ProxyID: p.ID, Scope: in.Scope, Key: in.Key,
			AfterScope: last[0], AfterKey: last[1], AfterPersona: last[2], Most: limit,
		})
	}, func(s wire.SaveInfo) [3]string { return [3]string{s.Scope, s.Key, s.Character} })
}

func (a *API) writeSave(ctx context.Context, by call, in *writingSave) (*body[wire.Written], error) {
	p, err := a.Catalog.Get(ctx, by.Caller, in.Proxy)
	if err := cmp.Or(err, checkSaveName(in.Scope, in.Key, in.Character), checkUTF8(in.Body.Data)); err != nil {
		return nil, err
	}
	name := db.SaveGetParams{ProxyID: p.ID, Scope: in.Scope, Key: in.Key, Persona: in.Character}
	revision, err := a.Saves.Write(ctx, by.Caller, name, in.Body)
	if err == nil && in.Scope != wire.ScopePlayer {
		a.Links.Changed(db.Instance{ProxyID: p.ID}, in.Scope, in.Key, revision)
	}
	return reply(wire.Written{Revision: revision}, err)
}
