package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAChangeOutlivesItsCollectionAndTheManager(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]worldtest.Option{"redis": nil, "miniredis": {worldtest.Miniredis()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, worldtest.New(t, worldtest.Worlds("max_players: 4", "password: swordfish"), append(options, worldtest.Demo())...))
		})
	}
}

func story(t *testing.T, w *worldtest.World) {
	ctx := t.Context()
	listed, err := client.Collect(w.Client("").Proxies(ctx, client.ProxyFilter{Sort: "name"}), 0)
	require.NoError(t, err)
	require.Len(t, listed, 2)
	require.Equal(t, []any{wire.Sleeping, true, wire.Sleeping, false}, []any{listed[0].State, listed[0].HasPassword, listed[1].State, listed[1].HasPassword})

	guest, err := w.Client("").Guest(ctx)
	require.NoError(t, err)
	play := func() (wire.Joined, *player.Player) {
		seat, err := w.Client(guest.Token).Join(ctx, "home", wire.Join{Password: "swordfish"}, worldtest.Timeout)
		require.NoError(t, err)
		require.Equal(t, wire.StatusReady, seat.Status, "%+v", seat)
		p, err := player.Dial(ctx, seat.Connection.URL, seat.Ticket)
		require.NoError(t, err)
		t.Cleanup(p.Close)
		return seat, p
	}
	first, p := play()
	tile := p.Welcome.You.Tile
	require.NoError(t, p.Place(ctx, tile, "tree"))
	_, err = p.Count(ctx)
	require.NoError(t, err)
	w.AwaitPlayers("home", 1)

	archived, err := w.Admin().Archive(ctx, first.CollectionID, wire.Stop{}, worldtest.Timeout)
	require.NoError(t, err)
	require.Equal(t, wire.Archived, archived.State)
	w.AwaitNoContainers()
	w.AwaitProxy("home", wire.Sleeping)
	w.AwaitPlayers("home", 0)

	w.Restart()
	second, p := play()
	require.NotEqual(t, first.CollectionID, second.CollectionID)
	require.Equal(t, []protocol.Thing{{Tile: tile, Kind: "tree", By: guest.Player}}, p.Welcome.Things)
	require.EqualValues(t, 1, *p.Welcome.Counter)

	history := w.History("home")
	require.Len(t, history, 2)
	require.Equal(t, 1, history[1].PeakPlayers)
	for n, want := range [][]wire.State{{wire.Running, wire.Ready, wire.Running}, {wire.Archived, wire.Stopped, wire.Gone}} {
		c, err := w.Admin().Collection(ctx, history[n].ID)
		require.NoError(t, err)
		require.Len(t, c.Instances, 1)
		require.Equal(t, want, []wire.State{c.State, c.Instances[0].State, c.Instances[0].Container.State})
	}
}
