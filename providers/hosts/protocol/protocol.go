// Package protocol is what a host and the manager say to each other, as JSON on the WebSocket at Path.
// Each side sends its whole state, on every change and at least every Period, so nothing is lost with a connection.
package protocol

import (
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// Path is dialled with a `host` token, whose subject is the host's name.
	Path = "/v1/hosts/link"
	// Period is the longest that either side is silent.
	Period = 2 * time.Second
	// MaxMessage bounds a message in either direction.
	MaxMessage = 8 << 20
	// Revision rises when builds gain a key that an agent must not ignore. 1 has wrap and dir, and 2 secrets
	// and settings.
	// 3 has the local API.
	Revision = 3

	// CloseRevoked tells a host to stop its games and exit.
	CloseRevoked = 4403
	// Revoked is the detail of the 403 that says the same to a dial. Agents compare it, so it never changes.
	Revoked = "this host is revoked; an admin can activate it"
	// CloseReplaced says that another agent has connected under the same name.
	CloseReplaced = wire.CloseReplaced
)

// Up is a message from a host. The first has Hello and Report.
type Up struct {
	Hello  *Hello     `json:"hello,omitempty"`
	Report *Report    `json:"report,omitempty"`
	Log    *LogAnswer `json:"log,omitempty"`
}

// Down is a message from the manager.
type Down struct {
	Orders *Orders     `json:"orders,omitempty"`
	Log    *LogRequest `json:"log,omitempty"`
}

// Hello is what a host is. With no Provider it joins the first of the kind `hosts`, and with no Region that provider's.
type Hello struct {
	Provider string `json:"provider,omitempty"`
	Region   string `json:"region,omitempty"`
	// Address is where players reach it. If it is empty, the manager takes the address that it dialled from.
	Address string `json:"address,omitempty"`
	// PingPort is 0 if it answers no pings.
	PingPort int    `json:"ping_port,omitempty"`
	Version  string `json:"version"`
	Platform string `json:"platform"`
}

// Report is all that a host has and does.
type Report struct {
	// Revision is the agent's. The first release sent none.
	Revision   int              `json:"revision,omitempty"`
	Load       wire.HostLoad    `json:"load"`
	Builds     []wire.HostBuild `json:"builds"`
	Containers []Container      `json:"containers"`
	Faults     []string         `json:"faults"`
}

// Understands reports whether the host would run a build as it is meant. It ignores keys that it does not know.
func (r Report) Understands(b providers.Build) bool {
	if r.Revision < 3 && b.Wrap != nil && b.Wrap.API || r.Revision < 2 && len(b.SecretNames())+len(b.SettingKeys()) > 0 {
		return false
	}
	return r.Revision >= 1 || (b.Wrap == nil && b.Dir == "")
}

// Container is an ordered container that has started, has ended, or could not start.
// It is reported for as long as it is ordered, and after that until it has gone.
type Container struct {
	ID    string         `json:"id"`
	Ports map[string]int `json:"ports,omitempty"`
	// Exit says how it ended, or why it did not start.
	Exit string `json:"exit,omitempty"`
	// Full says that nothing was started, for a reason of the host's own, such as no free ports or a full disk.
	Full bool `json:"full,omitempty"`
	// Lost says that it may have run, and that its end is the host's doing.
	Lost bool `json:"lost,omitempty"`
}

// Orders is all that a host should have and run. It stops the containers that are not named.
type Orders struct {
	Installation string  `json:"installation"`
	Builds       []Build `json:"builds"`
	Containers   []Order `json:"containers"`
}

// Build is one to pull and keep ready. Spec is packed, and its Warm is the blueprint's.
type Build struct {
	Spec     providers.Build `json:"spec"`
	Revision int             `json:"revision"`
}

// Order is a container to run. Start is given until the host has reported it. A host starts an id at most once.
type Order struct {
	ID    string `json:"id"`
	Start *Start `json:"start,omitempty"`
}

// Start is how to start a container.
type Start struct {
	Build      Build           `json:"build"`
	Assignment wire.Assignment `json:"assignment"`
	Tags       providers.Tags  `json:"tags,omitzero"`
}

// LogRequest asks for the end of a container's output, or with no Container of the agent's own.
type LogRequest struct {
	ID        string `json:"id"`
	Container string `json:"container,omitempty"`
	Limit     int    `json:"limit"`
	// After asks for what follows that offset, in place of the end.
	After *int64 `json:"after,omitempty"`
}

// LogAnswer repeats its request's ID.
type LogAnswer struct {
	ID      string `json:"id"`
	Text    string `json:"text"`
	Missing bool   `json:"missing,omitempty"`
	// Next and Skipped answer an After. An agent of an earlier release sends no Next.
	Next    *int64 `json:"next,omitempty"`
	Skipped bool   `json:"skipped,omitempty"`
}
