package worldtest

import (
	"fmt"
)

// Worlds is a worlds.yaml with the proxies "home" and "other", and more keys for their one zone and for "home".
func Worlds(zone, proxy string) string {
	return fmt.Sprintf(`
builds:
  - {name: game, command: [game], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}
profiles:
  - name: plain
    build: game
    idle: 5m
    seat_hold: 2m
    start_timeout: 3m
    drain: 10m
    zones: [{name: main, map: Meadow, %s}]
proxies:
  - {code: home, name: Home, profile: plain, %s}
  - {code: other, name: Other, profile: plain}
`, zone, proxy)
}

// Plain is Worlds of four seats.
var Plain = Worlds("max_players: 4", "")

// ManyWorlds has the proxies world0, world1 and so on.
func ManyWorlds(count int) string {
	yaml := `
builds: [{name: game, command: [game], ports: {game: 7777/udp}}]
profiles:
  - {name: open, build: game, player_created: true, seat_hold: 2m, idle: 5m, start_timeout: 1h,
     zones: [{name: field, max_players: 50}, {name: crypt, kind: dungeon, open: true, max_players: 5}]}
proxies:
`
	for n := range count {
		yaml += fmt.Sprintf("  - {code: world%d, name: World, profile: open}\n", n)
	}
	return yaml
}
