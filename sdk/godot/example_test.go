package godot_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// newWorld starts a manager whose process provider runs the example's worlds.yaml.
func newWorld(t *testing.T, p project) *worldtest.World {
	worlds, err := os.ReadFile("example/worlds.yaml")
	require.NoError(t, err)
	moved := strings.NewReplacer(
		"--path, .,", fmt.Sprintf("--path, %q,", p.dir),
		"    ports:", fmt.Sprintf("    env: {HOME: %q}\n    ports:", p.home),
	)
	local := config.Provider{Name: "local", Kind: config.KindProcess, Process: config.Process{
		Dir: t.TempDir(), Host: "127.0.0.1", Ports: config.PortRange{Low: 23700, High: 23799},
	}}
	providers := worldtest.Config(func(c *config.Config) { c.Providers = []config.Provider{local} })
	return worldtest.New(t, moved.Replace(string(worlds)), worldtest.Providers(), providers)
}

func testExample(t *testing.T, p project) {
	w, ctx := newWorld(t, p), t.Context()
	play := func(player string, steps ...string) *run {
		env := []string{"WORLDTREE_URL=" + w.URL, "WORLDTREE_TOKEN=" + w.Token(auth.Player, player)}
		return p.start(t, env, append([]string{"--"}, steps...)...)
	}
	serverLogs := func() (all string) {
		containers, err := client.Collect(w.Admin().Containers(ctx, client.Filter{}), 0)
		require.NoError(t, err)
		for _, c := range containers {
			log, err := w.Admin().ContainerLog(ctx, c.ID)
			require.NoError(t, err)
			all += log
		}
		return all
	}
	saved := func(scope, key string) string {
		save, err := w.Admin().Save(ctx, "mine", scope, key)
		require.NoError(t, err)
		return string(save.Data)
	}

	// A party wakes the world and fills its first zone.
	ann := play("ann", "list", "host=2", "lead=mine", "dig", "listen", "dig", "travel=depths", "dig", "stay")
	ann.await("mine: The Mine, sleeping, 0 playing")
	bob := play("bob", "follow="+ann.await("party: (.+)"), "dig", "stay")
	ann.await("gold: 1")
	bob.await("gold: 1")
	require.Equal(t, `{"gold":1}`, saved("player", "ann"))
	cat := play("cat", "join=mine", "stay")
	cat.await("queued: 1, full")

	instances, err := client.Collect(w.Admin().Instances(ctx, client.Filter{}), 0)
	require.NoError(t, err)
	require.Len(t, instances, 1)
	at := instances[0].Connection
	require.Equal(t, []string{"bad_ticket: the server turned the ticket down"},
		play("dan", fmt.Sprintf("enter=%s,%d,made-up", at.Host, at.Ports["game"])).finish())

	// Players and the queue outlast the manager. Ann then saves and travels on the new link.
	w.Restart()
	w.Eventually("the game to redial", func() bool { return strings.Contains(serverLogs(), "linked again") })
	require.NoError(t, w.Admin().Announce(ctx, "mine", "the lift works"))
	ann.await("ann is in depths, with 2 gold and 0 holes")
	ann.await("gold: 3")
	cat.await("cat is in surface, with 0 gold and 3 holes")

	require.NoError(t, w.Admin().Kick(ctx, "mine", "bob", "rude"))
	require.Contains(t, bob.finish(), "bye: kicked: rude")
	w.AwaitPlayers("mine", 2)

	archive := func() {
		_, err := w.Admin().Archive(ctx, *w.Proxy("mine").CollectionID, wire.Stop{}, 0)
		require.NoError(t, err)
		w.AwaitProxy("mine", wire.Sleeping)
	}
	archive()
	require.Contains(t, ann.finish(), "bye: the mine is closing")
	require.Contains(t, cat.finish(), "bye: the mine is closing")
	require.Equal(t, `{"gold":3}`, saved("player", "ann"))
	require.Equal(t, `{"holes":3}`, saved("zone", "surface"))

	// New processes read it all back, and write the next revision.
	require.Subset(t, play("bob", "quick=mine", "dig", "leave").finish(),
		[]string{"bob is in surface, with 1 gold and 3 holes", "gold: 2", "bye: left"})
	archive()
	require.Equal(t, `{"holes":4}`, saved("zone", "surface"))

	instances, err = client.Collect(w.Admin().Instances(ctx, client.Filter{}), 0)
	require.NoError(t, err)
	require.Len(t, instances, 3)
	for _, i := range instances {
		require.Equal(t, wire.Stopped, i.State)
	}
	assertNoErrors(t, serverLogs())
}

func testOwnWorld(t *testing.T, p project) {
	w := newWorld(t, p)
	require.Equal(t, []string{
		"renew: ok", "mine: true", "typo: invalid", "locked: password_required", "members: 2",
		"kick: ok 1", "leave: ok not_found", "give up: ok",
	}, p.probe(t, w.URL, "own_world").finish())

	server := p.start(t, []string{"WORLDTREE_URL=" + w.URL, "JWT_TOKEN=made-up"}, "res://example/server.tscn")
	require.Equal(t, []string{
		"unauthenticated: the manager refused JWT_TOKEN; use the token that this instance was given",
	}, server.finish())
}
