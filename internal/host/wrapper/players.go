package wrapper

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// maxRoster bounds the names of a game whose left never matches.
const maxRoster = 10_000

// roster is who plays, by the game's own account.
type roster struct {
	changed chan struct{}

	mu    sync.Mutex
	names map[string]bool
	count int
}

func newRoster() *roster { return &roster{changed: make(chan struct{}, 1), names: map[string]bool{}} }

// replace takes one name out and puts another in. Either may be empty, but only somebody who is there is renamed.
func (r *roster) replace(oldName, newName string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if oldName != "" && !r.names[oldName] {
		return
	}
	delete(r.names, oldName)
	if newName != "" && len(r.names) < maxRoster {
		r.names[strings.Clone(newName)] = true // or it would keep its whole line
	}
	r.count = len(r.names)
	notify(r.changed)
}

// set takes a count, and as many of the names as the game gives.
func (r *roster) set(count int, names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count = min(max(count, 0), world.MaxPlayers)
	clear(r.names)
	for _, name := range names[:min(len(names), r.count)] {
		r.names[name] = true
	}
	notify(r.changed)
}

func (r *roster) now() wire.Unticketed {
	r.mu.Lock()
	defer r.mu.Unlock()
	return wire.Unticketed{Count: r.count, Names: slices.Sorted(maps.Keys(r.names))}
}
