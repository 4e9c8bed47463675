package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// realmsVersion is the first program that knows realms.
const realmsVersion = 33

// CheckRealm refuses a realm that no profile has.
func (c *Catalog) CheckRealm(ctx context.Context, realm string) error {
	if err := world.CheckRequired("realm", realm, world.MaxName); err != nil {
		return err
	}
	realms, err := c.store.RealmList(ctx)
	if err != nil || slices.Contains(realms, realm) {
		return err
	}
	for _, known := range realms {
		if strings.EqualFold(known, realm) {
			return world.Invalid("realm", "%q does not exist; write it as %q", realm, known)
		}
	}
	return world.Invalid("realm", "%q does not exist; each world in GET /v1/proxies names its own", realm)
}

// changeRealm moves a profile that exists into a realm, out of one, or to another. Nobody may be playing in it.
func (a *application) changeRealm(ctx context.Context, old, p world.Profile) error {
	if err := a.q.ProfileLockWorlds(ctx, p.Name); err != nil {
		return err
	}
	live, err := a.q.ProfileRelink(ctx, p.Name)
	if err != nil {
		return err
	}
	a.relinked = append(a.relinked, live...)
	if occupied, err := a.q.InstancesOccupied(ctx, live); err != nil {
		return err
	} else if occupied {
		return world.Refuse(wire.Conflict, "the realm of the profile %q cannot change while players are in its worlds; "+
			"begin a maintenance for it, archive them, and apply again", p.Name)
	}
	switch {
	case old.Realm != "" || p.PlayerSaves == world.KeepSaves:
		return nil
	case p.PlayerSaves == world.ImportSaves:
		return a.importCharacters(ctx, p)
	}
	saved, err := a.q.ProfileHasPlayerSaves(ctx, p.Name)
	if saved {
		return world.Refuse(wire.Invalid, "the profile %q has players' saves, which its games will not get in a realm; "+
			"add player_saves: import to make a character of each, or player_saves: keep to leave them in their worlds",
			p.Name)
	}
	return err
}

func (a *application) importCharacters(ctx context.Context, p world.Profile) error {
	next := db.CharactersImportParams{Profile: p.Name, Realm: p.Realm, Now: a.clock.Now(), AfterProxy: uuid.Nil.String()}
	for {
		last, err := a.q.CharactersImport(ctx, next)
		if postgres.Missing(err) {
			return nil
		} else if err != nil {
			return err
		}
		next.AfterProxy, next.AfterPlayer, next.AfterPersona = last.LastProxy, last.LastPlayer, last.LastPersona
	}
}

// checkRealms refuses a realm whose games could not tell one character from another.
func (a *application) checkRealms(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(a.profiles)) {
		if p := a.profiles[name]; p.Realm != "" && a.builds[p.Build].Unticketed() {
			return world.Refuse(wire.Invalid, "the profile %q cannot have a realm: its build %q has wrap, "+
				"so its players bring no ticket; remove realm, or have the game use wrap.api", name, p.Build)
		}
	}
	return nil
}

// raiseOldestProgram stands earlier replicas down once a file has keys that they would ignore.
func (a *application) raiseOldestProgram(ctx context.Context) error {
	if slices.ContainsFunc(a.file.Profiles, func(p world.Profile) bool { return p.Realm != "" }) ||
		slices.ContainsFunc(a.file.Builds, func(b providers.Build) bool { return b.Wrap != nil && b.Wrap.API }) {
		return a.q.OldestProgramRaise(ctx, realmsVersion)
	}
	return nil
}
