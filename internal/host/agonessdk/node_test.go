package agonessdk_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/agonessdk"
	"github.com/worldtree/worldtree/providers"
)

func TestOfficialNodeSDK(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js is not installed")
	}
	if _, err := os.Stat("testdata/node/node_modules"); err != nil {
		t.Skip("the Agones SDK is not installed: run make test, or npm ci in testdata/node")
	}
	g := start(t, providers.Health{})
	ctx, cancel := context.WithTimeout(t.Context(), 2*timeout)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "testdata/node/game.js")
	node.Env = append(os.Environ(), "AGONES_SDK_GRPC_PORT="+g.grpcPort, "no_grpc_proxy=localhost")
	node.Stderr = os.Stderr
	stdin, err := node.StdinPipe()
	require.NoError(t, err)
	stdout, err := node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	lines := bufio.NewScanner(stdout)
	says := func(want string) {
		t.Helper()
		require.True(t, lines.Scan(), "the game ended early")
		require.JSONEq(t, want, lines.Text())
	}

	says(`{"spare": true}`)
	<-g.Ready()
	require.True(t, g.Available())
	g.Allocate(map[string]string{"MAP": "forêt"})
	says(`{"name": "one", "map": "forêt", "address": "127.0.0.1",
		"addresses": [{"type": "ExternalIP", "address": "127.0.0.1"}],
		"ports": [{"name": "beacon", "port": 12345}, {"name": "game", "port": 7777}],
		"health": {"disabled": false, "periodSeconds": 10, "failureThreshold": 10, "initialDelaySeconds": 120}}`)
	says(`{"labels": {"agones.dev/sdk-mode": "raid"}, "note": "a b/c",
		"counters": {"rooms": {"count": 4, "capacity": 10}}, "count": 4,
		"lists": {"players": {"capacity": 5, "valuesList": ["b"]}}, "values": ["b"],
		"badLabel": 3, "overflow": 2}`)
	require.Eventually(t, g.Pinged, timeout, 10*time.Millisecond)

	require.NoError(t, stdin.Close())
	says(`{"states": ["Scheduled", "Ready", "Reserved", "Ready", "Allocated", "Shutdown"]}`)
	require.NoError(t, node.Wait())
	require.ErrorIs(t, g.wait(), agonessdk.ErrShutdown)
}
