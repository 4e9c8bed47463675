package wire

import (
	"encoding/json"
	"errors"
	"time"
)

// State is the state of a proxy, collection, instance or container.
type State string

// The states. docs/concepts.md says which belong to what.
const (
	Sleeping  State = "sleeping"
	Requested State = "requested"
	Starting  State = "starting"
	Running   State = "running"
	Ready     State = "ready"
	Draining  State = "draining"
	Stopping  State = "stopping"
	Stopped   State = "stopped"
	Failed    State = "failed"
	Archived  State = "archived"
	Ended     State = "ended"
	Gone      State = "gone"
)

// Proxy is a world as players see it.
type Proxy struct {
	ID                  string          `json:"id"`
	Code                string          `json:"code" doc:"Finds the proxy as its id does, in any letter case."`
	Name                string          `json:"name"`
	Description         string          `json:"description"`
	Profile             string          `json:"profile"`
	Mode                string          `json:"mode"`
	Realm               string          `json:"realm,omitempty"`
	Map                 string          `json:"map"`
	Region              string          `json:"region" doc:"Empty if the proxy runs anywhere."`
	Owner               string          `json:"owner"`
	OwnerName           string          `json:"owner_name,omitempty"`
	CoOwners            []string        `json:"co_owners,omitempty" doc:"Shown to the owners, services and admins."`
	Public              bool            `json:"public"`
	HasPassword         bool            `json:"has_password"`
	Closed              bool            `json:"closed"`
	AllowList           bool            `json:"allow_list" doc:"Only the owner and allowed players may join."`
	Unticketed          bool            `json:"unticketed" doc:"No tickets and no gateway, so no password, allow list or ban."`
	AlwaysOn            bool            `json:"always_on"`
	EndsWithCollection  bool            `json:"ends_with_collection"`
	EndsWithAnyInstance bool            `json:"ends_with_any_instance"`
	Data                json.RawMessage `json:"data,omitempty" doc:"Shown to the owner, services and admins."`
	Address             string          `json:"address,omitempty" doc:"Where a game's own client connects, and wakes it."`
	Settings            Settings        `json:"settings,omitempty" doc:"With defaults. All but owners and staff see the public ones."`
	Maintenance         string          `json:"maintenance,omitempty" doc:"The message, while joins are refused for it."`
	State               State           `json:"state" enum:"sleeping,starting,running,stopping,ended"`
	Players             int             `json:"players"`
	MaxPlayers          *int            `json:"max_players" doc:"Caps all zones together. Null for no cap."`
	HasRoom             bool            `json:"has_room" doc:"Open, and below its cap and its areas' capacity."`
	CollectionID        *string         `json:"collection_id" doc:"Null while the proxy sleeps."`
	CreatedAt           time.Time       `json:"created_at"`
}

// NewProxy is the body of POST /v1/proxies, and an entry under `proxies` in worlds.yaml.
type NewProxy struct {
	Name                string          `json:"name"`
	Profile             string          `json:"profile"`
	Code                string          `json:"code,omitempty" doc:"Services and admins only. Random by default."`
	Owner               string          `json:"owner,omitempty" doc:"Services and admins only."`
	Description         string          `json:"description,omitempty"`
	Public              *bool           `json:"public,omitempty" doc:"True if left out."`
	Password            string          `json:"password,omitempty"`
	AllowList           bool            `json:"allow_list,omitempty" doc:"Admits only the owner and the allowed."`
	Region              string          `json:"region,omitempty"`
	Mode                string          `json:"mode,omitempty"`
	Map                 string          `json:"map,omitempty"`
	Data                json.RawMessage `json:"data,omitempty" doc:"Any JSON, handed to the world's game servers."`
	Settings            Settings        `json:"settings,omitempty" doc:"Values for the profile's settings."`
	MaxPlayers          int             `json:"max_players,omitempty"`
	AlwaysOn            bool            `json:"always_on,omitempty" doc:"Services and admins only."`
	EndsWithCollection  bool            `json:"ends_with_collection,omitempty"`
	EndsWithAnyInstance bool            `json:"ends_with_any_instance,omitempty"`
}

// ProxyPatch is the body of PATCH /v1/proxies/{proxy}. What it leaves out stays as it is.
type ProxyPatch struct {
	Name        *string         `json:"name,omitempty"`
	Owner       *string         `json:"owner,omitempty" doc:"Services and admins only."`
	Description *string         `json:"description,omitempty"`
	Public      *bool           `json:"public,omitempty"`
	Password    *string         `json:"password,omitempty" nullable:"true" doc:"Empty or null removes it."`
	Region      *string         `json:"region,omitempty"`
	Mode        *string         `json:"mode,omitempty"`
	Map         *string         `json:"map,omitempty"`
	Data        json.RawMessage `json:"data,omitempty"`
	Settings    Settings        `json:"settings,omitempty" doc:"Those to change. Null gives one its default."`
	MaxPlayers  *int            `json:"max_players,omitempty" nullable:"true" doc:"0 or null removes the cap."`

	Closed    *bool `json:"closed,omitempty" doc:"True refuses joins. Those who are playing stay."`
	AllowList *bool `json:"allow_list,omitempty" doc:"Admits only the owner and the allowed. Nobody is kicked."`

	AlwaysOn            *bool `json:"always_on,omitempty" doc:"Services and admins only."`
	EndsWithCollection  *bool `json:"ends_with_collection,omitempty"`
	EndsWithAnyInstance *bool `json:"ends_with_any_instance,omitempty"`
}

// UnmarshalJSON reads a null password or max_players as its removal, and not as left out.
func (p *ProxyPatch) UnmarshalJSON(text []byte) error {
	type plain ProxyPatch
	var given map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(text, (*plain)(p)), json.Unmarshal(text, &given)); err != nil {
		return err
	}
	if string(given["password"]) == "null" {
		p.Password = new("")
	}
	if string(given["max_players"]) == "null" {
		p.MaxPlayers = new(0)
	}
	return nil
}

// Profile is a kind of world, as clients see it.
type Profile struct {
	Name          string   `json:"name"`
	Mode          string   `json:"mode"`
	Realm         string   `json:"realm,omitempty"`
	PlayerCreated bool     `json:"player_created"`
	Unticketed    bool     `json:"unticketed" doc:"Its worlds can have no password, allow list or ban."`
	Maps          []string `json:"maps" nullable:"false" doc:"What a proxy's map may be. The first is the default."`
	Zones         []Zone   `json:"zones" nullable:"false"`

	Settings     map[string]Setting `json:"settings,omitempty" doc:"What an owner may choose, by key."`
	OwnerConsole string             `json:"owner_console,omitempty" enum:"read,write" doc:"What owners may do at the console."`
	OwnerUploads bool               `json:"owner_uploads,omitempty" doc:"Owners may replace the folder."`
	Folder       bool               `json:"folder,omitempty" doc:"Its game keeps a folder."`
}

// Zone is a part of a world, as clients see it.
type Zone struct {
	Name       string `json:"name"`
	Kind       string `json:"kind" enum:"area,dungeon"`
	Map        string `json:"map"`
	MaxPlayers int    `json:"max_players"`
	Open       bool   `json:"open" doc:"Whether a join may name it."`
}

// Applied is the answer to POST /v1/apply.
type Applied struct {
	DryRun   bool     `json:"dry_run"`
	Changes  []Change `json:"changes" nullable:"false"`
	Warnings []string `json:"warnings,omitempty" nullable:"false" doc:"Likely mistakes in the file, with their lines."`
}

// Change is what an apply did, or would do, to one entry of the file.
type Change struct {
	Kind   string   `json:"kind" enum:"build,blueprint,profile,proxy"`
	Name   string   `json:"name"`
	Action string   `json:"action" enum:"created,updated,unchanged,skipped" doc:"A proxy that has ended is skipped."`
	Fields []string `json:"fields,omitempty" doc:"The keys that an update changed."`
}

// Guest is the answer to POST /v1/guest.
type Guest struct {
	Token  string `json:"token"`
	Player string `json:"player"`
}

// AuditEntry records one action of an admin, a service or an owner.
type AuditEntry struct {
	ID      int64             `json:"id"`
	At      time.Time         `json:"at"`
	Actor   string            `json:"actor"`
	Role    string            `json:"role"`
	Action  string            `json:"action"`
	ProxyID *string           `json:"proxy_id"`
	Detail  json.RawMessage   `json:"detail"`
	Names   map[string]string `json:"names,omitempty" doc:"The names of its actor and its detail's player, by id."`
}
