package saves_test

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestARestoreThatMeetsAJoinIsSeenWholeOrRefused(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	first := w.PlayOnce(`"old"`, func(*worldtest.Game, wire.Admitted) {})
	w.PlayOnce(`"new"`, func(*worldtest.Game, wire.Admitted) {})
	for range 5 {
		var restoring sync.WaitGroup
		var err error
		restoring.Go(func() { _, err = w.Admin().Restore(t.Context(), "home", first) })
		w.PlayOnce(`"new"`, func(_ *worldtest.Game, ada wire.Admitted) {
			restoring.Wait()
			if err == nil {
				require.Equal(t, `"old"`, string(ada.Data))
			} else {
				require.Equal(t, wire.Conflict, client.CodeOf(err))
				require.Equal(t, `"new"`, string(ada.Data))
			}
		})
	}
}

func TestADownloadOutlivesANewerSave(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	old := bytes.Repeat(worldtest.Terrain("a"), 30) // more than the sockets can buffer
	require.Equal(t, 200, w.PutTerrain(g, 0, old).Status)

	r, err := http.NewRequestWithContext(t.Context(), "GET", w.URL+worldtest.TerrainPath, nil)
	require.NoError(t, err)
	r.Header.Set("Authorization", "Bearer "+g.Assignment.Token)
	download, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer download.Body.Close()
	require.Equal(t, 200, w.PutTerrain(g, 1, worldtest.Terrain("b")).Status)
	got, err := io.ReadAll(download.Body)
	require.NoError(t, err)
	require.True(t, bytes.Equal(old, got))
}
