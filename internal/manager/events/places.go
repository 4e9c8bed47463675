package events

import (
	"context"
	"maps"
	"slices"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// lookup names players whose seat or place in a proxy's queue may have changed.
type lookup struct {
	proxyID string
	players []string
}

// maxLookups bounds the players whose places wait to be read while Redis is slow.
const maxLookups = 500_000

func (h *Hub) lookUp(l lookup) {
	if !h.places.Add(l) {
		h.missed.Add("")
	}
}

func (h *Hub) onPlacesChanged(hint bus.Hint) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	absent := func(player string) bool { return len(h.byPlayer[player]) == 0 }
	if here := slices.DeleteFunc(slices.Clone(hint.Keys), absent); len(here) > 0 {
		h.lookUp(lookup{hint.Proxy, here})
	}
}

func (h *Hub) onQueuesMoved(proxyIDs []string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, id := range proxyIDs {
		h.lookUp(lookup{id, slices.Collect(maps.Keys(h.waiting[id]))})
	}
}

// sendPlaces never runs twice at once, so that an older place never follows a newer one.
func (h *Hub) sendPlaces(lookups []lookup) {
	byProxy := map[string][]string{}
	for _, l := range lookups {
		byProxy[l.proxyID] = append(byProxy[l.proxyID], l.players...)
	}
	for proxyID, players := range byProxy {
		slices.Sort(players)
		for chunk := range slices.Chunk(slices.Compact(players), 200) {
			answers, err := h.seats.Status(context.Background(), proxyID, chunk...)
			h.log.Report(err, "read places in a queue")
			for player, answer := range answers {
				h.sendPlace(proxyID, player, answer.Joined(proxyID))
			}
		}
	}
}

func (h *Hub) sendPlace(proxyID, player string, now wire.Joined) {
	h.mu.Lock()
	defer h.mu.Unlock()
	told, waited := h.waiting[proxyID][player]
	event := wire.Event{Type: wire.EventTicket, ProxyID: proxyID, Joined: now}
	if now.Status == wire.StatusQueued && len(h.byPlayer[player]) > 0 {
		if waited && told.Position == now.Position && told.Reason == now.Reason && told.Detail == now.Detail {
			return
		}
		if h.waiting[proxyID] == nil {
			h.waiting[proxyID] = map[string]wire.Joined{}
		}
		event.Type, h.waiting[proxyID][player] = wire.EventQueue, now
	} else {
		h.forget(proxyID, player)
		if now.Status != wire.StatusReady {
			event = wire.Event{Type: wire.EventUnqueued, ProxyID: proxyID}
		}
	}
	frame := socket.Encode(event)
	for _, w := range h.byPlayer[player] {
		w.Send(frame)
	}
}

func (h *Hub) forget(proxyID, player string) {
	delete(h.waiting[proxyID], player)
	if len(h.waiting[proxyID]) == 0 {
		delete(h.waiting, proxyID)
	}
}
