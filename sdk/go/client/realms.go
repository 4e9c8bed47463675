package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// CharacterFilter narrows a list of characters. Name is how theirs begin. Player is for services and admins.
type CharacterFilter struct{ Realm, Player, Name string }

// Characters lists the caller's characters by name, or for staff anybody's.
func (c *Client) Characters(ctx context.Context, f CharacterFilter) iter.Seq2[wire.Character, error] {
	return all[wire.Character](ctx, c, route("characters"), func() url.Values {
		return queryOf("realm", f.Realm, "player", f.Player, "name", f.Name)
	})
}

// CreateCharacter is never repeated, since its own first attempt would have taken the name.
func (c *Client) CreateCharacter(ctx context.Context, n wire.NewCharacter) (wire.Character, error) {
	return fetchOnce[wire.Character](ctx, c, request{method: http.MethodPost, path: route("characters"), body: n})
}

// Character reads a character.
func (c *Client) Character(ctx context.Context, id string) (wire.Character, error) {
	return get[wire.Character](ctx, c, "characters", id)
}

// RenameCharacter renames one that is offline.
func (c *Client) RenameCharacter(ctx context.Context, id, name string) (wire.Character, error) {
	r := request{method: http.MethodPatch, path: route("characters", id), body: wire.Naming{Name: name}}
	return fetch[wire.Character](ctx, c, r)
}

// DeleteCharacter deletes one that is offline, with its saves.
func (c *Client) DeleteCharacter(ctx context.Context, id string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("characters", id)})
}

// CharacterSave reads a character's save as it was at a revision, or with 0 as it stands.
// Like the rest of this file, it is for services and admins.
func (c *Client) CharacterSave(ctx context.Context, id string, revision int64) (wire.CharacterSave, error) {
	if revision == 0 {
		return get[wire.CharacterSave](ctx, c, "characters", id, "save")
	}
	return get[wire.CharacterSave](ctx, c, "characters", id, "saves", strconv.FormatInt(revision, 10))
}

// CharacterSaves lists the versions that are kept, newest first and without their data.
func (c *Client) CharacterSaves(ctx context.Context, id string) iter.Seq2[wire.CharacterSave, error] {
	return all[wire.CharacterSave](ctx, c, route("characters", id, "saves"), unfiltered)
}

// WriteCharacterSave is WriteSave for a character that is offline.
func (c *Client) WriteCharacterSave(ctx context.Context, id string, save wire.NewCharacterSave) (int64, error) {
	r := request{method: http.MethodPut, path: route("characters", id, "save"), body: save}
	written, err := fetchOnce[wire.Written](ctx, c, r)
	return written.Revision, err
}

// Publish sends a message to the games that subscribe to its topic. It is never repeated.
// to is a proxy with wire.ScopeWorld, and a realm with wire.ScopeRealm.
func (c *Client) Publish(ctx context.Context, scope, to string, m wire.NewMessage) error {
	kind := "proxies"
	if scope == wire.ScopeRealm {
		kind = "realms"
	}
	_, _, err := c.send(ctx, request{method: http.MethodPost, path: route(kind, to, "messages"), body: m})
	return err
}
