package demo

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/worldtree/worldtree/internal/demo/protocol"
)

// maxOwnEdits keeps one player from filling the keeper's queue.
const maxOwnEdits = 64

// act carries out a player's request, and sees that it is answered.
func (r *room) act(s *session, request protocol.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var answer protocol.Event
	switch {
	case r.closing || r.sessions[s.visit.Player] != s:
		answer = refusal(protocol.Unavailable, "you are leaving this instance; join again")
	case s.frozen:
		answer = refusal(protocol.Busy, "you are waiting at a gate; try again when that is answered")
	case request.Type == protocol.Travel:
		answer = s.askToTravel(request)
	case request.Type == protocol.Offer && s.bag != nil:
		answer = r.offer(s, request)
	case request.Type == protocol.Walk:
		answer = r.walk(s, request)
	case request.Type == protocol.Count:
		s.counter++
		notify(s.dirty)
		answer = protocol.Event{Type: protocol.Counted, Counter: &s.counter}
	case request.Type == protocol.Place || request.Type == protocol.Remove:
		answer = r.edit(s, request)
	default:
		answer = refusal(protocol.Invalid,
			"%.40q is not a request; send walk, place, remove, count, travel or bye, "+
				"or in a realm say, offer or accept", request.Type)
	}
	if answer.Type != "" {
		s.answer(request.ID, answer)
	}
}

// walk answers only a request that has an id: the next tick tells of the step anyway.
func (r *room) walk(s *session, request protocol.Request) protocol.Event {
	if min(request.DX, request.DY) < -1 || max(request.DX, request.DY) > 1 {
		return refusal(protocol.Invalid, "a step is one tile; dx and dy must be -1, 0 or 1")
	}
	to := protocol.Tile{X: s.avatar.X + request.DX, Y: s.avatar.Y + request.DY}
	if !r.terrain.Open(to) {
		return blocked(to)
	}
	moved := s.avatar.Tile != to
	s.avatar.Tile = to
	notify(s.dirty)
	r.markChanged(s)
	if request.ID != 0 {
		s.answer(request.ID, protocol.Event{Type: protocol.Walked, You: s.avatar})
	}
	if gate, ok := s.gates.At(to); ok && moved {
		s.beginTrip(trip{zone: gate.Zone})
	}
	return protocol.Event{}
}

// edit returns a refusal, or nothing: the keeper answers once the change is saved.
func (r *room) edit(s *session, request protocol.Request) protocol.Event {
	tile := protocol.Tile{X: *cmp.Or(request.X, &s.avatar.X), Y: *cmp.Or(request.Y, &s.avatar.Y)}
	e := edit{
		thing:  protocol.Thing{Tile: tile, Kind: request.Kind, By: s.visit.Player},
		remove: request.Type == protocol.Remove,
	}
	switch {
	case e.remove:
	case request.Kind == "" || !validName(request.Kind):
		return refusal(protocol.Invalid, "kind must be 1 to %d printable characters, such as \"tree\"",
			protocol.MaxName)
	case !r.terrain.Open(tile):
		return blocked(tile)
	}
	if s.edits.Load() >= maxOwnEdits || len(r.edits) == cap(r.edits) {
		return refusal(protocol.Busy, "too many changes wait to be saved; try again when they are answered")
	}
	s.edits.Add(1)
	e.answer = func(answer protocol.Event) {
		s.edits.Add(-1)
		s.answer(request.ID, answer)
		notify(s.edited)
	}
	r.edits <- e
	return protocol.Event{}
}

func validName(name string) bool { return printable(name, protocol.MaxName) }

func printable(text string, most int) bool {
	return utf8.RuneCountInString(text) <= most && !strings.ContainsFunc(text, unicode.IsControl)
}

func blocked(t protocol.Tile) protocol.Event {
	return refusal(protocol.Blocked, "%d,%d is water, rock or off the map", t.X, t.Y)
}

func refusal(code, format string, args ...any) protocol.Event {
	return protocol.Event{Type: protocol.Error, Code: code, Detail: fmt.Sprintf(format, args...)}
}
