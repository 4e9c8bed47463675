package agones_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	fake "github.com/worldtree/worldtree/providers/agones/agonestest"
)

func (b *bench) sparesOn(node string) int {
	return len(slices.DeleteFunc(b.Servers("Ready"), func(s fake.Object) bool { return s.Text("status", "nodeName") != node }))
}

func TestACordonMovesOurSparesAndMarksGamesAsLeaving(t *testing.T) {
	b := newBench(t)
	b.build.Warm = 3
	b.Put(fake.Fleets, `{"metadata": {"name": "studio"}, "spec": {"replicas": 1, "template": {"spec": {}}}}`)
	game := b.mustStart()
	await := b.watch()
	b.Cordon(fake.FirstNode, true)
	await(providers.Ended)
	require.True(t, b.tracked(game)[0].Leaving)
	require.True(t, b.list()[0].Leaving)
	b.await("the spares to move", func() bool { return b.sparesOn(fake.SecondNode) == 3 })
	require.Equal(t, 1, b.sparesOn(fake.FirstNode), "the studio's own is left alone")

	b.Cordon(fake.FirstNode, false)
	b.await("the game to stay", func() bool { return !b.tracked(game)[0].Leaving })
	require.Equal(t, []providers.Container{game}, b.list())
}

func TestASpareThatIsClaimedMeanwhileIsNotDeleted(t *testing.T) {
	b := newBench(t)
	require.NoError(t, b.prepare())
	b.Cordon(fake.FirstNode, true)
	b.Set(fake.Faults{Denied: []string{"delete gameservers"}})
	b.watch()
	b.await("a first attempt", func() bool { return b.Count("delete gameservers") > 0 })
	b.Set(fake.Faults{SlowWatch: true})
	game, attempts := b.mustStart(), b.Count("delete gameservers")
	b.await("another", func() bool { return b.Count("delete gameservers") > attempts })
	require.NotNil(t, b.Get(fake.GameServers, game.ProviderID))
}

func TestAServerThatToleratesACordonStays(t *testing.T) {
	b := newBench(t)
	b.build.Agones.Tolerations = []byte(`[{"operator": "Exists"}]`)
	game := b.mustStart()
	await := b.watch()
	b.Cordon(fake.FirstNode, true)
	await(providers.Ended)
	require.Equal(t, []providers.Container{game}, b.tracked(game))
}

func TestWithoutTheRightToReadNodesGamesRunAndDoctorWarns(t *testing.T) {
	b := newBench(t)
	b.Set(fake.Faults{Denied: []string{"list nodes", "watch nodes"}})
	game := b.mustStart()
	b.watch()
	require.Equal(t, []providers.Container{game}, b.tracked(game))
	require.Zero(t, b.reads())
	require.Regexp(t, `^warning: may not list, watch nodes; apply deploy/agones/rbac-nodes.yaml.*\n$`, b.troubles())
}
