package demo

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	tick     = 50 * time.Millisecond
	maxEdits = 1024 // that wait to be saved
)

// room is what the players of one instance share. Nothing blocks while its lock is held.
type room struct {
	start   wire.Start
	terrain protocol.Map
	edits   chan edit // to the keeper; closed with the room

	mu       sync.Mutex
	closing  bool
	sessions map[string]*session // by player
	things   things              // as last saved
	changed  map[string]bool     // who came, moved or went since the last tick
}

func newRoom(start wire.Start) *room {
	return &room{
		start: start, terrain: terrain(start.Map, len(start.Zones)), edits: make(chan edit, maxEdits),
		sessions: map[string]*session{}, changed: map[string]bool{},
	}
}

// whileOpen runs f under the lock, unless the room is closing.
func (r *room) whileOpen(f func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closing {
		f()
	}
	return !r.closing
}

// close warns the players, and takes no more changes.
func (r *room) close(reason string) {
	r.whileOpen(func() {
		r.closing = true
		close(r.edits)
		r.broadcast(protocol.Event{Type: protocol.Closing, Reason: reason})
	})
}

// enter welcomes a player, unless the room is closing or has a later visit of theirs.
func (r *room) enter(s *session, id int64) (entered bool) {
	r.whileOpen(func() {
		if old := r.sessions[s.visit.Player]; old != nil {
			if old.visit.Number > s.visit.Number {
				return
			}
			close(old.replaced)
			delete(r.sessions, s.visit.Player)
		}
		others := make([]protocol.Avatar, 0, len(r.sessions))
		for _, other := range r.sessions {
			others = append(others, other.avatar)
		}
		r.sessions[s.visit.Player], entered = s, true
		r.markChanged(s)
		welcome := protocol.Event{
			Type: protocol.Welcome, ID: id, You: s.avatar, Counter: &s.counter, World: r.start.Proxy.Name,
			Zone: r.start.Zone, Kind: r.start.Kind, Channel: r.start.Channel, Map: r.terrain, Gates: s.gates,
			Things: r.things.list(), Players: others,
		}
		if s.bag != nil {
			welcome.Bag, welcome.Proxy, welcome.CameFrom = s.bag, r.start.Proxy.ID, s.visit.CameFrom
		}
		s.send(welcome)
	})
	return entered
}

// exit takes a player out. Their state does not change afterwards.
func (r *room) exit(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[s.visit.Player] == s {
		delete(r.sessions, s.visit.Player)
		r.markChanged(s)
	}
}

// markChanged has the next tick broadcast a player's change. No tick is scheduled while nothing changes.
func (r *room) markChanged(s *session) {
	if len(r.changed) == 0 {
		time.AfterFunc(tick, r.broadcastChanged)
	}
	r.changed[s.visit.Player] = true
}

func (r *room) broadcastChanged() {
	r.mu.Lock()
	defer r.mu.Unlock()
	event := protocol.Event{Type: protocol.Players}
	for _, player := range slices.Sorted(maps.Keys(r.changed)) {
		if s := r.sessions[player]; s != nil {
			event.Players = append(event.Players, s.avatar)
		} else {
			event.Left = append(event.Left, player)
		}
	}
	clear(r.changed)
	r.broadcast(event)
}

// show replaces the things and tells the players what differs.
func (r *room) show(next things) {
	r.mu.Lock()
	defer r.mu.Unlock()
	placed, removed := r.things.diff(next)
	r.things = next
	if len(placed)+len(removed) > 0 {
		r.broadcast(protocol.Event{Type: protocol.Things, Things: placed, Removed: removed})
	}
}

// announce broadcasts a message from the world's owner.
func (r *room) announce(text string) {
	r.whileOpen(func() { r.broadcast(protocol.Event{Type: protocol.Notice, Text: text}) })
}

func (r *room) broadcast(event protocol.Event) {
	frame := encode(event)
	for _, s := range r.sessions {
		s.queue(frame)
	}
}

func encode(event protocol.Event) []byte {
	frame, _ := json.Marshal(event) // an Event holds nothing that can fail
	return frame
}
