package process_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/process"
)

func TestABuildWithAnArchiveIsLeftToHosts(t *testing.T) {
	var p process.Provider
	require.True(t, p.Fits(providers.Build{Command: []string{"./game"}}))
	require.False(t, p.Fits(providers.Build{Command: []string{"./game"}, Archive: &providers.Archive{}}))
}
