package catalog

import (
	"context"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Profiles lists the kinds of world, with what a client needs to create and join one.
func (c *Catalog) Profiles(ctx context.Context, by auth.Caller) ([]wire.Profile, error) {
	// One that players cannot create may be unannounced.
	return c.profiles(ctx, func(p world.Profile) bool { return p.PlayerCreated || by.Staff() })
}

// ProfileOf returns a proxy's profile. All but its owners and staff get only the public settings.
func (c *Catalog) ProfileOf(ctx context.Context, by auth.Caller, ref string) (wire.Profile, error) {
	proxy, err := c.Get(ctx, by, ref)
	if err != nil {
		return wire.Profile{}, err
	}
	found, err := c.profiles(ctx, func(p world.Profile) bool { return p.Name == proxy.Profile })
	if err != nil {
		return wire.Profile{}, err
	}
	p := found[0]
	if !Insider(by, proxy.Owner, proxy.CoOwners) {
		p.Settings, p.Zones = world.Settings(p.Settings).Public(), []wire.Zone{}
	}
	return p, nil
}

func (c *Catalog) profiles(ctx context.Context, wanted func(world.Profile) bool) ([]wire.Profile, error) {
	rows, err := c.store.Reader.ProfilesShown(ctx)
	shown := []wire.Profile{}
	for _, row := range rows {
		p := row.Spec
		if !wanted(p) {
			continue
		}
		profile := wire.Profile{
			Name: p.Name, Mode: p.Mode, PlayerCreated: p.PlayerCreated, Maps: p.OfferedMaps(), Settings: p.Settings,
			Realm:      p.Realm,
			Unticketed: row.Unticketed, Folder: row.Folder, OwnerConsole: p.OwnerConsole, OwnerUploads: p.OwnerUploads,
		}
		for _, z := range p.Zones {
			profile.Zones = append(profile.Zones, wire.Zone{
				Name: z.Name, Kind: z.Kind, Map: z.Map, MaxPlayers: z.MaxPlayers, Open: z.Open,
			})
		}
		shown = append(shown, profile)
	}
	return shown, err
}

// checkProfile refuses a name, unless it is empty, that no profile has.
func (c *Catalog) checkProfile(ctx context.Context, name string) error {
	if err := world.CheckText("profile", name, world.MaxName); err != nil || name == "" {
		return err
	}
	_, err := c.store.ProfileGet(ctx, name)
	if postgres.Missing(err) {
		return world.Invalid("profile", "%q does not exist; GET /v1/profiles lists them", name)
	}
	return err
}
