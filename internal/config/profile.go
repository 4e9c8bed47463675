package config

import (
	"cmp"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxShards = 100_000

func completeProfile(r *report, path string, p *world.Profile) {
	r.checkName(path+".name", p.Name, plainName)
	r.refusal(path, world.CheckRequired("build", p.Build, world.MaxName))
	r.refusal(path, world.CheckText("mode", p.Mode, world.MaxName))
	for i, name := range p.Maps {
		r.refusal(path, world.CheckRequired(item("maps", i), name, world.MaxKey))
	}

	const year = 365 * 24 * time.Hour
	timing := func(key string, d *wire.Duration, usual, least, most time.Duration) {
		if at := child(path, key); !r.given(at) {
			*d = wire.Duration(usual)
		} else if d.Std() < least || d.Std() > most {
			r.add(at, "is %s; it must be from %s to %.0fh", d.Std(), least, most.Hours())
		}
	}
	timing("idle", &p.Idle, 5*time.Minute, 0, year)
	timing("seat_hold", &p.SeatHold, 2*time.Minute, time.Millisecond, year)
	timing("start_timeout", &p.StartTimeout, 3*time.Minute, time.Millisecond, year)
	timing("drain", &p.Drain, 30*time.Second, 0, world.MaxDrain)

	if r.given(path + ".owner_console") {
		p.OwnerConsole = r.oneOf(path+".owner_console", p.OwnerConsole, world.ConsoleRead, world.ConsoleWrite)
	}
	if r.given(path + ".realm") {
		r.checkName(path+".realm", p.Realm, plainName)
	}
	if at := path + ".player_saves"; r.given(at) {
		p.PlayerSaves = r.oneOf(at, p.PlayerSaves, world.KeepSaves, world.ImportSaves)
		if p.Realm == "" {
			r.add(at, "is for a profile that is given a realm; add realm, or remove it")
		}
	}
	completeSettings(r, path+".settings", p.Settings)
	completeRestart(r, path+".restart", p.Restart)

	names := firstSeen{}
	for i := range p.Zones {
		at := item(path+".zones", i)
		completeZone(r, at, &p.Zones[i])
		r.unique(names, at+".name", p.Zones[i].Name)
	}
	if !slices.ContainsFunc(p.Zones, func(z world.Zone) bool { return z.Kind != world.Dungeon }) {
		r.add(path+".zones", "has no area for new players to start in; "+
			"add one, such as zones: [{name: main, max_players: 40}]")
	}
}

func completeZone(r *report, path string, z *world.Zone) {
	r.checkName(path+".name", z.Name, plainName)
	r.refusal(path, world.CheckText("map", z.Map, world.MaxKey))
	z.Map = cmp.Or(z.Map, z.Name)
	z.Open = z.Open || !r.given(path+".open")
	if !r.given(path + ".max_players") {
		r.add(path+".max_players", "is missing; say how many players one instance holds")
	}
	r.between(path+".max_players", z.MaxPlayers, 1, world.MaxPlayers)

	z.Kind = r.oneOf(path+".kind", cmp.Or(z.Kind, world.Area), world.Area, world.Dungeon)
	switch z.Kind {
	case world.Area:
		completeArea(r, path, z)
	case world.Dungeon:
		const onlyAreas = "is for areas, and a dungeon starts for one player or party; remove it"
		if z.MinShards != 0 {
			r.add(path+".min_shards", onlyAreas)
		}
		if z.SoftCap != 0 {
			r.add(path+".soft_cap", onlyAreas)
		}
		r.between(path+".max_shards", z.MaxShards, 0, maxShards)
	}
}

func completeArea(r *report, path string, z *world.Zone) {
	r.between(path+".soft_cap", z.SoftCap, 0, world.MaxPlayers)
	if z.MaxPlayers > 0 && z.SoftCap > z.MaxPlayers {
		r.add(path+".soft_cap", "is %d, above max_players of %d; "+
			"lower it, or raise max_players", z.SoftCap, z.MaxPlayers)
	}
	r.between(path+".min_shards", z.MinShards, 0, maxShards)
	if !r.given(path + ".max_shards") {
		z.MaxShards = max(z.MinShards, 1)
		return
	}
	r.between(path+".max_shards", z.MaxShards, 1, maxShards)
	if z.MaxShards > 0 && z.MinShards > z.MaxShards {
		r.add(path+".min_shards", "is %d, above max_shards of %d; "+
			"lower it, or raise max_shards", z.MinShards, z.MaxShards)
	}
}
