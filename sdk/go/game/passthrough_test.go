package game_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAPassthroughPortComesFromTheGameServer(t *testing.T) {
	sidecar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"status": {"ports": [{"name": "game", "port": 7042}, {"name": "voice-tcp", "port": 7043}, {"name": "voice-udp", "port": 7043}]}}`)
	}))
	defer sidecar.Close()
	t.Setenv("AGONES_SDK_HTTP_PORT", sidecar.URL[strings.LastIndex(sidecar.URL, ":")+1:])
	for name, want := range map[string]int{"game": 7042, "voice": 7043, "other": 0} {
		t.Setenv("PORT_"+strings.ToUpper(name), wire.PortPassthrough)
		port, err := game.Port(name)
		require.Equal(t, want, port)
		require.Equal(t, want == 0, err != nil)
	}
}
