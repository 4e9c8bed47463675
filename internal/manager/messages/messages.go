// Package messages carries messages by topic between the games of a world or a realm.
// They arrive at most once and in each sender's order, and are never stored.
package messages

import (
	"cmp"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxSenders = 20_000

// Messages is one replica's share of the topics.
type Messages struct {
	bus       *bus.Bus
	rate      *auth.Limiter
	perSecond int

	mu     sync.Mutex
	newest *simplelru.LRU[string, int] // the newest link that each instance has published on
}

// New returns topics on which each sender may publish so many messages a second.
func New(b *backend.Backend, perSecond int) *Messages {
	m := &Messages{bus: b.Topics, rate: auth.NewLimiterPer(time.Second, perSecond, b.Clock.Now), perSecond: perSecond}
	m.newest, _ = simplelru.NewLRU[string, int](maxSenders, nil) // only a size below 1 fails
	m.bus.Listen(bus.Published, bus.All, m.deliver)
	return m
}

// Member is who publishes or subscribes: an instance, or a service that has named a world or a realm.
type Member struct {
	ID, ProxyID, Realm string
	// Channel and Link are an instance's.
	Channel string
	Link    int
}

// key names a topic among those of all worlds and realms.
func (by Member) key(t wire.Topic) (string, error) {
	within := by.ProxyID
	switch {
	case t.Scope == wire.ScopeRealm && by.Realm == "":
		return "", world.Invalid("scope", "is realm, but this world is in none; use world, or give its profile a realm")
	case t.Scope == wire.ScopeRealm:
		within = by.Realm
	case t.Scope != wire.ScopeWorld:
		return "", world.Invalid("scope", "%.40q is unknown; use world or realm", t.Scope)
	}
	return t.Scope + " " + within + " " + t.Name, world.CheckRequired("topic", t.Name, world.MaxKey)
}

// Subscribe calls offer, which must not block, with each frame that others publish on a topic.
func (m *Messages) Subscribe(by Member, t wire.Topic, offer func(frame []byte)) (stop func(), _ error) {
	key, err := by.key(t)
	if err != nil {
		return nil, err
	}
	return m.bus.Listen(bus.Subscribed, key, func(h bus.Hint) {
		if h.Except != by.ID || h.Link == 0 {
			offer(h.Message)
		}
	}), nil
}

// Publish sends data to a topic's other subscribers. It waits for nothing.
func (m *Messages) Publish(by Member, t wire.Topic, data []byte) error {
	key, err := by.key(t)
	if err := cmp.Or(err, world.CheckSize("data", len(data), wire.MaxMessageData), world.CheckData(data)); err != nil {
		return err
	}
	if wait, ok := m.rate.Take(by.ID); !ok {
		refusal := world.Refuse(wire.RateLimited, "one sender may publish %d messages a second, so this one was "+
			"dropped; put several in one, or raise limits.messages_per_second", m.perSecond)
		refusal.RetryAfter = wait
		return refusal
	}
	message := wire.Message{Header: wire.Header{Type: "message"}, Topic: t, Data: data, From: by.ID}
	if by.Link > 0 {
		message.ProxyID, message.Channel = by.ProxyID, by.Channel
	}
	m.bus.Publish(bus.Hint{
		Kind: bus.Published, Keys: []string{key}, Message: socket.Encode(message), Except: by.ID, Link: by.Link,
	})
	return nil
}

// deliver drops a message from an instance's older link, which has come by another replica and been overtaken.
func (m *Messages) deliver(h bus.Hint) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if newest, _ := m.newest.Get(h.Except); h.Link > 0 && h.Link < newest {
		return
	} else if h.Link > newest {
		m.newest.Add(h.Except, h.Link)
	}
	h.Kind = bus.Subscribed
	m.bus.Local(h)
}
