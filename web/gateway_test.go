package web_test

import (
	"testing"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

// withGateway has the demo behind the gateway, and two worlds of a stock game that is never started.
func withGateway(t *testing.T) *worldtest.World {
	w := worldtest.New(t, `
builds:
  - {name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}, gateway: {protocol: websocket}}
  - {name: stock, command: [stock], ports: {game: 30000/udp}, wrap: {}, gateway: {wake_on: ab}}
profiles:
  - {name: sandbox, build: demo, zones: [{name: commons, max_players: 8}]}
  - {name: stock, build: stock, zones: [{name: main, max_players: 8}]}
proxies:
  - {code: meadow, name: Meadow, profile: sandbox}
  - {code: quarry, name: Quarry, profile: stock, description: Bring a pick}
  - {code: vault, name: Vault, profile: stock, password: sesame}
`, worldtest.Demo(), worldtest.Gateway())
	w.StartGateway("edge")
	return w
}
