package doctor_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestTheGatewayAndTheWaysRoundIt(t *testing.T) {
	o := options(t, "process")
	o.DatabaseURL = stores.Migrated(t)
	o.Worlds = file(t, "builds: [{name: stock, command: [a], ports: {game: 1}, wrap: {}, gateway: {wake_on: ab}}]")
	require.Contains(t, examine(t, o), "fault gateway: the build stock has one, and the configuration has none")

	o.Config = file(t, `
gateway: {host: 127.0.0.1, ports: 7900-40000}
providers:
  - {name: near, kind: process}
  - {name: inside, kind: process, dir: a, host: 10.0.0.7, bind: 10.0.0.7, ports: 7000-7099}
  - {name: wide, kind: process, dir: b, host: 10.0.0.7, ports: 7100-7199}
  - {name: metal, kind: hosts}`)
	conn := connect(t, o.DatabaseURL)
	_, err := conn.Exec(t.Context(), `INSERT INTO hosts (name, provider, region, address, ping_port, version, platform, session, connected, seen_at)
		SELECT name, 'metal', '', address, 0, '', '', gen_random_uuid(), true, now() FROM (VALUES ('east', '203.0.113.7'), ('west', '10.0.0.8')) h (name, address)`)
	require.NoError(t, err)
	found := examine(t, o)
	for _, want := range []string{
		"warning gateway.ports: reaches into the ports that Linux gives", "warning gateway.ports: overlaps the ports of the provider near",
		"warning gateway: none is linked", "warning provider wide: its games listen on every address, so players could go round",
		"warning provider metal: the host east has the address 203.0.113.7",
	} {
		require.Contains(t, found, want)
	}
	for _, sound := range []string{"provider near: its games", "provider inside: its games", "the host west"} {
		require.NotContains(t, found, sound)
	}

	_, err = conn.Exec(t.Context(), `INSERT INTO gateways VALUES (gen_random_uuid(), 'edge', '', '', 'ready', 3, 'a port is taken', 0, now(), now())`)
	require.NoError(t, err)
	found = examine(t, o)
	require.Contains(t, found, "fault gateway edge: a port is taken")
	require.NotContains(t, found, "none is linked")
}
