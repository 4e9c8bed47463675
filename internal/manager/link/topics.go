package link

import (
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/messages"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s *session) member() messages.Member {
	return messages.Member{
		ID: s.fence.InstanceID, ProxyID: s.fence.ProxyID, Realm: s.fence.Realm, Link: s.fence.Link,
		Channel: world.Channel(s.row.Instance.Zone, s.row.Instance.Shard),
	}
}

func (s *session) subscribe(m wire.Subscription) error {
	if s.topics[m.Topic] == nil {
		if len(s.topics) >= wire.MaxTopics {
			return world.Refuse(wire.TooManyTopics,
				"this link has %d topics, which is the limit; unsubscribe from one first", wire.MaxTopics)
		}
		stop, err := s.Messages.Subscribe(s.member(), m.Topic, s.offer)
		if err != nil {
			return err
		}
		s.topics[m.Topic] = stop
	}
	s.acknowledge("subscribed", m.Header)
	return nil
}

func (s *session) offer(frame []byte) {
	if !s.conn.Offer(frame) {
		s.metrics.MessagesDropped.Inc()
	}
}

func (s *session) unsubscribe(m wire.Subscription) error {
	if stop := s.topics[m.Topic]; stop != nil {
		stop()
		delete(s.topics, m.Topic)
	}
	s.acknowledge("unsubscribed", m.Header)
	return nil
}

func (s *session) publish(m wire.Publish) error {
	err := s.Messages.Publish(s.member(), m.Topic, m.Data)
	if err == nil && m.ID != nil {
		s.acknowledge("published", m.Header)
	}
	return err
}

func (s *session) acknowledge(kind string, request wire.Header) {
	s.conn.Send(socket.Encode(wire.Header{Type: kind, ID: request.ID}))
}
