// Package bus carries hints between replicas, and within one. A hint says only "look again",
// and may be lost: whoever acts on one also has a slower way to find out.
package bus

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/redis"
)

// Kind says what a hint is about, and so what its keys are.
type Kind string

// The kinds. The scripts of package seats publish Seated, Cancelled, Queued and Moved themselves.
const (
	Proxy       Kind = "proxy"       // how these proxies read has changed
	Unlisted    Kind = "unlisted"    // these proxies have left the public list
	Access      Kind = "access"      // who may join these proxies has changed
	Catalog     Kind = "catalog"     // builds or profiles have changed
	Settings    Kind = "settings"    // the settings of these proxies have changed
	Maintenance Kind = "maintenance" // a maintenance has begun or ended
	Ask         Kind = "ask"         // Message is a question for the game of this instance
	Answer      Kind = "answer"      // Message answers the question with this key
	Collection  Kind = "collection"  // these collections, or their instances, have changed
	Instance    Kind = "instance"    // the rows of these instances have changed
	Tell        Kind = "tell"        // Message is for the games of these instances, collections or proxies
	Evict       Kind = "evict"       // Message is an eviction for this instance
	Left        Kind = "left"        // these players have left after an eviction
	Seated      Kind = "seated"      // these players got a seat in Proxy, or lost their place
	Cancelled   Kind = "cancelled"   // these players have given up their place in Proxy
	Queued      Kind = "queued"      // these players wait for Proxy
	Moved       Kind = "moved"       // the queues of these proxies have moved
	Party       Kind = "party"       // the parties of these players have changed
	Host        Kind = "host"        // the orders of these hosts have changed
	HostReport  Kind = "host_report" // these hosts have reported something new
	HostLog     Kind = "host_log"    // Message asks this host for a log, or answers the request with this id
	Gateway     Kind = "gateway"     // these gateways have connections to close
	Registered  Kind = "registered"  // a server has registered with these providers
	Due         Kind = "due"         // the agenda has work
	Sweep       Kind = "sweep"       // a container may have ended
	Published   Kind = "published"   // Message is for the subscribers of this topic, unless it has been overtaken
	Subscribed  Kind = "subscribed"  // it has not been; this stays within a replica
	Missed      Kind = "missed"      // hints may have been lost
)

// Hint is one message on the bus.
type Hint struct {
	Kind  Kind     `json:"kind"`
	Keys  []string `json:"keys,omitempty"`
	Proxy string   `json:"proxy,omitempty"`
	// Message is a link message. Zone and Except narrow who gets it.
	Message json.RawMessage `json:"message,omitempty"`
	Zone    string          `json:"zone,omitempty"`
	Except  string          `json:"except,omitempty"`
	// Link is the number of the link on which Except sent it.
	Link   int    `json:"link,omitempty"`
	Origin string `json:"origin,omitempty"`
}

// All, as a key to Listen, hears every hint of a kind.
const All = ""

// Everything is the key of a hint about all things of its kind, for those who listen for only some.
const Everything = "*"

type topic struct {
	kind Kind
	key  string
}

// Bus is one replica's end of the bus.
type Bus struct {
	redis   redis.Client
	channel string
	origin  string
	outbox  batch.Queue[[]byte]

	mu        sync.RWMutex
	listeners map[topic]map[*func(Hint)]struct{}
}

// New returns a bus on a Redis channel. It hears other replicas while Run runs.
func New(client redis.Client, channel string) *Bus {
	b := &Bus{
		redis: client, channel: channel, origin: rand.Text()[:10], listeners: map[topic]map[*func(Hint)]struct{}{},
	}
	b.outbox = batch.Queue[[]byte]{
		Flush: b.send, Size: 500, Room: 50_000, Weigh: func(payload []byte) int { return 1 + len(payload)>>10 },
	}
	return b
}

// Listen calls hear, which must not block, for each hint of a kind that names key.
func (b *Bus) Listen(kind Kind, key string, hear func(Hint)) (stop func()) {
	t := topic{kind, key}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listeners[t] == nil {
		b.listeners[t] = map[*func(Hint)]struct{}{}
	}
	b.listeners[t][&hear] = struct{}{}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.listeners[t], &hear)
		if len(b.listeners[t]) == 0 {
			delete(b.listeners, t)
		}
	}
}

// Wake is Listen for a waiter: it sends to wake, which has a buffer, unless that is full.
func (b *Bus) Wake(kind Kind, key string, wake chan<- struct{}) (stop func()) {
	return b.Listen(kind, key, func(Hint) {
		select {
		case wake <- struct{}{}:
		default:
		}
	})
}

// Notify publishes a hint that has only keys, if there are any.
func (b *Bus) Notify(kind Kind, keys ...string) {
	if len(keys) > 0 {
		b.Publish(Hint{Kind: kind, Keys: keys})
	}
}

// Publish delivers a hint here at once, and to the other replicas soon.
func (b *Bus) Publish(h Hint) {
	b.Local(h)
	h.Origin = b.origin
	if payload, err := json.Marshal(h); err == nil {
		b.outbox.Add(payload)
	}
}

// Local delivers a hint in this replica alone.
func (b *Bus) Local(h Hint) {
	var hearers []*func(Hint)
	b.mu.RLock()
	for _, key := range append([]string{All}, h.Keys...) {
		for hear := range b.listeners[topic{h.Kind, key}] {
			hearers = append(hearers, hear)
		}
	}
	b.mu.RUnlock()
	for _, hear := range hearers {
		(*hear)(h)
	}
}

// Announce tells every replica that a collection, and perhaps some of its instances, changed state.
func (b *Bus) Announce(proxyID, collectionID string, instanceIDs ...string) {
	b.Notify(Instance, instanceIDs...)
	b.Notify(Collection, collectionID)
	b.Notify(Proxy, proxyID)
}

func (b *Bus) send(payloads [][]byte) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	b.redis.Publish(ctx, b.channel, payloads)
}

// Run hears the other replicas until ctx ends. Each time it (re)subscribes it delivers Missed.
func (b *Bus) Run(ctx context.Context) {
	b.redis.Subscribe(ctx, b.channel, func() { b.Local(Hint{Kind: Missed}) }, func(payload string) {
		var h Hint
		if json.Unmarshal([]byte(payload), &h) == nil && h.Origin != b.origin {
			b.Local(h)
		}
	})
}
