package wire

import "time"

// Site is what a page must know before anybody signs in.
type Site struct {
	Guests  bool   `json:"guests" doc:"Whether POST /v1/guest signs players in."`
	Version string `json:"version" doc:"The manager's."`
}

// Me is the holder of a token.
type Me struct {
	Player    string `json:"player" doc:"The token's sub."`
	Name      string `json:"name,omitempty" doc:"What others see. Two players may have the same."`
	NameFixed bool   `json:"name_fixed,omitempty" doc:"The token gives the name, so the player cannot choose it."`
	Role      string `json:"role" enum:"player,service,admin"`
	ExpiresIn int    `json:"expires_in" doc:"Seconds until the token expires."`
}

// Overview is the whole installation at a glance.
type Overview struct {
	Now       Figures        `json:"now" doc:"The counts are current. The joins are those of the last minute."`
	Instances InstanceCounts `json:"instances" doc:"The live ones, by state."`
	Providers []ProviderLoad `json:"providers" nullable:"false"`
	Step      int            `json:"step" doc:"Seconds from one point of the series to the next."`
	Series    []Figures      `json:"series" nullable:"false" doc:"The last hour, oldest first. Gaps are zeros."`
}

// Figures is the installation at one time, summed over its replicas.
type Figures struct {
	At             time.Time `json:"at"`
	Players        int       `json:"players"`
	ProxiesRunning int       `json:"proxies_running" doc:"The worlds that are awake."`
	Instances      int       `json:"instances" doc:"Starting, ready or draining."`
	Queued         int       `json:"queued" doc:"Players who wait for a seat."`

	JoinsPerSecond float64    `json:"joins_per_second"`
	Joins          JoinCounts `json:"joins" doc:"Calls to join, by outcome."`
	JoinP50        *float64   `json:"join_p50_ms" doc:"A join's median time, less waits for a seat. Null if none came."`
	JoinP99        *float64   `json:"join_p99_ms" doc:"Its 99th percentile."`
	SeatP50        *float64   `json:"seat_p50_ms" doc:"The median time to a seat, with waits. Null if none got one."`
	SeatP99        *float64   `json:"seat_p99_ms" doc:"Its 99th percentile."`
}

// JoinCounts counts calls to join by their outcome.
type JoinCounts struct {
	Ready   int `json:"ready"`
	Queued  int `json:"queued"`
	Refused int `json:"refused" doc:"For a reason of the caller's, such as a wrong password."`
	Failed  int `json:"failed" doc:"For a reason of the manager's, such as an unreachable store."`
}

// InstanceCounts counts live instances by their state.
type InstanceCounts struct {
	Starting int `json:"starting"`
	Ready    int `json:"ready"`
	Draining int `json:"draining"`
}

// ProviderLoad is how full a provider is.
type ProviderLoad struct {
	Name       string `json:"name"`
	Kind       string `json:"kind" doc:"As in worldtree.yaml."`
	Region     string `json:"region"`
	Containers int    `json:"containers" doc:"Those that it runs for worlds."`
	Waiting    int    `json:"waiting" doc:"Containers that it could run, and for which no provider has had room."`
	Capacity   *int   `json:"capacity,omitempty" doc:"The most containers that it could run, if it knows."`
	Spare      *int   `json:"spare,omitempty" doc:"Containers that are ready ahead of need, if it keeps any."`
	Error      string `json:"error,omitempty" doc:"Why it could not say."`
}

// Whereabouts is where a player is, or why they are waiting.
type Whereabouts struct {
	Player  string     `json:"player"`
	Name    string     `json:"name,omitempty"`
	Playing []Stay     `json:"playing" nullable:"false" doc:"Their open visits."`
	Seats   []Standing `json:"seats" nullable:"false" doc:"Seats held for them, and not yet entered."`
	Waiting []Standing `json:"waiting" nullable:"false" doc:"Their places in queues."`
	Party   *Party     `json:"party,omitempty"`
	Recent  []Stay     `json:"recent" nullable:"false" doc:"Their last 20 closed visits, newest first."`
	Partial bool       `json:"partial" doc:"Seats and waiting may lack entries: Redis is down, or too many worlds run."`
}

// Located is where one of several players is.
type Located struct {
	Person
	Playing []Stay `json:"playing" nullable:"false" doc:"Their open visits."`
}

// Naming is the body of PATCH /v1/me.
type Naming struct {
	Name string `json:"name" doc:"1 to 32 characters."`
}

// Stay is one visit of a player, as an operator sees it.
type Stay struct {
	ProxyID      string     `json:"proxy_id"`
	ProxyName    string     `json:"proxy_name"`
	CollectionID string     `json:"collection_id"`
	InstanceID   string     `json:"instance_id"`
	Channel      string     `json:"channel" doc:"zone:shard"`
	Character    string     `json:"character"`
	Visit        int64      `json:"visit"`
	Since        time.Time  `json:"since"`
	Until        *time.Time `json:"until" doc:"Null while it is open."`
}

// Standing is a player's held seat or place in one world. It never has their ticket.
type Standing struct {
	ProxyID   string `json:"proxy_id"`
	ProxyName string `json:"proxy_name"`

	InstanceID string `json:"instance_id,omitempty" doc:"Of a seat."`
	Channel    string `json:"channel,omitempty" doc:"Of a seat."`
	ExpiresIn  int    `json:"expires_in,omitempty" doc:"Seconds for which a seat is held."`

	Zone     string `json:"zone,omitempty" doc:"Of a place."`
	Position int    `json:"position,omitempty" doc:"Of a place. 1 is next."`
	Reason   string `json:"reason,omitempty" enum:"starting,full,no_capacity,stopping,start_failed"`
	Detail   string `json:"detail,omitempty" doc:"More about the reason, for people."`
}

// Queues is who waits for a world.
type Queues struct {
	Items []Queue `json:"items" nullable:"false" doc:"One for each zone that anybody waits for, by name."`
}

// Queue is the players who wait for one zone.
type Queue struct {
	Zone    string `json:"zone" doc:"Empty for those who wait for room under the proxy's max_players."`
	Players int    `json:"players"`
	Reason  string `json:"reason" enum:"starting,full,no_capacity,stopping,start_failed" doc:"Why the first waits."`
	Detail  string `json:"detail,omitempty" doc:"More about the reason, for people."`
}

// Proof is the answer to GET /v1/proof.
type Proof struct {
	Proofs []string `json:"proofs" doc:"One for each secret that the manager accepts."`
}
