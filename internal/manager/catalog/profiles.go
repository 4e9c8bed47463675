package catalog

import (
	"context"
	"slices"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Profiles lists the kinds of world, with what a client needs to create and join one.
func (c *Catalog) Profiles(ctx context.Context, by auth.Caller) ([]wire.Profile, error) {
	rows, err := c.store.Reader.ProfileList(ctx)
	if err != nil {
		return nil, err
	}
	unticketed, err := c.store.Reader.UnticketedProfiles(ctx)
	shown := []wire.Profile{}
	for _, row := range rows {
		p := row.Spec
		if !p.PlayerCreated && !by.Staff() {
			continue // it may be an unannounced one
		}
		profile := wire.Profile{Name: p.Name, Mode: p.Mode, PlayerCreated: p.PlayerCreated, Maps: p.OfferedMaps()}
		profile.Unticketed = slices.Contains(unticketed, p.Name)
		for _, z := range p.Zones {
			profile.Zones = append(profile.Zones, wire.Zone{
				Name: z.Name, Kind: z.Kind, Map: z.Map, MaxPlayers: z.MaxPlayers, Open: z.Open,
			})
		}
		shown = append(shown, profile)
	}
	return shown, err
}
