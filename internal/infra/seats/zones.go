package seats

import (
	"encoding/json"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
)

// fewZones is the most zones that are all sent with every script. Of a larger profile, a script asks for those that it needs.
const fewZones = 32

// DescribeZones tells the scripts a profile's zones: all if they are few, and otherwise the first area and those named.
func DescribeZones(p world.Profile, named ...string) json.RawMessage {
	type description struct {
		Dungeon    bool `json:"dungeon,omitempty"`
		Open       bool `json:"open,omitempty"`
		MaxPlayers int  `json:"max_players"`
		MaxShards  int  `json:"max_shards"`
	}
	zones, all := map[string]any{}, len(p.Zones) <= fewZones
	if !all {
		for _, name := range named {
			zones[name] = false // unless the profile has it
		}
		zones[p.FirstArea().Name], zones[plan.Everywhere] = false, true
	}
	for _, z := range p.Zones {
		if _, wanted := zones[z.Name]; all || wanted {
			zones[z.Name] = description{z.Kind == world.Dungeon, z.Open, z.MaxPlayers, z.MaxShards}
		}
	}
	text, _ := json.Marshal(zones) // plain values cannot fail
	return text
}

// Describe adds a zone to those that the request tells the script of.
func (r *Request) Describe(p world.Profile, zone string) {
	if zone != "" && len(p.Zones) > fewZones {
		r.described = append(r.described, zone)
		r.Zones = DescribeZones(p, r.described...)
	}
}
