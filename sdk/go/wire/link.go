package wire

import "encoding/json"

// The four values that a game is given, as environment variables, annotations or payload keys.
const (
	KeyURL      = "WORLDTREE_URL"
	KeyToken    = "JWT_TOKEN"
	KeyInstance = "SESSION_ID"
	KeyMap      = "MAP"
)

// KeyLocalURL is the variable in which a game under the wrapper finds its local API.
const KeyLocalURL = "WORLDTREE_LOCAL_URL"

// Assignment tells a game server which instance it is, and how to reach the manager.
type Assignment struct {
	URL        string `json:"WORLDTREE_URL"`
	Token      string `json:"JWT_TOKEN"`
	InstanceID string `json:"SESSION_ID"`
	Map        string `json:"MAP"`
}

// Values returns the assignment by key.
func (a Assignment) Values() map[string]string {
	return map[string]string{KeyURL: a.URL, KeyToken: a.Token, KeyInstance: a.InstanceID, KeyMap: a.Map}
}

// Close codes of the link and of /v1/events.
const (
	CloseUnauthenticated = 4401
	CloseReplaced        = 4409 // a newer link took over
	CloseOver            = 4410 // the instance is over: exit
)

// The scopes of a save.
const (
	ScopeWorld  = "world"
	ScopeZone   = "zone"
	ScopePlayer = "player"
)

// MaxSave is the most that a save on the link may hold, and MaxFrame the most that a message may.
const (
	MaxSave  = 8 << 20
	MaxFrame = MaxSave + 256<<10
)

// Presence names one visit in a roster.
type Presence struct {
	Player string `json:"player"`
	Visit  int64  `json:"visit"`
}

// Header is what every link message has. ID is any JSON value; a reply repeats its request's.
type Header struct {
	Type string          `json:"type"`
	ID   json.RawMessage `json:"id,omitempty"`
}

// Auth comes first from a client that cannot set headers.
type Auth struct {
	Header
	Token string `json:"token"`
}

// Roster is `hello` and `heartbeat`.
type Roster struct {
	Header
	Players  []Presence `json:"players"`
	Joinable *bool      `json:"joinable,omitempty"`
	// Unticketed is left out by a game that admits all its players.
	Unticketed *Unticketed `json:"unticketed,omitempty"`
}

// MaxUnticketed is the highest count that an Unticketed may have, and MaxUnticketedNames the most names.
const (
	MaxUnticketed      = 10_000
	MaxUnticketedNames = 1000
)

// Unticketed is the players who came with no ticket, as their game reports them. The names are not player ids.
type Unticketed struct {
	Count int      `json:"count"`
	Names []string `json:"names,omitempty"`
}

// Kick asks the game to disconnect the player without a ticket who has this name.
type Kick struct {
	Header
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Start answers `hello`.
type Start struct {
	Header
	InstanceID       string     `json:"instance_id"`
	CollectionID     string     `json:"collection_id"`
	Channel          string     `json:"channel"`
	Zone             string     `json:"zone"`
	Kind             string     `json:"kind"`
	Map              string     `json:"map"`
	MaxPlayers       int        `json:"max_players"`
	HeartbeatSeconds int        `json:"heartbeat_seconds"`
	Proxy            StartProxy `json:"proxy"`
	// ReadyWithin is how many seconds of start_timeout a wrapped game that is starting has left.
	ReadyWithin float64 `json:"ready_within,omitempty"`
	// Zones lists the profile's zones: where `travel` can go.
	Zones []StartZone `json:"zones"`
}

// StartProxy is the proxy as its games see it.
type StartProxy struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Mode string          `json:"mode"`
	Data json.RawMessage `json:"data"`
	// Realm is empty if its profile has none.
	Realm string `json:"realm,omitempty"`
	// Settings has each of the profile's that has a value.
	Settings Settings `json:"settings,omitempty"`
}

// SettingsChanged is `settings`: all of the proxy's, after one has changed.
type SettingsChanged struct {
	Header
	Settings Settings `json:"settings"`
}

// Command is a line that somebody has typed at the console. From is their id.
type Command struct {
	Header
	Line string `json:"line"`
	From string `json:"from"`
}

// Question is `output` or `snapshot`, which the manager asks of a wrapper. After is that of an Output.
type Question struct {
	Header
	After int64 `json:"after,omitempty"`
}

// Answer is `answer`, with the ID of a Question.
type Answer struct {
	Header
	Output
	Failure string `json:"failure,omitempty"`
}

// StartZone is a zone as games see it.
type StartZone struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Map  string `json:"map"`
}

// Readiness is `ready`: the map is loaded.
type Readiness struct {
	Header
	Ports      map[string]int `json:"ports,omitempty"`
	ProviderID string         `json:"provider_id,omitempty"`
}

// Admit asks to let a ticket's holder in.
type Admit struct {
	Header
	Ticket string `json:"ticket"`
}

// Admitted answers `admit`.
type Admitted struct {
	Header
	Player    string          `json:"player"`
	Character string          `json:"character"`
	Visit     int64           `json:"visit"`
	Data      json.RawMessage `json:"data"`
	Position  json.RawMessage `json:"position"`
	// In a realm, CharacterID outlasts a rename, and CameFrom is the last other world that the character was in.
	CharacterID string `json:"character_id,omitempty"`
	CameFrom    string `json:"came_from,omitempty"`
}

// Leave ends a visit. It is answered by `left` if it has an ID.
type Leave struct {
	Header
	Player    string          `json:"player"`
	Visit     int64           `json:"visit"`
	Data      json.RawMessage `json:"data,omitempty"`
	Position  json.RawMessage `json:"position,omitempty"`
	Summary   json.RawMessage `json:"summary,omitempty"`
	Reconnect bool            `json:"reconnect,omitempty"`
}

// Load asks for a save.
type Load struct {
	Header
	Scope string `json:"scope"`
	Key   string `json:"key"`
}

// Loaded answers `load`.
type Loaded struct {
	Header
	Revision int64           `json:"revision"`
	Data     json.RawMessage `json:"data"`
	// Size and SHA256 describe a binary save, whose Data is null.
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// Write is `save`. Revision names the one it replaces, for a world or zone; Visit fences a player's.
type Write struct {
	Header
	Scope    string          `json:"scope"`
	Key      string          `json:"key"`
	Revision int64           `json:"revision"`
	Visit    int64           `json:"visit,omitempty"`
	Data     json.RawMessage `json:"data"`
	Position json.RawMessage `json:"position,omitempty"`
	Summary  json.RawMessage `json:"summary,omitempty"`
}

// Saved answers `save`.
type Saved struct {
	Header
	Revision int64 `json:"revision"`
}

// Travel asks for seats in another zone, or with Proxy in another world of the realm. Wait is in seconds.
type Travel struct {
	Header
	Players  []string        `json:"players"`
	Zone     string          `json:"zone"`
	Position json.RawMessage `json:"position,omitempty"`
	Wait     *float64        `json:"wait,omitempty"`
	Proxy    string          `json:"proxy,omitempty"`
	Password string          `json:"password,omitempty"`
}

// Tickets answers `travel`.
type Tickets struct {
	Header
	Tickets    map[string]string `json:"tickets"`
	Connection Connection        `json:"connection"`
	Channel    string            `json:"channel"`
	ProxyID    string            `json:"proxy_id,omitempty"`
}

// Done says that everything is saved and the instance may be stopped.
type Done struct {
	Header
	Reason string `json:"reason,omitempty"`
	// Failed says that the last save was not made, and Crashed that the game ended by a fault. Reason says why.
	Failed  bool `json:"failed,omitempty"`
	Crashed bool `json:"crashed,omitempty"`
}

// Evict tells the game to disconnect a player and send `leave`.
type Evict struct {
	Header
	Player string `json:"player"`
	Visit  int64  `json:"visit"`
	Reason string `json:"reason"`
}

// Drain tells the game to save and send `done` within Seconds.
type Drain struct {
	Header
	Reason  string `json:"reason"`
	Seconds int    `json:"seconds"`
}

// Changed says that another shard wrote a save.
type Changed struct {
	Header
	Scope    string `json:"scope"`
	Key      string `json:"key"`
	Revision int64  `json:"revision"`
}

// Assign asks a container to start a further instance, with a link of its own. It may be repeated.
// Ports are those that the instance should listen on.
type Assign struct {
	Header
	Assignment
	Ports map[string]int `json:"ports"`
}

// Failure is `error`: a refused request.
type Failure struct {
	Header
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Field is the key at fault, such as saves[1] of a commit.
	Field string `json:"field,omitempty"`
}

func (f *Failure) Error() string { return f.Detail + " (" + string(f.Code) + ")" }

// PortPassthrough is in PORT_GAME and the like, in place of a number, when Agones picks the number that the game
// listens on. The game then finds it in its GameServer's status.
const PortPassthrough = "passthrough"
