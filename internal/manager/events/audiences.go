package events

import (
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// everyProxy is followed by a watcher that has named none.
const everyProxy = "*"

// audiences has the watchers that follow each proxy.
type audiences map[string]map[*watcher]bool

// follow replaces what a watcher follows.
func (a audiences) follow(w *watcher, ids ...string) {
	for _, id := range w.follows {
		if delete(a[id], w); len(a[id]) == 0 {
			delete(a, id)
		}
	}
	for _, id := range ids {
		if a[id] == nil {
			a[id] = map[*watcher]bool{}
		}
		a[id][w] = true
	}
	w.follows = ids
}

// watch has a watcher follow some proxies, or with nil all.
func (h *Hub) watch(w *watcher, ids []string) error {
	if len(ids) > wire.MaxWatched || slices.ContainsFunc(ids, func(id string) bool { return !world.IsID(id) }) {
		return world.Invalid("proxies", "must have at most %d ids, and no codes; send null to follow all", wire.MaxWatched)
	}
	for i, id := range ids {
		ids[i] = strings.ToLower(id)
	}
	if ids == nil {
		ids = []string{everyProxy}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.audiences.follow(w, ids...)
	w.Send(socket.Encode(wire.Event{Type: wire.EventWatching}))
	return nil
}
