package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestLoad(t *testing.T) {
	got, err := config.Load("testdata/worldtree.yaml")
	require.NoError(t, err)
	dir, err := filepath.Abs("testdata/games")
	require.NoError(t, err)
	want := config.Default()
	want.Providers = []config.Provider{{
		Name: "local", Kind: "process", Region: "eu-west",
		Process: config.Process{Dir: dir, Host: "2001:db8::7", Ports: config.PortRange{Low: 7600, High: 7699}, FolderCache: 20 << 30},
	}}
	want.Auth.Guests = true
	want.LinkTimeout = wire.Duration(30 * time.Second)
	want.CORSOrigins = []string{"https://play.example.com"}
	want.TrustedProxies = []string{"10.0.0.0/8", "192.0.2.1/32"}
	want.Limits.ProxiesPerPlayer = 3
	require.Equal(t, want, got)
}

func TestDefaults(t *testing.T) {
	got, err := config.Parse("c.yaml", []byte("providers: [{name: a, Kind: Process}]\nlimits:"))
	require.NoError(t, err)
	require.Equal(t, config.KindProcess, got.Providers[0].Kind)
	require.Equal(t, config.Process{Dir: "run", Host: "127.0.0.1", Ports: config.PortRange{Low: 7500, High: 7999}, FolderCache: 20 << 30},
		got.Providers[0].Process)
	require.Equal(t, time.Minute, got.LinkTimeout.Std())
	require.Equal(t, 2000, got.Limits.GuestsPerMinute)
	require.False(t, got.Auth.Guests)

	got, err = config.Parse("c.yaml", []byte("providers: [{name: a, kind: hosts}, {name: b, kind: registry, callback_networks: [10.0.0.1]}]"))
	require.NoError(t, err)
	require.Equal(t, 15*time.Second, got.Providers[0].HostTimeout.Std())
	require.Equal(t, []string{"10.0.0.1/32"}, got.Providers[1].CallbackNetworks)
}

// requireOne checks that a file has exactly one error, which starts as given.
func requireOne(t *testing.T, err error, want string) {
	t.Helper()
	require.ErrorContains(t, err, want)
	require.NotContains(t, err.Error(), "\n")
	require.Equal(t, wire.Invalid, world.CodeOf(err))
}

func TestConfigErrors(t *testing.T) {
	const one = "providers:\n- name: a\n  kind: process\n"
	for text, want := range map[string]string{
		"":                                "c.yaml:1: providers lists none",
		one + "link_timout: 5s":           `c.yaml:4: link_timout is an unknown key; did you mean "link_timeout"?`,
		one + "- {name: b, kind: custom}": "c.yaml:4: providers[1].driver is missing",
		one + "- {name: b, kind: custom, driver: d, options: [a]}": "c.yaml:4: providers[1].options must be a mapping",
		one + "  driver: d":                                           "c.yaml:4: providers[0].driver is an unknown key",
		one + "link_timeout: 1s":                                      "c.yaml:4: link_timeout must be at least 2s",
		one + "link_timeout: 60":                                      `c.yaml:4: link_timeout "60" is not a duration`,
		one + "metrics_listen: localhost":                             `c.yaml:4: metrics_listen "localhost" is not an address`,
		one + "auth: {issuer: []}":                                    "c.yaml:4: auth.issuer is an unknown key",
		one + "  namespace: games":                                    "c.yaml:4: providers[0].namespace is an unknown key",
		one + "  ports: 7999-7500":                                    `c.yaml:4: providers[0].ports "7999-7500" is not a range`,
		one + "  host: 0.0.0.0":                                       "c.yaml:4: providers[0].host is what players connect to",
		one + "  host: example.com:80":                                "c.yaml:4: providers[0].host is not a host",
		one + "- {name: b, kind: process}":                            `c.yaml:4: providers[1].dir "run" is already used on line 2`,
		one + "- {name: b, kind: docker}":                             `c.yaml:4: providers[1].kind "docker" is unknown; choose from process, agones, registry, hosts`,
		one + "- {name: b, knid: process}":                            `c.yaml:4: providers[1].knid is an unknown key; did you mean "kind"?`,
		one + "  ping_url: https://eu.example":                        "c.yaml:4: providers[0].ping_url is the address of a region",
		one + "  ping_url: eu.example":                                "c.yaml:4: providers[0].ping_url must be an http or https URL",
		one + "- {name: b, kind: hosts, host_timeout: 0s}":            "c.yaml:4: providers[1].host_timeout must be at least 2s",
		one + "- {name: b, kind: registry, callback_networks: [lan]}": `c.yaml:4: providers[1].callback_networks[0] "lan" is not a network`,
		one + "cors_origins: [example.com]":                           "c.yaml:4: cors_origins[0] is not an origin",
		one + "trusted_proxies: [10.0.0/8]":                           `c.yaml:4: trusted_proxies[0] "10.0.0/8" is not a network`,
		one + "limits: {guests_per_minute: 0}":                        "c.yaml:4: limits.guests_per_minute is 0",
	} {
		_, err := config.Parse("c.yaml", []byte(text))
		requireOne(t, err, want)
	}
}

func TestReadFileRefuses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big.yaml")
	_, err := config.ReadFile(path)
	requireOne(t, err, "big.yaml cannot be read")
	require.NoError(t, os.WriteFile(path, make([]byte, world.MaxYAML+1), 0o600))
	_, err = config.ReadFile(path)
	require.Equal(t, wire.TooLarge, world.CodeOf(err))
	require.ErrorContains(t, err, "4 MiB")
}
