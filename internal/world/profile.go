// Package world holds worldtree's words and rules: profiles, zones, limits and refusals. It does no I/O.
package world

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Worlds is the content of a worlds.yaml.
type Worlds struct {
	Builds   []providers.Build `json:"builds,omitempty"`
	Profiles []Profile         `json:"profiles,omitempty"`
	Proxies  []wire.NewProxy   `json:"proxies,omitempty"`
	// Blueprint, unless it is nil, replaces the stored one.
	Blueprint *[]wire.BlueprintRule `json:"blueprint,omitempty"`
}

// Profile is a kind of world. Outside package config, its defaults are filled in and it has an area.
type Profile struct {
	Name          string `json:"name"`
	Build         string `json:"build"`
	Mode          string `json:"mode,omitempty"`
	PlayerCreated bool   `json:"player_created,omitempty"`
	OwnerUploads  bool   `json:"owner_uploads,omitempty"`
	// Realm names the profiles that share characters.
	Realm string `json:"realm,omitempty"`
	// PlayerSaves says what becomes of the saves that players had before the realm was given: keep or import.
	PlayerSaves string `json:"player_saves,omitempty"`
	// OwnerConsole lets owners read their games' output, or with write also type commands. By default they do neither.
	OwnerConsole string `json:"owner_console,omitempty"`
	// Settings are what an owner may choose, by key.
	Settings Settings `json:"settings,omitempty"`
	// Restart has its running worlds archived at set times of day.
	Restart      *Restart      `json:"restart,omitempty"`
	Maps         []string      `json:"maps,omitempty"`
	Idle         wire.Duration `json:"idle"`
	SeatHold     wire.Duration `json:"seat_hold"`
	StartTimeout wire.Duration `json:"start_timeout"`
	Drain        wire.Duration `json:"drain"`
	Zones        []Zone        `json:"zones"`
}

// The values of OwnerConsole.
const (
	ConsoleRead  = "read"
	ConsoleWrite = "write"
)

// The values of PlayerSaves.
const (
	KeepSaves   = "keep"
	ImportSaves = "import"
)

// The kinds of zone.
const (
	Area    = "area"
	Dungeon = "dungeon"
)

// Zone is a part of a world that runs on instances of its own.
type Zone struct {
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	Map        string `json:"map"`
	MaxPlayers int    `json:"max_players"`
	// SoftCap is 0 if there is none.
	SoftCap   int `json:"soft_cap,omitempty"`
	MinShards int `json:"min_shards,omitempty"`
	// MaxShards is 0 for a dungeon with no cap.
	MaxShards int  `json:"max_shards,omitempty"`
	Open      bool `json:"open"`
}

// Zone finds a zone by name.
func (p Profile) Zone(name string) (Zone, bool) {
	i := slices.IndexFunc(p.Zones, func(z Zone) bool { return z.Name == name })
	if i < 0 {
		return Zone{}, false
	}
	return p.Zones[i], true
}

// FirstArea is where new players start.
func (p Profile) FirstArea() Zone {
	return p.Zones[slices.IndexFunc(p.Zones, func(z Zone) bool { return z.Kind == Area })]
}

// Seats is how many players its areas can hold with all their shards.
func (p Profile) Seats() int {
	seats := 0
	for _, z := range p.Zones {
		if z.Kind == Area {
			seats = min(seats+z.MaxPlayers*z.MaxShards, math.MaxInt32)
		}
	}
	return seats
}

// MapOf returns the map that a zone loads in a proxy that chose the given one, or none.
func (p Profile) MapOf(z Zone, chosen string) string {
	if chosen != "" && z.Name == p.FirstArea().Name {
		return chosen
	}
	return z.Map
}

var shardNames = [...]string{
	"alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliet", "kilo", "lima",
	"mike", "november", "oscar", "papa", "quebec", "romeo", "sierra", "tango", "uniform", "victor", "whiskey",
	"xray", "yankee", "zulu",
}

// Channel names a zone's shard, counting from 0: "cloudspire:alpha", … "cloudspire:alpha2".
func Channel(zone string, shard int) string {
	channel := zone + ":" + shardNames[shard%len(shardNames)]
	if round := shard / len(shardNames); round > 0 {
		channel += strconv.Itoa(round + 1)
	}
	return channel
}

// ParseChannel undoes Channel.
func ParseChannel(channel string) (zone string, shard int, ok bool) {
	zone, rest, _ := strings.Cut(channel, ":")
	name := strings.TrimRight(rest, "0123456789")
	round, _ := strconv.ParseUint(rest[len(name):], 10, 16)
	shard = slices.Index(shardNames[:], name) + max(int(round)-1, 0)*len(shardNames)
	return zone, shard, shard >= 0 && Channel(zone, shard) == channel
}
