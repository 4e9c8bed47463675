package manager_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/manager"
)

func TestAMissingDriverIsRefusedBeforeAnyStoreIsOpened(t *testing.T) {
	c, err := config.Parse("c.yaml", []byte("providers: [{name: eu, kind: custom, driver: nomad}]"))
	require.NoError(t, err)
	for want, drivers := range map[string]manager.Drivers{
		`provider eu: this binary has no driver "nomad", nor any other`:   nil,
		`provider eu: this binary has no driver "nomad"; choose from ecs`: {{Name: "ecs"}},
		`provider eu: this binary has two drivers called "nomad"`:         {{Name: "nomad"}, {Name: "nomad"}},
	} {
		_, err := manager.Open(t.Context(), manager.Options{Config: c, Drivers: drivers})
		require.ErrorContains(t, err, want)
	}
}
