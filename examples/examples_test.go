package examples_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
)

func TestEveryExampleParses(t *testing.T) {
	paths, err := filepath.Glob("*.yaml")
	require.NoError(t, err)
	require.Subset(t, paths, []string{"mmo.yaml", "worlds.yaml"})
	_, err = config.Load("hosts/worldtree.yaml")
	require.NoError(t, err)
	for _, path := range append(paths, "hosts/worlds.yaml") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		worlds, err := config.ParseWorlds(path, text)
		require.NoError(t, err)
		require.NotEmpty(t, worlds.Proxies, path)
	}
}
