//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
)

const (
	linkTimeout = 11 * time.Second
	// The region small has fewer ports than worlds, so that one guest could take them all.
	smallWorlds, smallPorts = 40, 24

	settings = `
providers:
  - {name: near, kind: process, region: near, dir: run, ports: 18000-18399}
  - {name: small, kind: process, region: small, dir: small, ports: 18400-18423}
  - {name: far, kind: hosts, region: far}
  - {name: rented, kind: registry, region: rented, callback_networks: [127.0.0.1]}
link_timeout: %s
auth: {guests: true}
limits: {proxies_per_player: 100000}
`
	// An earlier release may not know these keys.
	newerSettings = `
shutdown: {delay: 500ms, spread: 1s}
gateway: {host: 127.0.0.1, ports: 18450-18459}
`

	// The zones are small, so that they are often full. A wrapped game's seats are held for longer than link_timeout,
	// as they are by default, since only its link tells the manager that a player has come.
	worlds = `
builds:
  - {name: linked, command: [%[1]q, linked], env: &env {%[2]s: %[3]q}, ports: &ports {game: 7777/tcp}}
  - {name: greedy, command: [%[1]q, greedy], env: {<<: *env, %[6]s: %[7]q}, ports: *ports}
  - {name: registered, registry: {}, ports: *ports}
  - name: wrapped
    command: [%[1]q, wrapped]
    env: *env
    ports: *ports
    wrap:
      ready: {log: '^ready$'}
      players: {joined: '^joined (?P<name>\w+)$', left: '^left (?P<name>\w+)$'}
      folder: {snapshot_every: 1s, exclude: ['*.draft']}
blueprint: [{build: linked, max: 100}, {build: wrapped, max: 100}]
x-times: &times {idle: 2s, seat_hold: 4s, start_timeout: 10s, drain: 3s}
profiles:
  - name: linked
    <<: *times
    build: linked
    player_created: true
    zones:
      - &town {name: town, max_players: 4, max_shards: 2}
      - &fields {name: fields, max_players: 3}
      - {name: crypt, kind: dungeon, max_players: 2}
  - {<<: *times, name: registered, build: registered,
     zones: [*town, *fields, {name: crypt, kind: dungeon, max_players: 2, max_shards: 2}]}
  - {name: wrapped, build: wrapped, idle: 5s, seat_hold: 12s, start_timeout: 10s, drain: 5s,
     zones: [{name: town, max_players: 8}]}
  - {name: flood, build: greedy, idle: 1s, drain: 1s, zones: [{name: %[4]s, max_players: 1, min_shards: 10}]}
  - {name: unread, build: greedy, idle: 1s, drain: 1s, zones: [{name: %[5]s, max_players: 1, min_shards: 1}]}
proxies:
  - {code: keep, name: Keep, profile: linked, region: near, always_on: true}
  - {code: outpost, name: Outpost, profile: linked, region: far}
  - {code: arena, name: Arena, profile: registered, region: rented}
  - {code: cabin, name: Cabin, profile: wrapped, region: near}
  - {code: barge, name: Barge, profile: wrapped, region: far}
  - {code: %[4]s, name: Flood, profile: flood, region: near}
  - {code: %[5]s, name: Unread, profile: unread, region: near}
`
	smallWorld = "  - {code: small-%d, name: Small, profile: linked, region: small}\n"
)

// apply declares the worlds, and notes their ids.
func (r *rig) apply(ctx context.Context) (err error) {
	if r.self, err = os.Executable(); err != nil {
		return err
	}
	file := fmt.Appendf(nil, worlds, r.self, game.EnvDir, r.records(),
		game.Flood, game.Unread, game.EnvReplica, "http://"+r.replicas[0].address)
	for n := range smallWorlds {
		file = fmt.Appendf(file, smallWorld, n)
	}
	if _, err := r.admin.Apply(ctx, "worlds.yaml", file, false); err != nil {
		return err
	}
	if r.isCurrent() {
		file = fmt.Appendf(nil, harbourWorlds, r.self, game.EnvDir, r.records())
		if _, err := r.admin.Apply(ctx, "harbour.yaml", file, false); err != nil {
			return err
		}
		if err := r.openRealm(ctx); err != nil {
			return err
		}
	}
	r.ids, err = r.pairs(ctx, `SELECT code, id::text FROM game_server_proxies`)
	return err
}
