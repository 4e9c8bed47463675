package api

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strings"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// CharacterPath names a character in a route.
type CharacterPath struct {
	ID string `path:"id" doc:"A character's id."`
}

type listingCharacters struct {
	Paging
	Realm  string `query:"realm"`
	Player string `query:"player" doc:"Whose to list. For services and admins, who otherwise get everybody's."`
	Name   string `query:"name" doc:"How the name begins, in any letter case."`
}

type renamingCharacter struct {
	CharacterPath
	Body wire.Naming
}

type listingCharacterSaves struct {
	CharacterPath
	Paging
}

type readingCharacterSave struct {
	CharacterPath
	Revision int64 `path:"revision" minimum:"1"`
}

type writingCharacterSave struct {
	CharacterPath
	Body wire.NewCharacterSave
}

func (a *API) characterRoutes() {
	const tag = "Characters"
	route(a, withStatus(op("createCharacter", "POST /v1/characters", signedIn, tag, "Create a character in a realm"),
		http.StatusCreated),
		func(ctx context.Context, by call, in *body[wire.NewCharacter]) (*body[wire.Character], error) {
			return reply(a.Characters.Create(ctx, by.Caller, by.address, in.Body))
		})
	route(a, op("listCharacters", "GET /v1/characters", signedIn, tag,
		"List your characters by name, or as staff anybody's"), a.listCharacters)
	route(a, op("getCharacter", "GET /v1/characters/{id}", signedIn, tag, "Read a character"),
		func(ctx context.Context, by call, in *CharacterPath) (*body[wire.Character], error) {
			return reply(a.Characters.Get(ctx, by.Caller, in.ID))
		})
	route(a, op("renameCharacter", "PATCH /v1/characters/{id}", signedIn, tag, "Rename a character that is offline"),
		func(ctx context.Context, by call, in *renamingCharacter) (*body[wire.Character], error) {
			return reply(a.Characters.Rename(ctx, by.Caller, in.ID, in.Body.Name))
		})
	route(a, op("deleteCharacter", "DELETE /v1/characters/{id}", signedIn, tag,
		"Delete a character that is offline, with its saves"),
		func(ctx context.Context, by call, in *CharacterPath) (*struct{}, error) {
			return nil, a.Characters.Delete(ctx, by.Caller, in.ID)
		})

	route(a, op("getCharacterSave", "GET /v1/characters/{id}/save", staff, tag,
		"Read a character's save; revision 0 and null if there is none"),
		func(ctx context.Context, by call, in *CharacterPath) (*body[wire.CharacterSave], error) {
			return reply(a.Characters.Save(ctx, by.Caller, in.ID, 0))
		})
	route(a, withSaveBody(op("putCharacterSave", "PUT /v1/characters/{id}/save", staff, tag,
		"Replace a revision of the save of a character that is offline")),
		func(ctx context.Context, by call, in *writingCharacterSave) (*body[wire.Written], error) {
			if err := checkUTF8(in.Body.Data, in.Body.Summary); err != nil {
				return nil, err
			}
			revision, err := a.Characters.Write(ctx, by.Caller, in.ID, in.Body)
			return reply(wire.Written{Revision: revision}, err)
		})
	route(a, op("listCharacterSaves", "GET /v1/characters/{id}/saves", staff, tag,
		"List the versions of a character's save that are kept, newest first"),
		func(ctx context.Context, by call, in *listingCharacterSaves) (*body[wire.Page[wire.CharacterSave]], error) {
			return page(a, "character saves", in.Paging, func(after *int64, limit int) ([]wire.CharacterSave, error) {
				return a.Characters.Saves(ctx, by.Caller, in.ID, *cmp.Or(after, new(int64(math.MaxInt64))), limit)
			}, func(s wire.CharacterSave) int64 { return s.Revision })
		})
	route(a, op("getEarlierCharacterSave", "GET /v1/characters/{id}/saves/{revision}", staff, tag,
		"Read one version of a character's save"),
		func(ctx context.Context, by call, in *readingCharacterSave) (*body[wire.CharacterSave], error) {
			return reply(a.Characters.Save(ctx, by.Caller, in.ID, in.Revision))
		})
}

func (a *API) listCharacters(
	ctx context.Context, by call, in *listingCharacters,
) (*body[wire.Page[wire.Character]], error) {
	return page(a, "characters", in.Paging, func(after *[2]string, limit int) ([]wire.Character, error) {
		last := cmp.Or(after, &[2]string{})
		return a.Characters.List(ctx, by.Caller, db.CharacterListParams{
			Player: in.Player, Realm: in.Realm, Prefix: strings.TrimSpace(in.Name),
			AfterName: last[0], AfterRealm: last[1], Most: limit,
		})
	}, func(c wire.Character) [2]string { return [2]string{c.Name, c.Realm} })
}
