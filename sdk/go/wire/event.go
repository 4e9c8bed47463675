package wire

// The types of an Event.
const (
	// EventHello opens the stream, and answers each `auth` with Player and Role.
	EventHello = "hello"
	// EventResync says that events may have been missed: read what you show again.
	EventResync = "resync"
	// EventProxy carries a Proxy that was created or has changed.
	EventProxy = "proxy"
	// EventUnlisted says that ProxyID has left the public list.
	EventUnlisted = "unlisted"
	// EventCollection carries a Collection that has changed, with its instances. For admins.
	EventCollection = "collection"
	// EventQueue carries the caller's place in the queue of ProxyID.
	EventQueue = "queue"
	// EventTicket carries the caller's seat in ProxyID.
	EventTicket = "ticket"
	// EventUnqueued says that the caller no longer waits for ProxyID, and has no seat there.
	EventUnqueued = "unqueued"
	// EventParty carries the caller's Party after a change, or none if they are no longer in one.
	EventParty = "party"
	// EventWatching answers a Watch: events about its proxies flow from now on.
	EventWatching = "watching"
	// EventError carries a Code and a Detail.
	EventError = "error"
)

// MaxWatched is how many proxies a Watch may name.
const MaxWatched = 200

// Watch is `watch`, by which a watcher names the ids of the only proxies that it wants to hear of. Nil means all.
type Watch struct {
	Header
	Proxies []string `json:"proxies"`
}

// Event is one message on /v1/events.
type Event struct {
	Type       string      `json:"type" enum:"hello,resync,proxy,unlisted,collection,queue,ticket,unqueued,party,watching,error"`
	Player     string      `json:"player,omitempty"`
	Role       string      `json:"role,omitempty" enum:"player,service,admin,registry,host,gateway"`
	Code       Code        `json:"code,omitempty"`
	ProxyID    string      `json:"proxy_id,omitempty"`
	Proxy      *Proxy      `json:"proxy,omitempty"`
	Collection *Collection `json:"collection,omitempty"`
	Party      *Party      `json:"party,omitempty"`
	Joined
}
