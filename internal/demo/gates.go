package demo

import (
	"cmp"
	"slices"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// sites holds the tile of the gate to each zone, in the profile's order. It is the same on every map,
// so a game knows where the gate back stands without knowing the other map.
// The sites form rings about the spawn, a tile apart and off the paths, so that none bars the way.
var sites = func() (tiles []protocol.Tile) {
	for ring := minClearing; ring < mapHeight/2; ring += 2 {
		for along := 2 - ring; along <= ring; along += 2 {
			if along == 0 {
				continue
			}
			for _, d := range [][2]int{{along, -ring}, {ring, along}, {-along, ring}, {-ring, -along}} {
				tiles = append(tiles, protocol.Tile{X: spawn.X + d[0], Y: spawn.Y + d[1]})
			}
		}
	}
	return tiles
}()

// gates leads from an area to every other zone, and from a dungeon to the player's last area.
func gates(start wire.Start, area string) protocol.Gates {
	all := protocol.Gates{}
	for n, zone := range start.Zones[:min(len(start.Zones), len(sites))] {
		if zone.Name != start.Zone && (start.Kind != protocol.Dungeon || zone.Name == area) {
			all = append(all, protocol.Gate{Tile: sites[n], Zone: zone.Name, Kind: zone.Kind, Map: zone.Map})
		}
	}
	return all
}

// homeArea is this zone if it is an area, else the player's last one, else the first.
func homeArea(start wire.Start, last string) (area string) {
	if start.Kind != protocol.Dungeon {
		return start.Zone
	}
	for _, zone := range start.Zones {
		if zone.Kind != protocol.Dungeon && (area == "" || zone.Name == last) {
			area = zone.Name
		}
	}
	return area
}

// arrival is where a player from this zone stands in any other: beside the gate that leads back.
func arrival(start wire.Start) protocol.Tile {
	n := slices.IndexFunc(start.Zones, func(z wire.StartZone) bool { return z.Name == start.Zone })
	if n < 0 || n >= len(sites) {
		return spawn
	}
	gate := sites[n]
	return protocol.Tile{X: gate.X + cmp.Compare(spawn.X, gate.X), Y: gate.Y + cmp.Compare(spawn.Y, gate.Y)}
}
