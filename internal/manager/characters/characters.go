// Package characters keeps the characters of realms, apart from what their games save on the link.
package characters

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errNoCharacter = world.Refuse(wire.NotFound, "you have no character with this id; GET /v1/characters lists them")

// Characters serves a player's own characters, and anybody's to staff.
type Characters struct {
	store   *postgres.Store
	clock   *clock.Clock
	audit   backend.Audit
	catalog *catalog.Catalog

	perPlayer int
	creates   *auth.Limiter
}

// New returns one replica's Characters.
func New(b *backend.Backend, c *catalog.Catalog, limits config.Limits) *Characters {
	return &Characters{
		store: b.Store, clock: b.Clock, audit: b.Audit, catalog: c,
		perPlayer: limits.CharactersPerPlayer, creates: auth.NewLimiter(limits.CreatesPerMinute, b.Clock.Now),
	}
}

// Create makes a character for the caller, or for the player that staff name.
func (c *Characters) Create(
	ctx context.Context, by auth.Caller, address string, n wire.NewCharacter,
) (made wire.Character, _ error) {
	player := cmp.Or(n.Player, by.ID)
	name, err := world.CheckName(n.Name)
	if err := cmp.Or(err, checkPlayer(by, player), c.catalog.CheckRealm(ctx, n.Realm)); err != nil {
		return made, err
	}
	if !by.Staff() {
		if wait, ok := c.creates.Take(address); !ok {
			return made, world.RateLimited(wait, "this address has created too many characters")
		}
	}
	row := db.CharacterAddParams{ID: uuid.NewString(), Realm: n.Realm, Player: player, Name: name, Now: c.clock.Now()}
	made = show(db.CharacterView{ID: row.ID, Realm: row.Realm, Player: player, Name: name, CreatedAt: row.Now})
	return made, c.store.Tx(ctx, func(q *db.Queries) error {
		if err := postgres.LockCharacters(ctx, q, row.Realm, player); err != nil {
			return err
		}
		if has, err := q.CharacterCount(ctx, player, row.Realm); err != nil {
			return err
		} else if has >= c.perPlayer {
			return world.Refuse(wire.QuotaExceeded,
				"a player may have %d characters in a realm; delete one first", c.perPlayer)
		}
		if err := orNameTaken(q.CharacterAdd(ctx, row), name); err != nil || !by.Staff() {
			return err
		}
		return c.record(ctx, q, by, "character.create", made, nil)
	})
}

func checkPlayer(by auth.Caller, player string) error {
	if player != by.ID && !by.Staff() {
		return world.Refuse(wire.Forbidden, "only a service may name another player; leave player out")
	}
	return world.CheckRequired("player", player, world.MaxKey)
}

func orNameTaken(err error, name string) error {
	if !postgres.Violates(err, "one_character_per_name") {
		return err
	}
	refusal := world.Refuse(wire.NameTaken, "the name %q is taken in this realm; choose another", name)
	refusal.Field = "name"
	return refusal
}

// Get returns a character, if the caller may see it.
func (c *Characters) Get(ctx context.Context, by auth.Caller, id string) (wire.Character, error) {
	return get(ctx, c.store.Queries, by, id)
}

func get(ctx context.Context, q *db.Queries, by auth.Caller, id string) (wire.Character, error) {
	if !world.IsID(id) {
		return wire.Character{}, errNoCharacter
	}
	row, err := q.CharacterGet(ctx, id)
	if postgres.Missing(err) || err == nil && row.Player != by.ID && !by.Staff() {
		return wire.Character{}, errNoCharacter
	}
	return show(row), err
}

// List returns a page by name. A player gets only their own.
func (c *Characters) List(ctx context.Context, by auth.Caller, which db.CharacterListParams) ([]wire.Character, error) {
	if !by.Staff() {
		which.Player = cmp.Or(which.Player, by.ID)
	}
	err := cmp.Or(checkPlayer(by, cmp.Or(which.Player, by.ID)),
		world.CheckText("realm", which.Realm, world.MaxName), world.CheckText("name", which.Prefix, world.MaxName))
	if err != nil {
		return nil, err
	}
	rows, err := c.store.Reader.CharacterList(ctx, which)
	found := make([]wire.Character, len(rows))
	for n, row := range rows {
		found[n] = show(row)
	}
	return found, err
}

// Rename gives a character that is offline another name. The old one is free at once.
func (c *Characters) Rename(ctx context.Context, by auth.Caller, id, name string) (renamed wire.Character, _ error) {
	name, err := world.CheckName(name)
	if err != nil {
		return renamed, err
	}
	err = c.whileOffline(ctx, by, id, func(q *db.Queries, old wire.Character) error {
		renamed = old
		renamed.Name = name
		if err := orNameTaken(q.CharacterRename(ctx, name, id), name); err != nil {
			return err
		}
		return c.record(ctx, q, by, "character.rename", renamed, map[string]any{"was": old.Name})
	})
	return renamed, err
}

// Delete removes a character that is offline, with its save and all earlier ones.
func (c *Characters) Delete(ctx context.Context, by auth.Caller, id string) error {
	return c.whileOffline(ctx, by, id, func(q *db.Queries, old wire.Character) error {
		if err := q.CharacterDelete(ctx, id); err != nil {
			return err
		}
		return c.record(ctx, q, by, "character.delete", old, nil)
	})
}

// whileOffline runs a change in a transaction, during which the character cannot be admitted.
func (c *Characters) whileOffline(
	ctx context.Context, by auth.Caller, id string, change func(*db.Queries, wire.Character) error,
) error {
	whose, err := c.Get(ctx, by, id)
	if err != nil {
		return err
	}
	return c.store.Tx(ctx, func(q *db.Queries) error {
		if err := postgres.LockCharacters(ctx, q, whose.Realm, whose.Player); err != nil {
			return err
		}
		now, err := get(ctx, q, by, id)
		switch {
		case err != nil:
			return err
		case now.Online:
			return world.Online(now.Name)
		}
		return change(q, now)
	})
}

func (c *Characters) record(
	ctx context.Context, q *db.Queries, by auth.Caller, action string, of wire.Character, more map[string]any,
) error {
	detail := map[string]any{"player": of.Player, "realm": of.Realm, "character": of.Name, "character_id": of.ID}
	maps.Copy(detail, more)
	return c.audit.Record(ctx, q, by, action, "", detail)
}

func show(row db.CharacterView) wire.Character {
	return wire.Character{
		ID: row.ID, Realm: row.Realm, Name: row.Name, Player: row.Player, Summary: row.Summary, Revision: row.Revision,
		Online: row.InstanceID != nil, ProxyID: row.ProxyID, CreatedAt: row.CreatedAt.UTC(), PlayedAt: utc(row.PlayedAt),
	}
}

func utc(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}
