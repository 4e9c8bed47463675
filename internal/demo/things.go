package demo

import (
	"cmp"
	"slices"

	"github.com/worldtree/worldtree/internal/demo/protocol"
)

// things is what stands in a zone. A value that has been shown is never changed.
type things map[protocol.Tile]protocol.Thing

// edit is one player's request to place or remove a thing.
type edit struct {
	thing  protocol.Thing
	remove bool
	answer func(protocol.Event)
}

// apply is safe to repeat, since a save that conflicted may hold the edit already.
func (t things) apply(e edit) protocol.Event {
	there, taken := t[e.thing.Tile]
	switch {
	case e.remove:
		delete(t, e.thing.Tile)
		return protocol.Event{Type: protocol.Removed}
	case taken && there != e.thing:
		return refusal(protocol.Occupied, "%d,%d holds %q; remove that first", there.X, there.Y, there.Kind)
	case !taken && len(t) >= protocol.MaxThings:
		return refusal(protocol.TooMany, "a zone holds at most %d things; remove one first", protocol.MaxThings)
	}
	t[e.thing.Tile] = e.thing
	return protocol.Event{Type: protocol.Placed}
}

// list is in reading order, and never nil.
func (t things) list() []protocol.Thing {
	list := make([]protocol.Thing, 0, len(t))
	for _, thing := range t {
		list = append(list, thing)
	}
	slices.SortFunc(list, func(a, b protocol.Thing) int { return cmp.Or(a.Y-b.Y, a.X-b.X) })
	return list
}

func (t things) diff(next things) (placed []protocol.Thing, removed []protocol.Tile) {
	for tile, thing := range next {
		if t[tile] != thing {
			placed = append(placed, thing)
		}
	}
	for tile := range t {
		if _, ok := next[tile]; !ok {
			removed = append(removed, tile)
		}
	}
	return placed, removed
}
