package agent

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
)

func TestAFailedPullIsTemporaryUntilItRepeatsOrLasts(t *testing.T) {
	for status, want := range map[int][]bool{
		http.StatusBadGateway: {true, true, true, true},
		http.StatusNotFound:   {true, true, false, false},
		http.StatusOK:         {true, true, false, false}, // with the wrong checksum
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		defer server.Close()
		c, err := openCache(t.TempDir(), slog.New(slog.DiscardHandler), func() {})
		require.NoError(t, err)
		a := providers.Archive{URL: server.URL, SHA256: strings.Repeat("a", 64)}
		for pull, temporary := range want {
			c.want(t.Context(), a, time.Now().Add(time.Minute)) // when the next pull is due
			c.pulls.Wait()
			state := c.want(t.Context(), a, time.Now())
			require.Equal(t, failed, state.State)
			require.Equal(t, temporary, state.Temporary, "status %d, pull %d", status, pull+1)
		}
		require.False(t, c.want(t.Context(), a, time.Now().Add(maxTemporary)).Temporary)
		c.pulls.Wait()
	}
}
