package saves_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAKeptSnapshotIsRestoredAndCopiedWithoutBeingStoredTwice(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, worldtest.Worlds("max_players: 4", "owner: olga")), t.Context()
	olga, admin := w.Player("olga"), w.Token(auth.Admin, "admin")
	terrainOf := func(proxy string) []byte {
		return w.Do("GET", "/v1/proxies/"+proxy+"/saves/world/terrain/content", admin, nil).Body
	}
	var kept wire.Collection
	last := w.PlayOnce("1", func(g *worldtest.Game, _ wire.Admitted) {
		var err error
		require.Equal(t, 200, w.PutTerrain(g, 0, worldtest.Terrain("dry")).Status)
		g.Save("world", "day", 0, "1").Is("saved")
		kept, err = olga.KeepSnapshot(ctx, "home", wire.NewSnapshot{Name: "Before the flood"})
		require.NoError(t, err)
		require.Equal(t, 200, w.PutTerrain(g, 1, worldtest.Terrain("wet")).Status)
		g.Save("world", "flood", 0, "true").Is("saved")
	})
	_, err := olga.KeepSnapshot(ctx, "home", wire.NewSnapshot{Name: kept.Name})
	require.Equal(t, wire.Conflict, client.CodeOf(err))
	require.Len(t, w.History("home"), 1, "a snapshot is no run")

	chunks := w.Count(`SELECT count(*) FROM chunks`)
	copied, err := w.Admin().CopyProxy(ctx, "home", wire.NewCopy{Name: "Dry", CollectionID: kept.ID})
	require.NoError(t, err)
	require.Equal(t, chunks, w.Count(`SELECT count(*) FROM chunks`))
	require.Contains(t, w.ReadSave(copied.ID, "world/day"), `"data":1`)
	require.Contains(t, w.ReadSave(copied.ID, "world/flood"), `"data":null`)

	_, err = olga.Restore(ctx, "home", kept.ID)
	require.NoError(t, err)
	require.True(t, bytes.Equal(worldtest.Terrain("dry"), terrainOf("home")))
	storage, err := olga.Storage(ctx, "home")
	require.NoError(t, err)
	require.Equal(t, kept.ID, storage.StandsAt)
	_, err = olga.Restore(ctx, "home", storage.UndoCollectionID)
	require.NoError(t, err)
	require.True(t, bytes.Equal(worldtest.Terrain("wet"), terrainOf("home")))

	require.Equal(t, wire.NotFound, client.CodeOf(olga.DeleteSnapshot(ctx, "home", last)))
	require.NoError(t, olga.DeleteSnapshot(ctx, "home", kept.ID))
	require.Equal(t, wire.Conflict, client.CodeOf(olga.EraseProxy(ctx, "home")), "it has not ended")
	require.Equal(t, 204, w.Do("DELETE", "/v1/proxies/home", admin, nil).Status)
	require.NoError(t, olga.EraseProxy(ctx, "home"))
	require.Zero(t, w.Count(`SELECT count(*) FROM game_server_proxies WHERE name = 'Home'`))
	require.True(t, bytes.Equal(worldtest.Terrain("dry"), terrainOf(copied.ID)))
}
