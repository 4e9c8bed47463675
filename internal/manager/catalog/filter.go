package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// settingsMatch says which of a profile's worlds pass a filter: those whose own settings, laid
// over Defaults, have Wanted.
type settingsMatch struct {
	Defaults wire.Settings `json:"defaults"`
	Wanted   wire.Settings `json:"wanted"`
}

// FilterSettings narrows a page of the browser to the worlds whose public settings have some values.
func (c *Catalog) FilterSettings(ctx context.Context, page *db.BrowseParams, texts map[string]string) error {
	if len(texts) == 0 {
		return nil
	}
	rows, err := c.store.Reader.ProfileList(ctx)
	if err != nil {
		return err
	}
	matches := map[string]settingsMatch{}
	// chosen is what every matching world has chosen, since it is no profile's default.
	var chosen wire.Settings
	for _, row := range rows {
		public := row.Spec.Settings.Public()
		m := settingsMatch{world.MergeSettings(nil, public.Values(nil)), public.Parse(texts)}
		if public.Check(m.Wanted) != nil {
			continue
		}
		if matches[row.Name] = m; chosen == nil {
			chosen = maps.Clone(m.Wanted)
		}
		maps.DeleteFunc(chosen, func(key string, value any) bool {
			return value != m.Wanted[key] ||
				value == m.Defaults[key]
		})
	}
	if len(matches) == 0 {
		return world.Invalid("setting", "names keys or values that no profile's public settings have: %.200q",
			slices.Sorted(maps.Keys(texts)))
	}
	page.Settings, _ = json.Marshal(matches) // plain values cannot fail
	if len(chosen) > 0 {
		page.Chosen, _ = json.Marshal(chosen)
	}
	return nil
}
