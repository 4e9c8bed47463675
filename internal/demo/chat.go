package demo

import (
	"context"
	"encoding/json"
	"time"

	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	chatTopic = "chat"
	// sayEvery keeps one player from using up the instance's messages.
	sayEvery = 300 * time.Millisecond
)

// say passes a line to every player in the realm. The manager sends it to the other games, and not back to this one.
func (s *session) say(ctx context.Context, text string) protocol.Event {
	i := s.instance
	if text == "" || !printable(text, protocol.MaxSaid) {
		return refusal(protocol.Invalid, "text must be 1 to %d printable characters", protocol.MaxSaid)
	}
	if time.Since(s.saidAt) < sayEvery {
		return refusal(protocol.Busy, "you are talking too fast; wait a moment")
	}
	s.saidAt = time.Now()
	said := protocol.Event{Type: protocol.Said, Name: s.visit.Character, World: i.room.start.Proxy.Name, Text: text}
	i.room.whileOpen(func() { i.room.broadcast(said) })
	if i.server.Publish(ctx, wire.ScopeRealm, chatTopic, said) != nil {
		return refusal(protocol.Unavailable, "only the players here have heard you")
	}
	return protocol.Event{Type: protocol.Done}
}

// hear shows a line from another game, or from a service.
func (r *room) hear(m wire.Message) {
	var line protocol.Event
	if json.Unmarshal(m.Data, &line) == nil && line.Text != "" {
		said := protocol.Event{Type: protocol.Said, Name: line.Name, World: line.World, Text: line.Text}
		r.whileOpen(func() { r.broadcast(said) })
	}
}
