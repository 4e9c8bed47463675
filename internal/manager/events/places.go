package events

import (
	"context"
	"maps"
	"slices"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// lookup is players whose standing in a proxy may have changed.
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

func (h *Hub) lookAtPlayers(hint bus.Hint) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if here := slices.DeleteFunc(slices.Clone(hint.Keys), func(player string) bool { return len(h.byPlayer[player]) == 0 }); len(here) > 0 {
		h.lookUp(lookup{hint.Proxy, here})
	}
}

func (h *Hub) lookAtLines(proxyIDs []string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, id := range proxyIDs {
		h.lookUp(lookup{id, slices.Collect(maps.Keys(h.waiting[id]))})
	}
}

// sendPlaces runs alone, so that an older place never follows a newer one.
func (h *Hub) sendPlaces(lookups []lookup) {
	byProxy := map[string][]string{}
	for _, l := range lookups {
		byProxy[l.proxyID] = append(byProxy[l.proxyID], l.players...)
	}
	for proxyID, players := range byProxy {
		slices.Sort(players)
		for some := range slices.Chunk(slices.Compact(players), 200) {
			answers, err := h.seats.Status(context.Background(), proxyID, some...)
			h.log.Report(err, "read places in a queue")
			for player, answer := range answers {
				h.tell(proxyID, player, answer.Joined(proxyID))
			}
		}
	}
}

func (h *Hub) tell(proxyID, player string, now wire.Joined) {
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
	if delete(h.waiting[proxyID], player); len(h.waiting[proxyID]) == 0 {
		delete(h.waiting, proxyID)
	}
}
