package events

import (
	"context"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (h *Hub) onPartiesChanged(hint bus.Hint) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, player := range hint.Keys {
		if len(h.byPlayer[player]) > 0 {
			h.members.Add(player)
		}
	}
}

// sendParties tells players which party they are in now, reading each party once.
func (h *Hub) sendParties(players []string) {
	frames := map[string][]byte{}
	for _, player := range players {
		if frames[player] == nil {
			p, err := h.parties.Of(context.Background(), player)
			h.log.Report(err, "read a changed party")
			if err != nil {
				h.resync()
				return
			}
			frames[player] = socket.Encode(wire.Event{Type: wire.EventParty, Party: p})
			if p != nil {
				for _, member := range p.Members {
					frames[member] = frames[player]
				}
			}
		}
		h.mu.RLock()
		for _, w := range h.byPlayer[player] {
			w.Send(frames[player])
		}
		h.mu.RUnlock()
	}
}
