package webhooks_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

func TestRetryAfterPutsOffAnEventOrAllOfThem(t *testing.T) {
	t.Parallel()
	// Each refuses its first request, and asks for a day's wait.
	refusing := func(name string, status int, calls *atomic.Int32) config.Webhook {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if calls.Add(1) == 1 {
				w.Header().Set("Retry-After", "86400")
				w.WriteHeader(status)
			}
		}))
		t.Cleanup(server.Close)
		return config.Webhook{Name: name, URL: server.URL, SecretEnv: "HOOK_SECRET", Events: []string{"instance.ready"}}
	}
	var busy, faulty atomic.Int32
	hooks := []config.Webhook{refusing("busy", 429, &busy), refusing("faulty", 500, &faulty)}
	s := site{World: worldtest.New(t, worlds, worldtest.Auto(), worldtest.Config(func(c *config.Config) { c.Webhooks = hooks }))}
	s.Enter("ada", "home")
	s.until("both to be put off for an hour", func() bool {
		return s.Count(`SELECT count(*) FROM webhook_events WHERE due_at - $1 BETWEEN '55 minutes' AND '1 hour'`, s.Clock.Now()) == 2
	})

	s.Apply("proxies: [{code: next, name: Next, profile: plain, always_on: true}]")
	s.until("the next event to reach one", func() bool { return faulty.Load() == 2 })
	s.Clock.Advance(30 * time.Minute)
	s.Apply("proxies: [{code: last, name: Last, profile: plain, always_on: true}]")
	s.until("the last event to reach one", func() bool { return faulty.Load() == 3 })
	require.EqualValues(t, 1, busy.Load())

	s.Clock.Advance(30 * time.Minute)
	s.delivered()
	require.EqualValues(t, 4, busy.Load())
	require.EqualValues(t, 4, faulty.Load())
}
