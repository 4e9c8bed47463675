package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/demo/protocol"
)

// How many tiles a player sees to each side, and how many things and players are named.
const (
	sightX, sightY = 12, 5
	maxNamed       = 10
)

// board is what a player of the demo game knows of their zone.
type board struct {
	terrain protocol.Map
	gates   protocol.Gates
	you     protocol.Avatar
	others  map[string]protocol.Avatar
	things  map[protocol.Tile]protocol.Thing
}

func newBoard(welcome protocol.Event) *board {
	b := &board{
		terrain: welcome.Map, gates: welcome.Gates, you: welcome.You,
		others: map[string]protocol.Avatar{}, things: map[protocol.Tile]protocol.Thing{},
	}
	b.learn(welcome)
	return b
}

func (b *board) learn(event protocol.Event) {
	for _, other := range event.Players {
		if other.Player != b.you.Player {
			b.others[other.Player] = other
		}
	}
	for _, player := range event.Left {
		delete(b.others, player)
	}
	for _, thing := range event.Things {
		b.things[thing.Tile] = thing
	}
	for _, tile := range event.Removed {
		delete(b.things, tile)
	}
}

// String draws the player's surroundings, and names the nearest things and players.
func (b *board) String() string {
	marks, named := map[protocol.Tile]rune{}, map[string]protocol.Tile{}
	for tile, thing := range b.things {
		marks[tile], named[fmt.Sprintf("* %s at %d %d", thing.Kind, tile.X, tile.Y)] = '*', tile
	}
	for _, other := range b.others {
		marks[other.Tile] = '&'
		named[fmt.Sprintf("& %s at %d %d", cmp.Or(other.Name, other.Player), other.X, other.Y)] = other.Tile
	}
	var ways []string
	for _, gate := range b.gates {
		marks[gate.Tile] = 'O'
		ways = append(ways, fmt.Sprintf("O gate to %s (%s) at %d %d", gate.Zone, gate.Kind, gate.X, gate.Y))
	}
	marks[b.you.Tile] = '@'

	lines := append(b.draw(marks), fmt.Sprintf("@ you at %d %d", b.you.X, b.you.Y))
	names := slices.SortedFunc(maps.Keys(named), func(x, y string) int {
		return cmp.Or(b.distance(named[x])-b.distance(named[y]), strings.Compare(x, y))
	})
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more, further off", len(names)-maxNamed))
	}
	var out strings.Builder
	for _, line := range slices.Concat(lines, names, ways) {
		out.WriteString(plain(line) + "\n")
	}
	return out.String()
}

func (b *board) draw(marks map[protocol.Tile]rune) (lines []string) {
	rows := b.terrain.Rows
	for y := max(b.you.Y-sightY, 0); y <= b.you.Y+sightY && y < len(rows); y++ {
		line := fmt.Sprintf("%3d ", y)
		for x := max(b.you.X-sightX, 0); x <= b.you.X+sightX && x < len(rows[y]); x++ {
			line += " " + string(cmp.Or(marks[protocol.Tile{X: x, Y: y}], rune(rows[y][x])))
		}
		lines = append(lines, line)
	}
	return lines
}

func (b *board) distance(t protocol.Tile) int {
	dx, dy := t.X-b.you.X, t.Y-b.you.Y
	return dx*dx + dy*dy
}
