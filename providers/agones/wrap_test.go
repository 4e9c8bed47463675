package agones_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	fake "github.com/worldtree/worldtree/providers/agones/agonestest"
)

func newWrappedBench(t *testing.T, ports string) *bench {
	b := newBench(t)
	b.wrapperImage = "example/worldtree:1"
	b.p = b.open("ours")
	b.build.SDK, b.build.Command, b.build.Ports = providers.SDKNone, []string{"./server", "{port.game}"}, nil
	b.build.Wrap = &providers.Wrap{Ready: providers.Readiness{Log: "^ready$"}}
	require.NoError(t, json.Unmarshal([]byte(ports), &b.build.Ports))
	return b
}

func (b *bench) pod(path ...string) string {
	path = append([]string{"spec", "template", "spec", "template", "spec"}, path...)
	return b.Get(fake.Fleets, demoFleet).JSON(path...)
}

func TestAWrappedBuildKeepsItsImageAndGetsTheWrapper(t *testing.T) {
	b := newWrappedBench(t, `{"game": "7777/udp"}`)
	b.build.Dir, b.build.Env = "data", map[string]string{"LISTEN": "{bind}:{port.game}"}
	b.build.Agones = &providers.Fleet{
		Resources: []byte(`{"limits": {"cpu": 1}}`),
		Template: []byte(`{"spec": {"template": {"spec": {
			"initContainers": [{"name": "mods", "image": "mods:1"}, {"name": "worldtree", "imagePullPolicy": "Always"}],
			"volumes": [{"name": "worldtree-data", "emptyDir": {"sizeLimit": "9Gi"}}]}}}}`),
	}
	require.NoError(t, json.Unmarshal([]byte(`{"initial_delay": "5m", "failure_threshold": 1}`), &b.build.Health))
	require.True(t, b.p.Fits(b.build))
	require.NoError(t, b.prepare())
	require.JSONEq(t, `{"disabled": false, "initialDelaySeconds": 300, "periodSeconds": 10, "failureThreshold": 10}`,
		b.Get(fake.Fleets, demoFleet).JSON("spec", "template", "spec", "health"))

	// The wrapper fills the placeholders, and Kubernetes halves $$.
	escaped, err := json.Marshal(strings.ReplaceAll(b.build.Wrapped().Env[providers.KeyWrap], "$", "$$"))
	require.NoError(t, err)
	require.JSONEq(t, `{
		"terminationGracePeriodSeconds": 600,
		"volumes": [{"name": "worldtree", "emptyDir": {}}, {"name": "worldtree-data", "emptyDir": {"sizeLimit": "9Gi"}}],
		"initContainers": [
			{"name": "worldtree", "image": "example/worldtree:1", "imagePullPolicy": "Always",
				"command": ["worldtree", "wrap", "--install", "/worldtree/worldtree"],
				"volumeMounts": [{"name": "worldtree", "mountPath": "/worldtree"}],
				"resources": {"limits": {"cpu": "1"}},
				"securityContext": {
					"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
					"capabilities": {"drop": ["ALL"]}}},
			{"name": "mods", "image": "mods:1"}],
		"containers": [{"name": "game", "image": "example/demo:1", "command": ["/worldtree/worldtree", "wrap"],
			"volumeMounts": [
				{"name": "worldtree", "mountPath": "/worldtree"},
				{"name": "worldtree-data", "mountPath": "/worldtree-data"}],
			"resources": {"limits": {"cpu": "1"}},
			"env": [
				{"name": "PORT_GAME", "value": "7777"},
				{"name": "WORLDTREE_FOLDERS", "value": "/worldtree-data/folders"},
				{"name": "WORLDTREE_WRAP", "value": `+string(escaped)+`}]}]}`, b.pod())

	b.build.Command = nil
	require.False(t, b.p.Fits(b.build))
}

func TestAWrappedBuildNeedsTheWrappersImage(t *testing.T) {
	b := newWrappedBench(t, `{"game": "7777/udp"}`)
	b.wrapperImage = ""
	b.p = b.open("ours")
	_, err := b.start()
	require.ErrorIs(t, err, providers.ErrRefused)
	require.ErrorContains(t, err, "set the provider's wrapper_image")
	require.Contains(t, b.troubles(), "set the provider's wrapper_image")
	require.Nil(t, b.Get(fake.Fleets, demoFleet))
}

func TestADeletedWrapperRunsUntilItsPodHasGone(t *testing.T) {
	b := newWrappedBench(t, `{"game": "7777/udp"}`)
	c := b.mustStart()
	b.Set(fake.Faults{LostNode: true}) // which keeps a deleted server, as a Pod in its grace period does
	b.Delete(fake.GameServers, c.ProviderID)
	require.NotEmpty(t, b.Get(fake.GameServers, c.ProviderID).Text("metadata", "deletionTimestamp"))
	require.Equal(t, []providers.Container{c}, b.list())

	require.NoError(t, b.p.Stop(t.Context(), c.ProviderID, 0))
	require.Empty(t, b.list())
}

func TestRCONIsNotPublished(t *testing.T) {
	for ports, protocol := range map[string]string{
		`{"game": "7777/tcp", "admin": "7778/tcp"}`: "TCP",
		`{"game": "7777/udp", "admin": "7777/tcp"}`: "UDP",
	} {
		b := newWrappedBench(t, ports)
		b.build.Wrap.Console.RCON = "admin"
		require.NotContains(t, b.mustStart().Ports, "admin")
		require.JSONEq(t,
			`[{"name": "game", "portPolicy": "Dynamic", "containerPort": 7777, "protocol": "`+protocol+`"}]`,
			b.Get(fake.Fleets, demoFleet).JSON("spec", "template", "spec", "ports"))
		require.Contains(t, b.pod("containers"), "PORT_ADMIN")
	}
}

func TestNamesWithOneNumberShareOneOnTheNode(t *testing.T) {
	b := newWrappedBench(t, `{"game": "3979/tcp", "query": "3979/udp", "voice": "3980/udp"}`)
	c := b.mustStart()
	require.JSONEq(t, `[
		{"name": "game+query", "portPolicy": "Dynamic", "containerPort": 3979, "protocol": "TCPUDP"},
		{"name": "voice", "portPolicy": "Dynamic", "containerPort": 3980, "protocol": "UDP"}]`,
		b.Get(fake.Fleets, demoFleet).JSON("spec", "template", "spec", "ports"))
	require.Len(t, c.Ports, 3)
	require.Equal(t, c.Ports["game"], c.Ports["query"])
	require.NotEqual(t, c.Ports["game"], c.Ports["voice"])
	require.Equal(t, []providers.Container{c}, b.list())
}

func TestAnUnwrappedBuildsDirAndEnv(t *testing.T) {
	b := newBench(t)
	b.build.Dir, b.build.Env = "/srv/game", map[string]string{"LISTEN": "{bind}:{port.voice-chat} {own}"}
	require.NoError(t, b.prepare())
	require.JSONEq(t, `[{"name": "game", "image": "example/demo:1", "workingDir": "/srv/game", "env": [
		{"name": "LISTEN", "value": "0.0.0.0:12345 {own}"},
		{"name": "PORT_GAME", "value": "7777"}, {"name": "PORT_VOICE_CHAT", "value": "12345"}]}]`, b.pod("containers"))

	b.build.Dir = "game"
	require.Contains(t, b.troubles(), "give its full path")
}

// A changed digest would replace every Fleet's ready servers at an upgrade.
func TestAnUnwrappedBuildKeepsItsReleasedDigest(t *testing.T) {
	b := newBench(t)
	b.wrapperImage = "example/worldtree:1"
	b.p = b.open("ours")
	b.build.Command, b.build.Env = []string{"./local"}, map[string]string{"MOTD": "$1 {own}"}
	b.build.Ports["web"] = providers.Port{Number: 7777, Protocol: "tcp"}
	b.build.Agones = &providers.Fleet{Resources: []byte(`{"limits": {"cpu": 1}}`), PullSecrets: []string{"registry"}}
	require.NoError(t, b.prepare())
	require.Equal(t, "098ba85bd8a740a3",
		b.Get(fake.Fleets, demoFleet).Text("metadata", "annotations", "worldtree/digest"))
}
