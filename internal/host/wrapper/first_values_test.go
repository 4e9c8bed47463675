//go:build unix

package wrapper_test

import (
	"io"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/host/wrapper"
	"github.com/worldtree/worldtree/providers"
)

func TestAWrappedGameFindsTheListsThatItsBuildDeclares(t *testing.T) {
	g, err := wrapper.Start(wrapper.Launch{
		Folder: t.TempDir(), Stdout: io.Discard, Stderr: io.Discard, Log: slog.New(slog.DiscardHandler),
		Build: providers.Build{
			Command: []string{"sh", "-c", "echo $AGONES_SDK_HTTP_PORT; exec sleep 60"},
			SDK:     providers.SDKAgones, Wrap: &providers.Wrap{Ready: providers.Readiness{Agones: true}},
			Agones: &providers.Fleet{Template: []byte(`{"spec": {"lists": {"maps": {"values": ["isle"], "capacity": 5}}}}`)},
		},
	})
	require.NoError(t, err)
	defer g.Stop(0)
	require.Eventually(t, func() bool { return len(g.LastLines()) > 0 }, time.Minute, 10*time.Millisecond)

	reply, err := http.Get("http://127.0.0.1:" + g.LastLines()[0] + "/v1beta1/lists/maps")
	require.NoError(t, err)
	defer reply.Body.Close()
	list, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.JSONEq(t, `{"name": "maps", "values": ["isle"], "capacity": "5"}`, string(list))
}
