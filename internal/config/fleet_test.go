package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
)

func TestAgonesProviders(t *testing.T) {
	dir := t.TempDir()
	load := func(text string) (config.Config, error) {
		path := filepath.Join(dir, "c.yaml")
		require.NoError(t, os.WriteFile(path, []byte("providers:\n- {name: a, kind: agones, kubeconfig: eu.yaml}\n"+text), 0o600))
		return config.Load(path)
	}
	got, err := load("- {name: b, kind: agones, kubeconfig: eu.yaml, context: west}\n- {name: c, kind: Agones, namespace: games}")
	require.NoError(t, err)
	require.Equal(t, config.Agones{Namespace: "default", Kubeconfig: filepath.Join(dir, "eu.yaml")}, got.Providers[0].Agones)
	require.Equal(t, "west", got.Providers[1].Context)
	require.Equal(t, config.Provider{Name: "c", Kind: config.KindAgones, Agones: config.Agones{Namespace: "games"}}, got.Providers[2])

	for keys, want := range map[string]string{
		"kubeconfig: ./eu.yaml, namespace: default": `:3: providers[1].namespace "default" of this cluster is already used on line 2`,
		"namespace: My_Games":                       `providers[1].namespace "My_Games" is not a valid name`,
		"kubeconfig: eu.yaml, wrapper_image: other": "of this cluster is already used on line 2",
		"kubeconfig: ~/.kube/config":                "providers[1].kubeconfig starts with ~",
		"dir: run":                                  "providers[1].dir is an unknown key",
	} {
		_, err := load("- {name: b, kind: agones, " + keys + "}")
		requireOne(t, err, want)
	}
}

func parseBuild(keys string) (providers.Build, error) {
	w, err := config.ParseWorlds("w.yaml", []byte("builds: [{name: b, "+keys+"}]"))
	if err != nil {
		return providers.Build{}, err
	}
	return w.Builds[0], nil
}

const onAgones = "sdk: agones, image: game, ports: {game: 7777}, "

func TestAgonesBuild(t *testing.T) {
	b, err := parseBuild(onAgones + `command: [game, "-p={sdk.http_port},{sdk.grpc_port}"], warm: 2, rollout_deadline: 1h,
  health: {initial_delay: 0s, period: 2s},
  agones: {max: 2, resources: {limits: {cpu: 2, memory: 1Gi}}, tolerations: [{key: a}], template: {spec: {sdkServer: {logLevel: Debug}}}}`)
	require.NoError(t, err)
	require.Equal(t, time.Hour, b.RolloutDeadline.Std())
	require.Zero(t, *b.HealthCheck().InitialDelay)
	require.JSONEq(t, `{"limits": {"cpu": 2, "memory": "1Gi"}}`, string(b.Agones.Resources))
	require.JSONEq(t, `{"spec": {"sdkServer": {"logLevel": "Debug"}}}`, string(b.Agones.Template))

	b, err = parseBuild("sdk: agones, ports: {game: 7777}, agones: {fleet: ours}")
	require.NoError(t, err)
	require.Equal(t, "ours", b.Agones.Fleet)
}

func TestCountersAndListsNeedNoImageAndAreChecked(t *testing.T) {
	parse := func(spec string) (providers.Build, error) {
		return parseBuild("command: [a], sdk: agones, ports: {game: 1}, agones: {template: {spec: {" + spec + "}}}")
	}
	b, err := parse("counters: {rooms: {count: 1, capacity: 0}}, lists: {players: {values: [ada]}}")
	require.NoError(t, err)
	first, err := b.FirstValues()
	require.NoError(t, err)
	require.Equal(t, providers.FirstValues{
		Counters: map[string]providers.FirstCounter{"rooms": {Count: 1, Capacity: new(int64(0))}},
		Lists:    map[string]providers.FirstList{"players": {Values: []string{"ada"}}},
	}, first)

	for spec, want := range map[string]string{
		"counters: {rooms: {cuont: 1}}":      `unknown field "cuont"`,
		"lists: [players]":                   "has counters or lists that cannot be read",
		"counters: {rooms: {count: -1}}":     `gives counter "rooms" a negative count or capacity`,
		"lists: {players: {capacity: -1}}":   `gives list "players" a negative capacity`,
		"lists: {players: {values: [a, a]}}": "the same value twice",
		"sdkServer: {logLevel: Debug}":       "has nothing to run",
	} {
		_, err := parse(spec)
		requireOne(t, err, want)
	}
}

func TestAgonesBuildErrors(t *testing.T) {
	for keys, want := range map[string]string{
		"image: a, ports: {game: 1}, health: {period: 5s}":                   "builds[0].health needs sdk: agones",
		"image: a, ports: {game: 1}, agones: {max: 5}":                       "builds[0].agones needs sdk: agones",
		`command: [a, "{sdk.http_port}"], ports: {game: 1}`:                  "command[1] has {sdk.http_port}, which needs sdk: agones",
		"command: [a], sdk: agones, ports: {game: 1}, agones: {max: 5}":      "builds[0].agones has nothing to run",
		"image: a, ports: {game: 1, game_2: 2}, instances_per_container: 2":  `ports.game_2 is also the name of port "game" of a container's instance 2`,
		"image: a, ports: {game: 1, query: 2}, instances_per_container: 501": "would give a container 1002 ports",
		onAgones + `command: [a, "{sdk.htp_port}"]`:                          `did you mean "{sdk.http_port}"?`,
		onAgones + "rollout_deadline: -5s":                                   "builds[0].rollout_deadline",
		onAgones + "health: {period: 1500ms}":                                "health.period is 1.5s; it must be a whole number of seconds",
		onAgones + "health: {failure_threshold: 0}":                          "health.failure_threshold is 0",
		onAgones + "warm: 3, agones: {max: 2}":                               "agones.max is 2, which leaves no room for the 3 of warm",
		onAgones + "agones: {fleet: ours, max: 2}":                           "agones.max has no effect beside fleet",
		onAgones + "agones: {fleet: Ours}":                                   `agones.fleet "Ours" is not a valid name`,
		onAgones + "agones: {tolerations: {key: a}}":                         "agones.tolerations must be a list",
		onAgones + "agones: {nodeSelecter: {a: b}}":                          `did you mean "node_selector"?`,
	} {
		_, err := parseBuild(keys)
		requireOne(t, err, want)
	}
}
