// Package protocol declares what the demo game and its players say to each other.
// docs/demo.md describes it.
package protocol

// The types of a Request.
const (
	Join   = "join"
	Walk   = "walk"
	Place  = "place"
	Remove = "remove"
	Count  = "count"
	Say    = "say"
	Offer  = "offer"
	Accept = "accept"
	Travel = "travel" // also the type of its answer
	Bye    = "bye"    // also the type of its answer
)

// The types of an Event.
const (
	Welcome = "welcome"
	Walked  = "walked"
	Placed  = "placed"
	Removed = "removed"
	Counted = "counted"
	Players = "players"
	Things  = "things"
	Said    = "said"
	Offered = "offered"
	Traded  = "traded"
	Done    = "done"
	Waiting = "waiting"
	Notice  = "notice"
	Closing = "closing"
	Evicted = "evicted"
	Error   = "error"
)

// The codes of an error.
const (
	BadTicket   = "bad_ticket"
	Invalid     = "invalid"
	Blocked     = "blocked"
	Occupied    = "occupied"
	TooMany     = "too_many"
	Busy        = "busy"
	Unavailable = "unavailable"
)

// The limits.
const (
	MaxRequest = 1 << 10 // bytes
	MaxName    = 32      // characters of a player's name or a thing's kind
	MaxSaid    = 200     // characters
	MaxThings  = 1000    // in a zone
)

// The ground of a tile. Grass and sand can be walked and built on.
const (
	Grass = '.'
	Sand  = ','
	Water = '~'
	Rock  = '#'
)

// Tile is a place on the map, counted from its top left.
type Tile struct {
	X int `json:"x"`
	Y int `json:"y"`
}

// Map is the terrain: one string for each row, one character for each tile.
type Map struct {
	Name   string   `json:"name"`
	Width  int      `json:"width"`
	Height int      `json:"height"`
	Rows   []string `json:"rows"`
	Spawn  Tile     `json:"spawn"`
}

// Open reports whether t can be walked and built on.
func (m Map) Open(t Tile) bool {
	if t.Y < 0 || t.Y >= len(m.Rows) || t.X < 0 || t.X >= len(m.Rows[t.Y]) {
		return false
	}
	ground := m.Rows[t.Y][t.X]
	return ground == Grass || ground == Sand
}

// Gate is a tile that takes whoever steps on it to another zone.
type Gate struct {
	Tile
	Zone string `json:"zone"`
	Kind string `json:"kind"`
	Map  string `json:"map"`
}

// The kinds of a zone.
const (
	Area    = "area"
	Dungeon = "dungeon"
)

// Gates are the ways out of a zone.
type Gates []Gate

// At finds the gate on a tile.
func (g Gates) At(t Tile) (Gate, bool) { return g.find(func(gate Gate) bool { return gate.Tile == t }) }

// To finds the gate to a zone.
func (g Gates) To(zone string) (Gate, bool) {
	return g.find(func(gate Gate) bool { return gate.Zone == zone })
}

func (g Gates) find(match func(Gate) bool) (Gate, bool) {
	for _, gate := range g {
		if match(gate) {
			return gate, true
		}
	}
	return Gate{}, false
}

// Avatar is a player as everybody sees them.
type Avatar struct {
	Player string `json:"player"`
	Name   string `json:"name"`
	Tile
}

// Thing is something that a player placed. A tile holds at most one.
type Thing struct {
	Tile
	Kind string `json:"kind"`
	By   string `json:"by"`
}

// Bag is how many a character has of each kind of item.
type Bag map[string]int

// Trade is what one player gives another, and takes for it.
type Trade struct {
	Give Bag `json:"give,omitempty"`
	Take Bag `json:"take,omitempty"`
}

// Request is a message from a player. Its answer repeats ID.
type Request struct {
	Type   string `json:"type"`
	ID     int64  `json:"id,omitempty"`
	Ticket string `json:"ticket,omitempty"`
	Name   string `json:"name,omitempty"`
	DX     int    `json:"dx,omitempty"`
	DY     int    `json:"dy,omitempty"`
	// X and Y default to where the player stands.
	X    *int   `json:"x,omitempty"`
	Y    *int   `json:"y,omitempty"`
	Kind string `json:"kind,omitempty"`
	Zone string `json:"zone,omitempty"`
	// Proxy is the id or code of another world of the realm.
	Proxy    string `json:"proxy,omitempty"`
	Password string `json:"password,omitempty"`
	Text     string `json:"text,omitempty"`
	// Player is the other side of a Trade, whose terms are as the one who offers it sees them.
	Player string `json:"player,omitempty"`
	Trade
}

// Event is a message from the game. Type says which fields it has.
type Event struct {
	Type string `json:"type"`
	ID   int64  `json:"id,omitempty"`

	You     Avatar `json:"you,omitzero"`
	Counter *int64 `json:"counter,omitempty"`
	World   string `json:"world,omitempty"`
	Zone    string `json:"zone,omitempty"`
	Channel string `json:"channel,omitempty"`
	Kind    string `json:"kind,omitempty"`
	Map     Map    `json:"map,omitzero"`
	Gates   Gates  `json:"gates,omitzero"`

	// These are for a realm.
	Proxy    string `json:"proxy,omitempty"`
	CameFrom string `json:"came_from,omitempty"`
	Bag      Bag    `json:"bag,omitzero"`
	Player   string `json:"player,omitempty"`
	Name     string `json:"name,omitempty"`
	Trade

	URL    string `json:"url,omitempty"`
	Ticket string `json:"ticket,omitempty"`
	Text   string `json:"text,omitempty"`

	Players []Avatar `json:"players,omitzero"`
	Left    []string `json:"left,omitzero"`
	Things  []Thing  `json:"things,omitzero"`
	Removed []Tile   `json:"removed,omitzero"`

	Reason string `json:"reason,omitempty"`
	Code   string `json:"code,omitempty"`
	Detail string `json:"detail,omitempty"`
}
