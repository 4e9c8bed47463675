package join

import (
	"cmp"
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// chooseCharacters refuses a join to a realm unless each player has the character that it names, or else any.
// One who names none keeps that of their seat, and with no seat is admitted as the one that they played last.
func (j *Joiner) chooseCharacters(ctx context.Context, e *catalog.Entry, ask *seats.Request) error {
	if e.Profile.Realm == "" {
		return nil
	}
	members := ask.Entry.Players
	which := db.CharactersForParams{Realm: e.Profile.Realm, ProxyID: e.ID}
	for _, m := range members {
		which.Players, which.Names = append(which.Players, m.ID), append(which.Names, *cmp.Or(m.Character, new("")))
	}
	found, err := j.findCharacters(ctx, which)
	if err != nil {
		return err
	}
	for n := range members {
		if members[n].Character = nil; which.Names[n] != "" {
			members[n].Character = &found[n].Name
		}
	}
	ask.Last = &seats.Last{Zone: found[0].Area, Instance: *cmp.Or(found[0].InstanceID, new("")), Fresh: true}
	return nil
}

func (j *Joiner) findCharacters(ctx context.Context, which db.CharactersForParams) ([]db.CharactersForRow, error) {
	found, err := j.store.CharactersFor(ctx, which)
	for n, c := range found {
		if c.Name == "" {
			return nil, j.noCharacter(ctx, which.Realm, which.Players[n], which.Names[n])
		}
	}
	return found, err
}

func (j *Joiner) noCharacter(ctx context.Context, realm, player, name string) error {
	if name == "" {
		return world.Refuse(wire.NoCharacter,
			"the player %q has no character in the realm %q; create one with POST /v1/characters", player, realm)
	}
	taken, err := j.store.CharacterNameTaken(ctx, name, realm)
	if taken {
		return world.Refuse(wire.Forbidden,
			"the character %q is another player's; GET /v1/characters lists those of %q", name, player)
	}
	return cmp.Or[error](err, world.Refuse(wire.NoCharacter,
		"the realm %q has no character %q; create it with POST /v1/characters", realm, name))
}
