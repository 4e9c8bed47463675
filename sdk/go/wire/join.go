package wire

// Join is the body of POST /v1/proxies/{proxy}/join.
type Join struct {
	Password  string   `json:"password,omitempty"`
	Zone      string   `json:"zone,omitempty" doc:"If left out, the player resumes in their last area."`
	Character string   `json:"character,omitempty" doc:"In a realm, the name of one of the player's, by default the last played. Elsewhere any name, for a separate save."`
	Party     bool     `json:"party,omitempty" doc:"Seats the caller's party together. For its leader."`
	Players   []string `json:"players,omitempty" doc:"Seats these players together. For services."`
	With      string   `json:"with,omitempty" doc:"A player to be seated beside."`
	Version   string   `json:"version,omitempty" doc:"Seats the caller only with this version of the build."`
	Address   string   `json:"address,omitempty" doc:"The IP address from which the players will dial the gateway. For services."`
}

// The statuses of a join.
const (
	StatusReady  = "ready"
	StatusQueued = "queued"
)

// Why a player waits.
const (
	ReasonStarting    = "starting"
	ReasonFull        = "full"
	ReasonNoCapacity  = "no_capacity"
	ReasonStopping    = "stopping"
	ReasonStartFailed = "start_failed"
)

// Joined is the answer to a join: a held seat, or a place in the queue.
type Joined struct {
	Status string `json:"status,omitempty" required:"true" enum:"ready,queued"`

	Ticket       string            `json:"ticket,omitempty"`
	Tickets      map[string]string `json:"tickets,omitempty" doc:"By player, when a service seats a group."`
	ExpiresIn    int               `json:"expires_in,omitempty" doc:"Seconds for which the seat is held."`
	CollectionID string            `json:"collection_id,omitempty"`
	InstanceID   string            `json:"instance_id,omitempty"`
	Channel      string            `json:"channel,omitempty"`
	Connection   *Connection       `json:"connection,omitempty"`

	Position int    `json:"position,omitempty" doc:"1 is next."`
	Reason   string `json:"reason,omitempty" enum:"starting,full,no_capacity,stopping,start_failed"`
	Detail   string `json:"detail,omitempty" doc:"More about the reason, for people."`
}

// Party is players who go places together. It belongs to no proxy.
type Party struct {
	ID      string            `json:"id"`
	Code    string            `json:"code" doc:"Whoever has it may join. It changes when somebody is kicked."`
	Leader  string            `json:"leader"`
	Members []string          `json:"members" nullable:"false" doc:"The leader first, and then those who would lead next."`
	Names   map[string]string `json:"names,omitempty" doc:"Of the members who have one, by id."`
	ProxyID string            `json:"proxy_id,omitempty" doc:"The world in which the leader plays, or has just been seated."`
}
