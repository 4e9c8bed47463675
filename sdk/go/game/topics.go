package game

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxInbox = 1000

// Subscribe has Options.OnMessage get what others publish on a topic of the world (wire.ScopeWorld) or of its realm
// (wire.ScopeRealm). It lasts through dropped links, but what is published meanwhile is lost.
func (s *Server) Subscribe(ctx context.Context, scope, topic string) error {
	m := &wire.Subscription{Header: s.header("subscribe"), Topic: wire.Topic{Scope: scope, Name: topic}}
	return s.subscribe(ctx, &request{header: m.Header, message: m, reply: "subscribed"}, m.Topic)
}

func (s *Server) subscribe(ctx context.Context, r *request, t wire.Topic) error {
	r.accept = func([]byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.topics[t] = true
	}
	return s.call(ctx, r, nil)
}

// Unsubscribe undoes Subscribe.
func (s *Server) Unsubscribe(ctx context.Context, scope, topic string) error {
	m := &wire.Subscription{Header: s.header("unsubscribe"), Topic: wire.Topic{Scope: scope, Name: topic}}
	return s.unsubscribe(ctx, &request{header: m.Header, message: m, reply: "unsubscribed"}, m.Topic)
}

func (s *Server) unsubscribe(ctx context.Context, r *request, t wire.Topic) error {
	s.mu.Lock()
	delete(s.topics, t)
	s.mu.Unlock()
	return s.call(ctx, r, nil)
}

// Publish sends data, as JSON, to a topic's other subscribers. It is never sent twice: if the link is down or drops,
// the error's code is wire.Unavailable.
func (s *Server) Publish(ctx context.Context, scope, topic string, data any) error {
	encoded, err := encodeSave("data", data)
	if err != nil {
		return err
	}
	m := &wire.Publish{Header: s.header("publish"), Topic: wire.Topic{Scope: scope, Name: topic}, Data: encoded}
	return s.callOnce(ctx, &request{header: m.Header, message: m, reply: "published"})
}

func (s *Server) received(m wire.Message) {
	select {
	case s.inbox <- m:
	default:
	}
}

func (s *Server) passMessages() {
	for {
		select {
		case m := <-s.inbox:
			s.options.OnMessage(s, m)
		case <-s.life.Done():
			return
		}
	}
}
