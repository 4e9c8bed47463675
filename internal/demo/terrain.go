package demo

import (
	"hash/fnv"
	"math/rand/v2"

	"github.com/worldtree/worldtree/internal/demo/protocol"
)

const (
	mapWidth    = 48
	mapHeight   = 32
	hillSize    = 8 // tiles between the random heights
	minClearing = 4 // tiles of grass on each side of the spawn
)

var spawn = protocol.Tile{X: mapWidth / 2, Y: mapHeight / 2}

// terrain derives a map from its name, in whole numbers so that every machine gets the same one.
// Its clearing is wide enough for the gates of so many zones.
func terrain(name string, zones int) protocol.Map {
	seed := fnv.New64a()
	_, _ = seed.Write([]byte(name))
	random := rand.NewPCG(seed.Sum64(), 0)
	var heights [mapHeight/hillSize + 1][mapWidth/hillSize + 1]int
	for y := range heights {
		for x := range heights[y] {
			heights[y][x] = int(random.Uint64() % 100)
		}
	}

	clearing := minClearing
	for _, site := range sites[:min(zones, len(sites))] {
		clearing = max(clearing, abs(site.X-spawn.X), abs(site.Y-spawn.Y))
	}

	m := protocol.Map{Name: name, Width: mapWidth, Height: mapHeight, Spawn: spawn}
	for y := range mapHeight {
		above, below := heights[y/hillSize], heights[y/hillSize+1]
		row := make([]byte, mapWidth)
		for x := range row {
			i := x / hillSize
			row[x] = ground(blend(blend(above[i], above[i+1], x), blend(below[i], below[i+1], x), y))
			// Two paths cross at the spawn, so that no lake shuts a newcomer in.
			if dx, dy := abs(x-m.Spawn.X), abs(y-m.Spawn.Y); max(dx, dy) <= clearing {
				row[x] = protocol.Grass
			} else if dx == 0 || dy == 0 {
				row[x] = protocol.Sand
			}
		}
		m.Rows = append(m.Rows, string(row))
	}
	return m
}

func blend(from, to, at int) int { return from + (to-from)*(at%hillSize)/hillSize }

func ground(height int) byte {
	switch {
	case height < 22:
		return protocol.Water
	case height < 29:
		return protocol.Sand
	case height < 78:
		return protocol.Grass
	}
	return protocol.Rock
}

func abs(n int) int { return max(n, -n) }
