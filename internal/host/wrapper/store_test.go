package wrapper_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAWorldWhoseObjectsAreLostNeverWakesEmpty(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	s := newShell(t, "folder: {}", "", worldtest.Config(func(c *config.Config) { c.Saves.Store = config.StoreURL("file://" + store) }))
	s.Seat("ann", "home")
	s.run("echo dug >map")
	require.True(t, s.archive("home").Saved)
	require.NoError(t, os.RemoveAll(s.dir+"/folders"))
	written, _ := filepath.Glob(store + "/*")
	require.NoError(t, os.Rename(written[0], store+"/hidden"))

	s.AwaitReason("ann", "home", wire.ReasonStartFailed)
	require.Positive(t, s.Count(`SELECT count(*) FROM game_server_instances WHERE reason LIKE '%the store has lost%'`))
	require.NoError(t, os.Rename(store+"/hidden", written[0]))
	s.Seat("ann", "home")
	require.Equal(t, "dug", s.run("cat map"))
}

func TestAWorldWakesOnTheHostThatHasItsFolder(t *testing.T) {
	t.Parallel()
	worlds, pipe := shellWorlds(t, "folder: {}", "")
	s := shell{hostsSite(t, worlds, "game"), pipe}
	dirs := map[string]string{"east": s.host("east"), "west": s.host("west")}
	for _, host := range []string{"west", "east"} {
		s.runOn("game", host)
		s.Seat("ann", "home")
		s.Apply("blueprint: [{build: game, hosts: [east, west]}]")
		for range 2 {
			require.True(t, s.archive("home").Saved)
			s.Seat("ann", "home")
			require.Contains(t, s.run("pwd"), dirs[host])
		}
		s.archive("home")
	}
}
