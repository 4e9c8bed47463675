package e2e_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// onlyHosts begins a worldtree.yaml under which no game runs.
const onlyHosts = "providers: [{name: machines, kind: hosts}]\n"

func dialSocket(ctx context.Context, url, token string) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPHeader: http.Header{}}
	if token != "" {
		options.HTTPHeader.Set("Authorization", "Bearer "+token)
	}
	conn, _, err := websocket.Dial(ctx, url, options) //nolint:bodyclose // Dial closes it.
	return conn, err
}

// closeCode reads a socket to its end.
func closeCode(ctx context.Context, conn *websocket.Conn) websocket.StatusCode {
	for {
		if _, _, err := conn.Read(ctx); err != nil {
			return websocket.CloseStatus(err)
		}
	}
}

// beginStop returns once a replica has begun to send its sockets away. wait returns when it has stopped.
func beginStop(t *testing.T, w *worldtest.World) (wait func()) {
	conn, err := dialSocket(t.Context(), w.URL+"/v1/events", "")
	require.NoError(t, err)
	var stopping sync.WaitGroup
	stopping.Go(w.Stop)
	t.Cleanup(stopping.Wait)
	require.Equal(t, websocket.StatusServiceRestart, closeCode(t.Context(), conn))
	return stopping.Wait
}

func TestSocketsLeaveSpreadOverTime(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Config(func(c *config.Config) {
		c.Providers = []config.Provider{{Name: "machines", Kind: config.KindHosts}}
	}))
	const each = 40
	var reading sync.WaitGroup
	closed := map[string][]time.Time{}
	for path, token := range map[string]string{"/v1/events": "", "/v1/link": "", protocol.Path: w.Token(auth.Host, "eu-1")} {
		times := make([]time.Time, each)
		closed[path] = times
		for i := range each {
			conn, err := dialSocket(t.Context(), w.URL+path, token)
			require.NoError(t, err)
			reading.Go(func() {
				assert.Equal(t, websocket.StatusServiceRestart, closeCode(t.Context(), conn), path)
				times[i] = time.Now()
			})
		}
	}
	began := time.Now()
	w.Stop()
	reading.Wait()
	for path, times := range closed {
		// They get 1.2 s. A slow machine only makes them later.
		slices.SortFunc(times, time.Time.Compare)
		require.Greater(t, times[each*3/4].Sub(began), 200*time.Millisecond, path)
	}
}

func TestALinkMovesOnlyAfterItsSaveIsAnswered(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Config(func(c *config.Config) { c.Shutdown.Spread = 0 }))
	g, _ := w.Wake("ada", "home")
	hold, err := w.DB.Begin(t.Context())
	require.NoError(t, err)
	defer hold.Rollback(context.Background()) //nolint:errcheck // it has ended, unless the test failed
	_, err = hold.Exec(t.Context(), `LOCK TABLE saves`)
	require.NoError(t, err)
	g.Send(`{"type":"save","id":"last","scope":"world","key":"k","data":"kept"}`)
	w.Eventually("the save to wait", func() bool {
		return w.Count(`SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'saves'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`) > 0
	})

	wait := beginStop(t, w)
	require.NoError(t, hold.Rollback(t.Context()))
	require.Equal(t, 1012, g.Link().Closed())
	require.True(t, g.Link().Has("saved"))
	wait()
}

func TestAStoppingReplicaRecordsItsStartAndLeavesNoLease(t *testing.T) {
	t.Parallel()
	started, release := make(chan struct{}), make(chan struct{})
	slow := &hooked{started: func() { close(started); <-release }}
	w := worldtest.New(t, worldtest.Plain, func(w *worldtest.World) { slow.Provider = w.Memory },
		worldtest.Providers(reconcile.Provider{Name: "memory", Provider: slow}))
	w.Join("ada", "home")
	<-started
	wait := beginStop(t, w)
	close(release)
	wait()
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM game_server_containers WHERE state = 'running'`))
	require.Zero(t, w.Count(`SELECT count(*) FROM agenda WHERE leased_until <> 'epoch'`))
}

func TestANewLinkKeyEndsTheOldLinkTokens(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Auto())
	w.Seat("ada", "home")
	leaked := w.Games()[0].Assignment.Token
	require.Equal(t, wire.Invalid, w.Do("GET", "/v1/link", leaked, nil).Problem().Code, "it lacks only the upgrade")

	_, err := w.DB.Exec(t.Context(), `UPDATE installation SET link_key = uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())`)
	require.NoError(t, err)
	w.Restart()
	require.Equal(t, wire.Unauthenticated, w.Do("GET", "/v1/link", leaked, nil).Problem().Code)
	require.NotEmpty(t, w.Seat("ada", "other").Ticket)
}

func TestTheShutdownSettings(t *testing.T) {
	t.Parallel()
	defaults := config.Default().Shutdown
	require.Zero(t, defaults.DelayOn(true))
	require.Equal(t, 5*time.Second, defaults.DelayOn(false))
	c, err := config.Parse("worldtree.yaml", []byte(onlyHosts+"shutdown: {delay: 0s}"))
	require.NoError(t, err)
	require.Zero(t, c.Shutdown.DelayOn(false))
	require.Equal(t, defaults.Spread, c.Shutdown.Spread)
	for _, bad := range []string{"delay: 11m", "spread: 1h", "spread: -1s", "dely: 1s"} {
		_, err := config.Parse("worldtree.yaml", []byte(onlyHosts+"shutdown: {"+bad+"}"))
		key, _, _ := strings.Cut(bad, ":")
		require.ErrorContains(t, err, key)
	}
}
