// Package events serves /v1/events: it turns the bus's hints into what each watcher may see.
package events

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/collections"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// coalesce is the least time between two events about one thing.
const coalesce = 250 * time.Millisecond

// Hub holds this replica's watchers.
type Hub struct {
	store       *postgres.Store
	seats       *seats.Seats
	log         backend.Log
	catalog     *catalog.Catalog
	collections *collections.Collections
	parties     *party.Parties
	tokens      *auth.Tokens

	proxies, changedCollections, queues, members, missed batch.Set
	places                                               batch.Queue[lookup]
	sockets                                              socket.Group

	mu        sync.RWMutex
	watchers  map[*watcher]auth.Caller
	byPlayer  map[string][]*watcher
	admins    map[*watcher]bool
	audiences audiences
	// waiting is what each watching player was last told of their place, by proxy.
	waiting map[string]map[string]wire.Joined
}

// New returns a hub that follows the bus.
func New(
	b *backend.Backend, worlds *catalog.Catalog, c *collections.Collections, parties *party.Parties, tokens *auth.Tokens,
) *Hub {
	h := &Hub{
		store: b.Store, seats: b.Seats, log: b.Log, catalog: worlds, collections: c, parties: parties, tokens: tokens,
		watchers: map[*watcher]auth.Caller{}, byPlayer: map[string][]*watcher{}, admins: map[*watcher]bool{},
		waiting: map[string]map[string]wire.Joined{}, audiences: audiences{},
	}
	h.sockets.Quiet = true
	h.proxies = batch.Set{Flush: h.sendProxies, Pause: coalesce}
	h.changedCollections = batch.Set{Flush: h.sendCollections, Pause: coalesce}
	h.queues = batch.Set{Flush: h.onQueuesMoved, Pause: coalesce}
	h.members = batch.Set{Flush: h.sendParties}
	h.places = batch.Queue[lookup]{
		Flush: h.sendPlaces, Room: maxLookups, Weigh: func(l lookup) int { return 1 + len(l.players) },
	}
	h.missed = batch.Set{Flush: func([]string) { h.resync() }, Pause: time.Second}
	for kind, hear := range map[bus.Kind]func(bus.Hint){
		bus.Proxy:       func(hint bus.Hint) { h.proxies.Add(hint.Keys...) },
		bus.Collection:  func(hint bus.Hint) { h.changedCollections.Add(hint.Keys...) },
		bus.Moved:       func(hint bus.Hint) { h.queues.Add(hint.Keys...) },
		bus.Seated:      h.onPlacesChanged,
		bus.Queued:      h.onPlacesChanged,
		bus.Party:       h.onPartiesChanged,
		bus.Unlisted:    func(hint bus.Hint) { h.unlist(hint.Keys[0]) },
		bus.Maintenance: func(bus.Hint) { h.missed.Add(bus.All) },
		bus.Missed:      func(bus.Hint) { h.resync() },
	} {
		b.Bus.Listen(kind, bus.All, hear)
	}
	return h
}

// sendToFollowers sends a frame to those who follow a proxy, but for some.
func (h *Hub) sendToFollowers(proxyID string, frame []byte, except map[*watcher]bool) {
	for _, key := range []string{everyProxy, proxyID} {
		for w := range h.audiences[key] {
			if !except[w] {
				w.Send(frame)
			}
		}
	}
}

// insiders returns the admins and owners who follow a proxy.
func (h *Hub) insiders(v db.ProxyView) map[*watcher]bool {
	found := maps.Clone(h.admins)
	for _, owner := range append([]string{v.Owner}, v.CoOwners...) {
		for _, w := range h.byPlayer[owner] {
			found[w] = true
		}
	}
	maps.DeleteFunc(found, func(w *watcher, _ bool) bool { return !h.audiences[everyProxy][w] && !h.audiences[v.ID][w] })
	return found
}

func (h *Hub) resync() {
	frame := socket.Encode(wire.Event{Type: wire.EventResync})
	h.mu.RLock()
	defer h.mu.RUnlock()
	for w := range h.watchers {
		w.Send(frame)
	}
}

func (h *Hub) unlist(proxyID string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	h.sendToFollowers(proxyID, socket.Encode(wire.Event{Type: wire.EventUnlisted, ProxyID: proxyID}), nil)
}

func (h *Hub) hasAdmins() bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.admins) > 0
}

// followed leaves out the proxies that nobody here would hear of. Admins hear of each one's collection.
func (h *Hub) followed(ids []string) []string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if len(h.admins) > 0 || h.audiences[everyProxy] != nil {
		return ids
	}
	return slices.DeleteFunc(ids, func(id string) bool { return h.audiences[id] == nil })
}

func (h *Hub) sendProxies(ids []string) {
	for chunk := range slices.Chunk(h.followed(ids), 500) {
		views, err := h.store.Reader.ProxyViews(context.Background(), chunk)
		h.log.Report(err, "read changed proxies")
		if err != nil {
			h.resync()
			return
		}
		for _, v := range views {
			h.sendProxy(v)
			if v.CollectionID != nil {
				h.changedCollections.Add(*v.CollectionID) // its counts have changed too
			}
		}
	}
}

// sendProxy costs a private world nothing for the watchers who may not hear of it.
func (h *Hub) sendProxy(v db.ProxyView) {
	event := func(by auth.Caller) []byte {
		return socket.Encode(wire.Event{Type: wire.EventProxy, ProxyID: v.ID, Proxy: new(h.catalog.Show(v, by))})
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	insiders := h.insiders(v)
	if len(insiders) > 0 {
		frame := event(auth.Caller{Role: auth.Admin})
		for w := range insiders {
			w.Send(frame)
		}
	}
	if v.Public {
		h.sendToFollowers(v.ID, event(auth.Caller{}), insiders)
	}
}

func (h *Hub) sendCollections(ids []string) {
	if !h.hasAdmins() {
		return
	}
	for _, id := range ids {
		c, err := h.collections.Get(context.Background(), auth.Caller{Role: auth.Admin}, id)
		h.log.Report(err, "read a changed collection")
		if err != nil {
			h.resync()
			return
		}
		frame := socket.Encode(wire.Event{Type: wire.EventCollection, ProxyID: c.ProxyID, Collection: &c})
		h.mu.RLock()
		for w := range h.admins {
			w.Send(frame)
		}
		h.mu.RUnlock()
	}
}
