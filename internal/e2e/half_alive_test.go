package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var minuteTimeout = worldtest.Config(func(c *config.Config) { c.LinkTimeout = wire.Duration(time.Minute) })

// readOnly does to the test's database what a managed service does to a full one. Its sessions stay read-only until they end.
func readOnly(t *testing.T, w *worldtest.World) (end func()) {
	conn, err := pgx.Connect(t.Context(), stores.Direct(t, w.DB.Config().ConnString()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	set := func(value string) {
		_, err := conn.Exec(t.Context(), fmt.Sprintf("ALTER DATABASE %s SET default_transaction_read_only = %s", conn.Config().Database, value))
		require.NoError(t, err)
		w.DB.Reset()
	}
	endSessions := func() {
		_, err = conn.Exec(t.Context(), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
		require.NoError(t, err)
	}
	set("on")
	endSessions()
	return func() {
		if set("off"); conn.Config().ConnString() != w.DB.Config().ConnString() {
			endSessions() // a pooler's are out of the manager's reach
		}
	}
}

func awaitReady(w *worldtest.World, status int) {
	w.Eventually(fmt.Sprint("/readyz to answer ", status), func() bool { return w.Do("GET", "/readyz", "", nil).Status == status })
}

func TestAStoreThatTakesNoWritesCostsNoGameAndNoLastSave(t *testing.T) {
	t.Parallel()
	for cause, fault := range map[string]func(*testing.T, *worldtest.World) func(){
		"read-only": readOnly,
		"is locked": func(t *testing.T, w *worldtest.World) func() { return w.Hold("LOCK TABLE saves") },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			w := worldtest.New(t, worldtest.Plain, minuteTimeout)
			playing, seat := w.Wake("ada", "other")
			ada := playing.Admit(seat.Ticket)
			draining, _ := w.Wake("bob", "home")
			w.Archive("home")
			draining.Expect("drain")

			end := fault(t, w)
			awaitReady(w, http.StatusServiceUnavailable)
			w.Eventually("the cause in the log", func() bool { return strings.Contains(w.Log(), cause) })
			draining.Save("world", "k", 0, `"last"`).Refused(wire.Unavailable)
			w.Clock.Advance(time.Hour)
			end()
			awaitReady(w, http.StatusOK)

			w.Settle()
			draining.Save("world", "k", 0, `"last"`).Is("saved")
			draining.Done()
			require.True(t, w.AwaitInstance(draining.Assignment.InstanceID, wire.Stopped).Saved)
			playing.Leave(ada, "1").Is("left")
		})
	}
}

// No probe can see a locked row, and the replica that plans need not be the one that holds the link.
func TestAGameThatWaitsForALockedRowIsNeitherSilentNorLate(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, minuteTimeout)
	other := w.AddReplica().Server.Backend
	g, _ := w.Wake("ada", "home")
	g.Save("world", "k", 0, "1").Is("saved")
	w.Archive("home")
	g.Expect("drain")
	neighbour, seat := w.Wake("bob", "other")

	release := w.Hold("SELECT FROM saves FOR UPDATE")
	g.Send(`{"type":"save","id":1,"scope":"world","key":"k","revision":1,"data":"last"}`)
	w.Eventually("the other replica to hear of the delay", func() bool { return !other.Delays.Last(g.Assignment.InstanceID).IsZero() })
	neighbour.Admit(seat.Ticket)
	g.Expect("error").Refused(wire.Unavailable)

	// It has gone on like this since before its deadlines.
	_, err := w.DB.Exec(t.Context(), "UPDATE game_server_instances SET drain_at = $1::timestamptz - interval '11 minutes', drain_until = $1::timestamptz - interval '1 minute', "+
		"seen_at = $1::timestamptz - interval '11 minutes' WHERE id = $2", w.Clock.Now(), g.Assignment.InstanceID)
	require.NoError(t, err)
	release()
	w.Settle()
	g.Save("world", "k", 1, `"last"`).Is("saved")
	g.Done()
	require.True(t, w.AwaitInstance(g.Assignment.InstanceID, wire.Stopped).Saved)
}

func TestAReplicaFindsTheWriter(t *testing.T) {
	t.Parallel()
	stores.NeedPostgresProgram(t)
	var servers [2]*url.URL
	for n := range servers {
		server, err := localdb.StartPostgres(t.Context(), localdb.PostgresOptions{Dir: stores.Folder(t), Throwaway: true})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, server.Stop()) })
		servers[n], err = url.Parse(server.URL())
		require.NoError(t, err)
		_, err = postgres.Migrate(t.Context(), server.URL())
		require.NoError(t, err)
	}
	run := func(at *url.URL, statements ...string) {
		conn, err := pgx.Connect(t.Context(), at.String())
		require.NoError(t, err)
		defer conn.Close(t.Context())
		for _, sql := range statements {
			_, err = conn.Exec(t.Context(), sql)
			require.NoError(t, err)
		}
	}
	password, _ := servers[0].User.Password()
	run(servers[1], "ALTER ROLE CURRENT_USER PASSWORD '"+password+"'")
	both := *servers[0]
	both.Host += "," + servers[1].Host
	s, err := postgres.Open(t.Context(), both.String(), &clock.Clock{})
	require.NoError(t, err)
	defer s.Close()
	first, err := s.InstallationGet(t.Context())
	require.NoError(t, errors.Join(err, s.Probe(t.Context())))

	// The first is demoted, and keeps its connections.
	run(servers[0], "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
	require.Eventually(t, func() bool { return errors.Is(s.Probe(t.Context()), postgres.ErrReadOnly) }, worldtest.Timeout, time.Millisecond)
	require.NoError(t, s.Probe(t.Context()))
	second, err := s.InstallationGet(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, first.ID, second.ID)
	require.NoError(t, s.AgendaEnqueueAll(t.Context()))
}

// erring fails every start while it has an error.
type erring struct {
	providers.Provider
	with atomic.Pointer[error]
}

func (f *erring) Start(ctx context.Context, id string, b providers.Build, a providers.Assignment) (providers.Container, error) {
	if err := f.with.Load(); err != nil && b.Revision > 1 {
		return providers.Container{}, *err
	}
	return f.Provider.Start(ctx, id, b, a)
}

func TestOnlyABuildsOwnFaultStallsItsRevision(t *testing.T) {
	t.Parallel()
	for serving, failure := range map[int]error{2: errors.New("connection reset"), 1: fmt.Errorf("%w: no such program", providers.ErrBadBuild)} {
		t.Run(failure.Error(), func(t *testing.T) {
			t.Parallel()
			p := &erring{}
			p.with.Store(&failure)
			w := worldtest.New(t, worldtest.Plain, worldtest.Auto(), func(w *worldtest.World) {
				p.Provider = w.Memory
				worldtest.Providers(reconcile.Provider{Name: "memory", Provider: p})(w)
			})
			w.Enter("ada", "other")
			w.Apply(strings.Replace(worldtest.Plain, "command: [game]", "command: [game, new]", 1))
			w.Eventually("three failed starts", func() bool {
				w.Join("bob", "home")
				w.Advance(time.Second)
				return w.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'`) >= 6 || w.Count(`SELECT serving FROM builds`) == 1
			})
			require.Equal(t, serving, w.Count(`SELECT serving FROM builds`))
			p.with.Store(nil)
			w.Advance(time.Minute)
			w.Enter("bob", "home")
		})
	}
}

func TestAFixedBuildStartsAtOnce(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 4", "always_on: true"), worldtest.Play(func(g *worldtest.Game) error {
		if g.Build.Revision == 1 {
			return errors.New("exit status 1")
		}
		return g.Auto()
	}))
	w.Eventually("a back-off of a minute", func() bool {
		w.Advance(5 * time.Second)
		return w.Count(`SELECT count(*) FROM agenda WHERE (backoff #>> '{main,retry_at}')::timestamptz > $1`, w.Clock.Now().Add(50*time.Second)) == 1
	})
	w.Apply(strings.Replace(worldtest.Worlds("max_players: 4", "always_on: true"), "command: [game]", "command: [game, fixed]", 1))
	w.AwaitProxy("home", wire.Running)
}
