//go:build unix

package process_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
)

func TestAGameFindsTheCountersThatItsBuildDeclares(t *testing.T) {
	m, file := newMachine(t, 1), filepath.Join(t.TempDir(), "port")
	b := agones(0)
	b.Command = []string{"sh", "-c", `echo $AGONES_SDK_HTTP_PORT > "$0"; exec sleep 60`, file}
	b.Agones = &providers.Fleet{Template: []byte(`{"spec": {"counters": {"rooms": {"count": 1, "capacity": 10}}}}`)}
	m.start(m.manager(), b)
	var port []byte
	require.Eventually(t, func() bool { port, _ = os.ReadFile(file); return len(port) > 0 }, patience, tick)

	reply, err := http.Get("http://127.0.0.1:" + strings.TrimSpace(string(port)) + "/v1beta1/counters/rooms")
	require.NoError(t, err)
	defer reply.Body.Close()
	counter, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	require.JSONEq(t, `{"name": "rooms", "count": "1", "capacity": "10"}`, string(counter))
}
