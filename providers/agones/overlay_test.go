package agones_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	fake "github.com/worldtree/worldtree/providers/agones/agonestest"
)

func TestATemplateMayHaveItsOwnNameForTheGamesContainer(t *testing.T) {
	type container struct{ Name, Image string }
	const ports = `"ports": [{"name": "game"}],`
	for name, c := range map[string]struct {
		spec, containers string
		want             []container // the game's comes first
	}{
		"named by container": {`"container": "arena",`, `{"name": "logs", "image": "logs:1"}, {"name": "arena", "image": "other:1"}`,
			[]container{{"arena", "other:1"}, {"logs", "logs:1"}}},
		"of an older tag":     {"", `{"name": "arena", "image": "example/demo:0"}`, []container{{"arena", "example/demo:1"}}},
		"with no image":       {"", `{"name": "arena", "args": ["-log"]}`, []container{{"arena", "example/demo:1"}}},
		"with a command":      {ports, `{"name": "arena", "image": "example/demo", "command": ["/arena"]}`, []container{{"arena", "example/demo:1"}}},
		"only a helper":       {ports, `{"name": "logs", "image": "logs:1"}`, []container{{"game", "example/demo:1"}, {"logs", "logs:1"}}},
		"a helper of its own": {"", `{"name": "logs", "image": "example/demo:1", "command": ["/logs"]}`, []container{{"game", "example/demo:1"}, {"logs", "example/demo:1"}}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.build.Agones.Template = []byte(`{"spec": {` + c.spec + `"template": {"spec": {"containers": [` + c.containers + `]}}}}`)
			require.NoError(t, b.prepare())
			var got []container
			require.NoError(t, json.Unmarshal([]byte(b.pod("containers")), &got))
			require.Equal(t, c.want, got)
			require.Equal(t, c.want[0].Name, b.Get(fake.Fleets, demoFleet).Text("spec", "template", "spec", "container"))
		})
	}
}

func TestACopiedTemplateKeepsTheWrapper(t *testing.T) {
	b := newWrappedBench(t, `{"game": "7777/udp"}`)
	b.build.Agones.Template = []byte(`{"spec": {"ports": [{"name": "game"}], "template": {"spec": {
		"containers": [{"name": "arena", "image": "example/demo:0", "command": ["/arena"], "args": ["-log"]}]}}}}`)
	require.NoError(t, b.prepare())
	require.Contains(t, b.pod("containers"), `[{"command":["/worldtree/worldtree","wrap"],`)
	require.NotContains(t, b.pod("containers"), "-log")
}

func withPorts(b *bench, ports string) *bench {
	b.build.Agones.Template = []byte(`{"spec": {"ports": [` + ports + `]}}`)
	return b
}

const passthroughGame = `{"name": "game", "portPolicy": "Passthrough"}`

func TestPortVariablesFollowTheTemplatesPorts(t *testing.T) {
	b := withPorts(newBench(t), passthroughGame+`, {"name": "voice-chat", "containerPort": 9000}`)
	b.build.Env = map[string]string{"VOICE": "{port.voice-chat}"}
	require.NoError(t, b.prepare())
	require.JSONEq(t, `[{"name": "game", "image": "example/demo:1", "env": [
		{"name": "PORT_GAME", "value": "passthrough"}, {"name": "PORT_VOICE_CHAT", "value": "9000"}, {"name": "VOICE", "value": "9000"}]}]`, b.pod("containers"))
	require.Contains(t, b.Get(fake.Fleets, demoFleet).JSON("spec", "template", "spec", "ports"), `{"name":"game","portPolicy":"Passthrough","protocol":"UDP"}`)
}

func TestFurtherInstancesOnPassthroughPortsAreToldTheNodesNumbers(t *testing.T) {
	b := withPorts(newBench(t), passthroughGame+`, {"name": "game-2", "portPolicy": "Passthrough"}`)
	delete(b.build.Ports, "voice-chat")
	b.build.InstancesPerContainer = 2
	b.build = b.build.Packed()
	require.False(t, b.mustStart().Mapped)
	b.p = b.open("ours")
	require.False(t, b.list()[0].Mapped)
}

func TestAPortWhoseNumberCannotBeToldIsRefused(t *testing.T) {
	inEnv, mixed, moved := withPorts(newBench(t), passthroughGame), withPorts(newBench(t), passthroughGame), withPorts(newBench(t), `{"name": "game", "containerPort": 1}`)
	inEnv.build.Env = map[string]string{"LISTEN": ":{port.game}"}
	mixed.build.InstancesPerContainer, moved.build.InstancesPerContainer = 2, 2
	for b, want := range map[*bench]string{
		withPorts(newWrappedBench(t, `{"game": "7777/udp"}`), passthroughGame): "port game is Passthrough",
		inEnv: "port game is Passthrough",
		mixed: "only some ports are Passthrough",
		moved: "another containerPort",
	} {
		b.build = b.build.Packed()
		_, err := b.start()
		require.ErrorIs(t, err, providers.ErrBadBuild)
		require.Contains(t, b.troubles(), want)
	}
}
