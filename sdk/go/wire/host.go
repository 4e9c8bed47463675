package wire

import "time"

// BlueprintRule says that some hosts run a build. For each host and build, the first rule that matches holds.
type BlueprintRule struct {
	Build  string   `json:"build"`
	Hosts  []string `json:"hosts,omitempty" doc:"Names, in which * matches anything. All hosts if left out."`
	Region string   `json:"region,omitempty" doc:"Only the hosts of this region."`
	Warm   int      `json:"warm,omitempty" doc:"Spares on each host. Needs sdk: agones."`
	Max    int      `json:"max,omitempty" doc:"The most containers on each host. By default, as its ports allow."`
}

// Blueprint is which builds each host runs.
type Blueprint struct {
	Revision int64           `json:"revision" doc:"A change names the revision that it replaces."`
	Rules    []BlueprintRule `json:"rules" nullable:"false"`
}

// Host is a machine that runs `worldtree host`.
type Host struct {
	Name       string      `json:"name"`
	Provider   string      `json:"provider"`
	Region     string      `json:"region"`
	Address    string      `json:"address" doc:"Where players reach it."`
	State      string      `json:"state" enum:"active,overloaded,cordoned,draining,silent,revoked"`
	Version    string      `json:"version"`
	Platform   string      `json:"platform"`
	SeenAt     time.Time   `json:"seen_at"`
	Load       HostLoad    `json:"load"`
	Players    int         `json:"players"`
	Containers int         `json:"containers"`
	Builds     []HostBuild `json:"builds" nullable:"false"`
	Faults     []string    `json:"faults" nullable:"false" doc:"What it finds wrong with itself, with remedies."`
}

// HostLoad is how busy a host is. The shares are from 0 to 1.
type HostLoad struct {
	Cores       int     `json:"cores"`
	CPU         float64 `json:"cpu"`
	Memory      float64 `json:"memory"`
	MemoryBytes int64   `json:"memory_bytes"`
	FreePorts   int     `json:"free_ports"`
	Overloaded  bool    `json:"overloaded"`
}

// HostBuild is how far a host is with a build.
type HostBuild struct {
	Name      string  `json:"name"`
	Revision  int     `json:"revision"`
	State     string  `json:"state" enum:"pulling,ready,failed"`
	Progress  float64 `json:"progress" doc:"From 0 to 1, while it is pulled."`
	Spares    int     `json:"spares"`
	Failure   string  `json:"failure,omitempty"`
	Temporary bool    `json:"temporary,omitempty" doc:"It may pass, so starts wait and the revision is not blamed."`
}

// RegisteredServer is a game server that somebody else started, and that waits to be allocated.
type RegisteredServer struct {
	Address     string            `json:"address"`
	Provider    string            `json:"provider"`
	Region      string            `json:"region"`
	Priority    int               `json:"priority"`
	Attributes  map[string]string `json:"attributes"`
	Ports       map[string]int    `json:"ports"`
	HasCallback bool              `json:"has_callback"`
	ExpiresIn   int               `json:"expires_in" doc:"Seconds until it is dropped, unless it keeps alive."`
}

// Region is a place where worlds can run, and which has room.
type Region struct {
	Name    string `json:"name"`
	PingURL string `json:"ping_url,omitempty" doc:"Answers a GET at once, and as a WebSocket echoes short messages."`
}

// QuickPlay is the body of POST /v1/quickplay.
type QuickPlay struct {
	Profile   string             `json:"profile"`
	Mode      string             `json:"mode,omitempty"`
	Pings     map[string]float64 `json:"pings,omitempty" doc:"The caller's round trip to each region, in milliseconds."`
	Party     bool               `json:"party,omitempty" doc:"Seats the caller's party together. For its leader."`
	Character string             `json:"character,omitempty" doc:"As in a join."`
}

// QuickPlayed answers a quick play as a join is answered, and names the world.
type QuickPlayed struct {
	Joined
	ProxyID string `json:"proxy_id"`
	Region  string `json:"region"`
}

// BlueprintPreview is what saving some rules would change.
type BlueprintPreview struct {
	Changes   []BlueprintChange `json:"changes" nullable:"false"`
	Unmatched []int             `json:"unmatched" nullable:"false" doc:"The indexes of the rules that match no host."`
}

// BlueprintChange is a build that a host would begin or cease to run.
type BlueprintChange struct {
	Host    string `json:"host"`
	Build   string `json:"build"`
	Runs    bool   `json:"runs" doc:"Whether it would run the build."`
	Players int    `json:"players" doc:"Those who play that build there now."`
}
