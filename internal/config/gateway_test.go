package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func withGateway(keys string) (config.Config, error) {
	return config.Parse("worldtree.yaml", []byte("providers: [{name: a, kind: hosts}]\ngateway: {"+keys+"}"))
}

func TestTheGatewaysDefaults(t *testing.T) {
	ports := config.DefaultGatewayPorts
	for keys, want := range map[string]config.Gateway{
		"host: Play.Example.com": {"Play.Example.com", ports, "play.example.com", 25565, "wss://play.example.com"},
		"host: '[2001:db8::7]'":  {"2001:db8::7", ports, "", 25565, "wss://[2001:db8::7]"},
		"host: 192.0.2.1, domain: '*.mc.test.', websocket_url: 'WS://a.test:81/'": {"192.0.2.1", ports, "mc.test", 25565, "ws://a.test:81"},
	} {
		c, err := withGateway(keys)
		require.NoError(t, err)
		require.Equal(t, &want, c.Gateway)
	}
	w := parse(t, build("command: [a], wrap: {}, gateway: {wake_on: '0x4F 45 ??'}"))
	require.Empty(t, w.Warnings, "its connections count the players")
	require.Equal(t, &providers.Gateway{Protocol: "raw", Port: "game", WakeOn: "4f45??", UDPTimeout: wire.Duration(30 * time.Second)}, w.Builds[0].Gateway)
	require.Equal(t, "0010", parse(t, build("command: [a], gateway: {wake_on: 0010}")).Builds[0].Gateway.WakeOn)
	require.Contains(t, parse(t, build("command: [a], gateway: {}")).Warnings[0], "gateway.wake_on is missing, so any bytes wake")
}

func TestTheGatewaysErrors(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                       "gateway.host is missing",
		"host: 0.0.0.0":                          "gateway.host is what players dial",
		"host: 'a.test:25565'":                   "gateway.host is not a host",
		"host: a, port: 1":                       `did you mean "ports"?`,
		"host: a, ports: 9-1":                    "is not a range of ports",
		"host: a, domain: 192.0.2.1":             "gateway.domain is not a domain",
		"host: a, minecraft_port: 0":             "gateway.minecraft_port is 0",
		"host: a, minecraft_port: 443":           "which is also minecraft_port",
		"host: a, websocket_url: 'https://a'":    "gateway.websocket_url is not where a WebSocket opens",
		"host: a, websocket_url: 'wss://a/ws'":   "gateway.websocket_url is not where a WebSocket opens",
		"host: a, websocket_url: 'ws://a:99999'": "gateway.websocket_url is not where a WebSocket opens",
	} {
		_, err := withGateway(keys)
		require.ErrorContains(t, err, want, keys)
	}
	for keys, want := range map[string]string{
		"protocol: minecraf":            `did you mean "minecraft"?`,
		"protocol: minecraft":           `"game" is a udp port, and minecraft needs tcp`,
		"port: query":                   "gateway.port \"query\" is not the name of one of the build's ports",
		"wake_on: 4f4":                  "gateway.wake_on is not 1 to 64 bytes",
		"wake_on: ''":                   "gateway.wake_on is not 1 to 64 bytes",
		"wake_on: OEt":                  "gateway.wake_on is not 1 to 64 bytes",
		"protocol: raknet, wake_on: 05": "gateway.wake_on is not for raknet",
		"udp_timeout: 0s":               "gateway.udp_timeout must be from 1s to 1h",
		"steam_app_id: 10":              "gateway.steam_app_id is only for protocol: a2s",
	} {
		_, err := config.ParseWorlds("worlds.yaml", []byte(build("command: [a], gateway: {"+keys+"}")))
		require.ErrorContains(t, err, want, keys)
	}
	_, err := config.ParseWorlds("worlds.yaml", []byte("builds: [{name: a, command: [a], ports: {a: 1/tcp}, wrap: {console: {rcon: a}}, gateway: {}}]"))
	require.ErrorContains(t, err, "is the game's RCON port")
}

func TestABareGatewayIsNotTakenAsLeftOut(t *testing.T) {
	_, err := config.ParseWorlds("worlds.yaml", []byte("builds:\n- name: a\n  command: [a]\n  ports: {a: 1}\n  gateway:\n"))
	require.ErrorContains(t, err, "gateway has no value; write gateway: {}")
}
