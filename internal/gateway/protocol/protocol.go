// Package protocol is what a gateway and the manager say to each other, as JSON on the WebSocket at Path.
// A new link begins with every world, and each report lists every connection, so nothing is lost with a link.
package protocol

import (
	"net/netip"
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// Path is dialled with a `gateway` token, whose subject is the gateway's name.
	Path = "/v1/gateways/link"
	// Period is the longest that either side is silent.
	Period = 2 * time.Second
	// MaxMessage bounds a message in either direction.
	MaxMessage = 16 << 20
	// MaxRequests is how many of a gateway's requests may be unanswered.
	MaxRequests = 4096
)

// Up is a message from a gateway. The first has Hello and Report.
type Up struct {
	Hello   *Hello   `json:"hello,omitempty"`
	Report  *Report  `json:"report,omitempty"`
	Request *Request `json:"request,omitempty"`
}

// Down is a message from the manager. An empty one says only that the link works.
type Down struct {
	// Site comes first.
	Site *Site `json:"site,omitempty"`
	// Worlds are new or have changed, and Removed are the ids of those that have no address any more.
	Worlds  []World  `json:"worlds,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Complete says that every world has now been sent on this link.
	Complete bool    `json:"complete,omitempty"`
	Answer   *Answer `json:"answer,omitempty"`
	// Recorded is the Batch of a report that is stored.
	Recorded int64 `json:"recorded,omitempty"`
	// Cut are the numbers of connections that must be closed.
	Cut []int64 `json:"cut,omitempty"`
}

// Hello is what a gateway is.
type Hello struct {
	// ID is new at each start, and the numbers of its connections begin again with it.
	ID      string `json:"id"`
	Version string `json:"version"`
}

// Report is how a gateway stands.
type Report struct {
	// State is ready, draining or, in its last report, stopped.
	State wire.State `json:"state"`
	// Listening counts its open ports, and Fault says why others are not open.
	Listening int    `json:"listening"`
	Fault     string `json:"fault,omitempty"`
	// Open is the connections that are open or wait for an answer. Any other up to Last has ended.
	Open []int64 `json:"open"`
	Last int64   `json:"last"`
	// Usage is sent again, with the same Batch, until it is recorded.
	Usage
}

// Usage is what has happened since the Batch before.
type Usage struct {
	Batch int64 `json:"batch"`
	// Traffic is by the worlds' ids.
	Traffic map[string]Traffic `json:"traffic,omitempty"`
	// Dropped counts the clients that were turned away before the manager was asked, by one of DropReasons.
	Dropped map[string]int64 `json:"dropped,omitempty"`
}

// Why a client is dropped.
const (
	RateLimited = "rate_limited"
	Overloaded  = "overloaded"
	NotAJoin    = "not_a_join"
)

// DropReasons lists them.
var DropReasons = []string{RateLimited, Overloaded, NotAJoin}

// Traffic counts a world's new connections, and the bytes from and to its players.
type Traffic struct {
	Connections int64 `json:"connections,omitempty"`
	In          int64 `json:"in,omitempty"`
	Out         int64 `json:"out,omitempty"`
}

// Site is the ports that worlds share.
type Site struct {
	MinecraftPort int `json:"minecraft_port"`
	WebSocketPort int `json:"websocket_port"`
	// TLS says that browsers are sent to wss://.
	TLS bool `json:"tls"`
}

// World is one that has an address, with the facts that answer a status query.
type World struct {
	ID      string            `json:"id"`
	Code    string            `json:"code"`
	Gateway providers.Gateway `json:"gateway"`
	// Ports are its own. It shares the one that players dial if that is not among them.
	Ports []Port `json:"ports,omitempty"`
	// Restricted says that only the manager knows whom to answer.
	Restricted bool `json:"restricted,omitempty"`

	Name       string     `json:"name"`
	Map        string     `json:"map,omitempty"`
	Build      string     `json:"build"`
	Version    string     `json:"version,omitempty"`
	State      wire.State `json:"state"`
	Players    int        `json:"players,omitempty"`
	MaxPlayers int        `json:"max_players"`
	Password   bool       `json:"password,omitempty"`
}

// Port is the one that players dial, or 0 if it is shared.
func (w *World) Port() int {
	for _, p := range w.Ports {
		if p.Name == w.Gateway.Port {
			return p.Number
		}
	}
	return 0
}

// Port is where one of a build's ports is open to players, for tcp or for udp.
type Port struct {
	Name    string `json:"name"`
	Network string `json:"network"`
	Number  int    `json:"number"`
}

// What a Request asks.
const (
	// Join finds the client a seat, and wakes the world.
	Join = "join"
	// Attach finds the game of a running world for a client who needs no seat.
	Attach = "attach"
	// Look asks only whether the client may be told of the world.
	Look = "look"
)

// Request asks where a client's connection leads. It is sent again on a new link, and given up by a report.
type Request struct {
	Number  int64      `json:"number"`
	Kind    string     `json:"kind"`
	World   string     `json:"world"`
	Port    string     `json:"port"`
	Network string     `json:"network"`
	Client  netip.Addr `json:"client"`
	// Seat tells apart the clients at one address that have joined this world at once.
	Seat int `json:"seat,omitempty"`
	// Instance is one that the client has named.
	Instance string `json:"instance,omitempty"`
}

// Answer has the game's host:port, or a refusal, or neither if a Look is allowed.
// With Waiting it is not the last, and says why.
type Answer struct {
	Number  int64     `json:"number"`
	Target  string    `json:"target,omitempty"`
	Waiting string    `json:"waiting,omitempty"`
	Code    wire.Code `json:"code,omitempty"`
	Detail  string    `json:"detail,omitempty"`
}
