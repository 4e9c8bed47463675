package reconcile_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/process"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// packedWorlds gives each player a shard, and each container two.
var packedWorlds = strings.Replace(worldtest.Worlds("max_players: 1, max_shards: 9", ""), "name: game,", "name: game, instances_per_container: 2,", 1)

func expectAssign(link *worldtest.Link) (a wire.Assign) {
	link.Expect("assign").Into(&a)
	return a
}

// bootAssigned starts a further instance in g's container.
func bootAssigned(w *worldtest.World, g *worldtest.Game, a wire.Assign) (*worldtest.Link, wire.Instance) {
	link := g.Dial(a.URL, a.Token)
	link.Send(`{"type":"hello","players":[]}`)
	link.Expect("start")
	link.Send(`{"type":"ready"}`)
	return link, w.AwaitInstance(a.InstanceID, wire.Ready)
}

// wakePacked has ada play in a container's first instance, and bob wait for its second.
func wakePacked(t *testing.T, options ...worldtest.Option) (*worldtest.World, *worldtest.Game, wire.Assign) {
	t.Parallel()
	w := worldtest.New(t, packedWorlds, options...)
	g, seat := w.Wake("ada", "home")
	g.Admit(seat.Ticket)
	w.Join("bob", "home")
	return w, g, expectAssign(g.Link())
}

func TestPackingFillsAContainerAndEndsItWithItsLastInstance(t *testing.T) {
	w, g, assign := wakePacked(t)
	require.Equal(t, "Meadow", assign.Map)
	require.Equal(t, map[string]int{"game": g.Container.Ports["game-2"]}, assign.Ports)
	second, instance := bootAssigned(w, g, assign)
	require.Equal(t, g.Container.ID, instance.ContainerID)
	seat := w.Seat("bob", "home")
	require.Equal(t, assign.Ports, seat.Connection.Ports)
	second.Ask(fmt.Sprintf(`{"type":"admit","ticket":%q}`, seat.Ticket)).Is("admitted")
	require.Len(t, w.Games(), 1)

	g.Done()
	w.AwaitInstance(g.Assignment.InstanceID, wire.Stopped)
	w.Settle()
	require.True(t, g.Running())
	w.Join("cy", "home")
	again := expectAssign(second)
	require.Equal(t, g.Container.Ports["game"], again.Ports["game"], "the free slot is used again")
	third, _ := bootAssigned(w, g, again)
	w.Seat("cy", "home")

	w.Join("dee", "home")
	next := w.NextGame()
	next.Boot()
	w.Seat("dee", "home")
	w.Join("eve", "other")
	require.NotSame(t, next, w.NextGame(), "collections share no container")

	second.Send(`{"type":"done"}`)
	third.Send(`{"type":"done"}`)
	g.AwaitStop()
}

func TestPackingRepeatsAnAssignThatMayBeLost(t *testing.T) {
	w, g, assign := wakePacked(t)
	w.Restart()
	g.Hello()
	require.Equal(t, assign.InstanceID, expectAssign(g.Link()).InstanceID)
	bootAssigned(w, g, assign)
	require.Equal(t, assign.InstanceID, w.Seat("bob", "home").InstanceID)
}

func TestPackingBehindMappedPorts(t *testing.T) {
	w, g, assign := wakePacked(t, worldtest.Address(func(c *providers.Container) { c.Mapped = true }))
	require.Equal(t, map[string]int{"game": 7778}, assign.Ports)
	bootAssigned(w, g, assign)
	require.Equal(t, g.Container.Ports["game-2"], w.Seat("bob", "home").Connection.Ports["game"])
}

func TestPackingLosesEveryInstanceOfADeadContainer(t *testing.T) {
	w, g, assign := wakePacked(t)
	bootAssigned(w, g, assign)
	g.Kill()
	w.AwaitInstance(g.Assignment.InstanceID, wire.Failed)
	w.AwaitInstance(assign.InstanceID, wire.Failed)
}

func TestPackingGivesUpOnAGameThatIgnoresAssign(t *testing.T) {
	w, g, assign := wakePacked(t)
	w.Advance(3 * time.Minute)
	w.AwaitInstance(assign.InstanceID, wire.Failed)
	w.Eventually("another container", func() bool {
		w.Join("bob", "home")
		w.Advance(time.Second)
		return len(w.Games()) == 2
	})
	require.True(t, g.Running())
	require.False(t, g.Link().Has("assign"))
}

func TestPackingWaitsForCapacityTogether(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, packedWorlds)
	w.Memory.SetCapacity(0)
	w.Join("ada", "home")
	w.AwaitReason("bob", "home", wire.ReasonNoCapacity)
	w.Settle()
	w.Memory.SetCapacity(1)
	g := w.NextGame()
	g.Boot()
	bootAssigned(w, g, expectAssign(g.Link()))
	require.NotEqual(t, w.Seat("ada", "home").InstanceID, w.Seat("bob", "home").InstanceID)
}

func TestPackingReplacesAnInstanceThatLostItsOnlyCarrier(t *testing.T) {
	w, g, assign := wakePacked(t)
	g.Done()
	w.AwaitInstance(assign.InstanceID, wire.Stopped)
	g.AwaitStop()
	w.NextGame().Boot()
	w.Seat("bob", "home")
}

func TestPackingPutsNothingNewInAnOldRevision(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, packedWorlds)
	g, _ := w.Wake("ada", "home")
	w.Apply(strings.Replace(packedWorlds, "name: game,", "name: game, version: v2,", 1))
	require.Equal(t, "v2", w.NextGame().Build.Version)
	require.False(t, g.Link().Has("assign"))
}

func TestPackingTheDemoIntoOneProcess(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	p, err := process.New(process.Options{Installation: "packing", Dir: t.TempDir(), Host: "127.0.0.1", PortLow: 23400, PortHigh: 23499})
	require.NoError(t, err)
	file := strings.NewReplacer("command: [game]", fmt.Sprintf("command: [%q, game]", self), "max_shards: 9", "min_shards: 2, max_shards: 2").Replace(packedWorlds)
	w := worldtest.New(t, file, worldtest.Providers(reconcile.Provider{Name: "process", Provider: p}))
	processes := func() int {
		listed, err := p.List(t.Context())
		require.NoError(t, err)
		return len(listed)
	}
	enter := func(name string) (*player.Player, wire.Joined) {
		seat := w.Seat(name, "home")
		entered, err := player.Dial(t.Context(), seat.Connection.URL, seat.Ticket)
		require.NoError(t, err)
		t.Cleanup(entered.Close)
		return entered, seat
	}
	_, first := enter("ada")
	bob, second := enter("bob")
	require.NotEqual(t, first.Connection.URL, second.Connection.URL)
	require.Equal(t, 1, processes())

	require.Equal(t, 200, w.Do("POST", "/v1/instances/"+first.InstanceID+"/drain", w.Token("admin", "admin"), nil).Status)
	w.AwaitInstance(first.InstanceID, wire.Stopped)
	_, third := enter("cy")
	require.Equal(t, first.Connection.URL, third.Connection.URL)
	_, err = bob.Count(t.Context())
	require.NoError(t, err)
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM game_server_containers`))

	w.Archive("home")
	w.Eventually("the process to go", func() bool { return processes() == 0 })
	require.Zero(t, w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`))
}
