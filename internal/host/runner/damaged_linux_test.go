package runner_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
)

func TestADamagedRecordHarmsNoOtherContainer(t *testing.T) {
	r := open(t, options(t.TempDir()))
	sound, hurt := r.start(script("exec sleep 300")), r.start(script("echo $$; exec sleep 300"))
	require.Eventually(t, func() bool { return strings.HasSuffix(r.log(hurt, 100), "\n") }, patience, tick)
	pid, err := strconv.Atoi(strings.TrimSpace(r.log(hurt, 100)))
	require.NoError(t, err)
	game := proctree.Identify(pid)

	require.NoError(t, os.Truncate(filepath.Join(r.dir, "containers", hurt.ID+".json"), 100))
	for path, text := range map[string]string{
		"containers/ended.json": "garbage", "spares/ended": "", "containers/foreign.json": `{"id":"foreign","installation":"other","ho`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(r.dir, path), []byte(text), 0o600))
	}
	listed := map[string]providers.Container{}
	for _, c := range r.list() {
		listed[c.ID] = c
	}
	require.Len(t, listed, 3)
	require.Equal(t, sound.ProviderID, listed[sound.ID].ProviderID)
	require.Contains(t, listed, hurt.ID)
	require.Empty(t, listed[hurt.ID].Exit, "its game plays on")
	require.Contains(t, listed["ended"].Exit, "damaged")
	require.True(t, listed["ended"].Lost)

	_, err = r.Usage(nil)
	require.NoError(t, err)
	claiming := script("exec sleep 300")
	claiming.SDK = providers.SDKAgones // A start of this looks through the spares.
	r.start(claiming)

	require.True(t, game.Alive())
	for _, id := range []string{hurt.ID, "ended", "foreign"} {
		require.NoError(t, r.Stop(t.Context(), id, patience))
	}
	require.False(t, game.Alive())
	require.Len(t, r.list(), 2)
	require.FileExists(t, filepath.Join(r.dir, "containers/foreign.json"))
}
