package wire

import (
	"net/url"
	"strings"
	"time"
)

// Collection is one run of a proxy.
type Collection struct {
	ID            string     `json:"id"`
	ProxyID       string     `json:"proxy_id"`
	Name          string     `json:"name,omitempty" doc:"Only a kept snapshot has one."`
	State         State      `json:"state" enum:"starting,running,stopping,archived"`
	StartedAt     time.Time  `json:"started_at"`
	ArchivedAt    *time.Time `json:"archived_at"`
	Reason        string     `json:"reason" doc:"Why it was stopped."`
	StoppedBy     string     `json:"stopped_by,omitempty" doc:"The role of who archived it. The reason is then theirs."`
	Players       int        `json:"players"`
	PeakPlayers   int        `json:"peak_players"`
	Restorable    bool       `json:"restorable" doc:"Whether the world can be put back to this collection's end."`
	Saved         bool       `json:"saved" doc:"False once an instance has ended without its last save."`
	UnsavedReason string     `json:"unsaved_reason,omitempty" doc:"Why saved is false."`
	Instances     []Instance `json:"instances,omitzero" doc:"Given when one collection is read."`
}

// Instance is one game server, serving one shard of one zone.
type Instance struct {
	ID            string      `json:"id"`
	ProxyID       string      `json:"proxy_id"`
	CollectionID  string      `json:"collection_id"`
	ContainerID   string      `json:"container_id"`
	State         State       `json:"state" enum:"starting,ready,draining,stopped,failed"`
	Channel       string      `json:"channel" doc:"zone:shard"`
	Zone          string      `json:"zone"`
	Kind          string      `json:"kind" enum:"area,dungeon"`
	Map           string      `json:"map"`
	Players       int         `json:"players"`
	MaxPlayers    int         `json:"max_players"`
	Connection    *Connection `json:"connection,omitempty" doc:"Given once the instance has been ready."`
	ProviderID    string      `json:"provider_id"`
	Reason        string      `json:"reason" doc:"Why it was stopped, or how it failed."`
	Retiring      bool        `json:"retiring,omitempty" doc:"It makes way for a newer build or another host."`
	Saved         bool        `json:"saved" doc:"False if its last save was refused, late or reported failed."`
	UnsavedReason string      `json:"unsaved_reason,omitempty" doc:"Why saved is false."`
	CreatedAt     time.Time   `json:"created_at"`
	ReadyAt       *time.Time  `json:"ready_at"`
	EndedAt       *time.Time  `json:"ended_at"`
	Container     *Container  `json:"container,omitempty"`
}

// Container is what a provider runs.
type Container struct {
	ID            string     `json:"id"`
	ProxyID       string     `json:"proxy_id"`
	CollectionID  string     `json:"collection_id"`
	State         State      `json:"state" enum:"requested,running,stopping,gone"`
	Build         string     `json:"build"`
	BuildRevision int        `json:"build_revision"`
	Provider      string     `json:"provider"`
	Host          string     `json:"host,omitempty" doc:"The name of the host that has it now, if its provider has hosts."`
	ProviderID    string     `json:"provider_id"`
	Reason        string     `json:"reason" doc:"Why it has not started, or how it ended."`
	CreatedAt     time.Time  `json:"created_at"`
	EndedAt       *time.Time `json:"ended_at"`
}

// Connection is where players reach an instance.
type Connection struct {
	Host  string         `json:"host"`
	Ports map[string]int `json:"ports"`
	URL   string         `json:"url"`

	LaunchURL  string `json:"launch_url,omitempty" doc:"Opens the game. Only a seat's fills in {ticket} and {proxy}."`
	Client     string `json:"client,omitempty" enum:"demo" doc:"The web pages' client for this game, if any."`
	Unticketed bool   `json:"unticketed,omitempty" doc:"The game's own client connects here, and needs no ticket."`
}

// ClientDemo is the Client of a game that speaks the demo's protocol.
const ClientDemo = "demo"

// Stop is the body of an archive or a drain.
type Stop struct {
	Reason string    `json:"reason,omitempty"`
	Drain  *Duration `json:"drain,omitempty" doc:"How long the games get to save, in place of the profile's drain."`
}

// FillURL replaces a placeholder of a launch URL with a value, which it escapes for any part of a URL.
func FillURL(template, placeholder, value string) string {
	return strings.ReplaceAll(template, placeholder, strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
}
