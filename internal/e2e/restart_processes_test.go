//go:build unix

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
)

// The test binary is also `worldtree serve`, which saves linking that.
func init() {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(cli.Run(cli.WithSignals(context.Background()), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
}

// farm is `worldtree serve` processes on an empty database, behind a balancer that repeats nothing.
type farm struct {
	t                             *testing.T
	url, self, dir                string
	database, redis, settingsFile string
	db                            *pgxpool.Pool
	// misrouted counts the requests that the balancer sent to a replica that did not answer.
	misrouted atomic.Int32

	mu    sync.Mutex
	ready []*served
	turn  int
}

// served is one process.
type served struct {
	*child.Child
	url, logFile string
}

func (s *served) log() string {
	text, _ := os.ReadFile(s.logFile)
	return string(text)
}

// newFarm takes a worldtree.yaml.
func newFarm(t *testing.T, settings string) *farm {
	f := &farm{t: t, dir: t.TempDir(), database: stores.Database(t), redis: stores.RealRedis(t)}
	f.settingsFile = filepath.Join(f.dir, "worldtree.yaml")
	require.NoError(t, os.WriteFile(f.settingsFile, []byte(settings), 0o600))
	var err error
	f.self, err = os.Executable()
	require.NoError(t, err)
	f.db, err = pgxpool.New(t.Context(), f.database)
	require.NoError(t, err)
	t.Cleanup(f.db.Close)

	front := httptest.NewServer(&httputil.ReverseProxy{
		Transport: &http.Transport{MaxIdleConnsPerHost: 64},
		Rewrite: func(r *httputil.ProxyRequest) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.turn++; len(f.ready) > 0 {
				to, _ := url.Parse(f.ready[f.turn%len(f.ready)].url)
				r.SetURL(to)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, _ error) {
			if r.Context().Err() == nil {
				f.misrouted.Add(1)
			}
			w.WriteHeader(http.StatusBadGateway)
		},
	})
	t.Cleanup(front.Close)
	f.url = front.URL
	return f
}

// launch starts a replica and does not wait for it.
func (f *farm) launch(env ...string) *served {
	log, err := os.CreateTemp(f.dir, "log")
	require.NoError(f.t, err)
	require.NoError(f.t, log.Close())
	env = append([]string{
		"WORLDTREE_DATABASE_URL=" + f.database, "WORLDTREE_REDIS_URL=" + f.redis, "WORLDTREE_URL=" + f.url, "WORLDTREE_SECRET=" + worldtest.Secret,
	}, env...)
	c, err := child.Start(log.Name(), env, f.self, "serve", "--listen", "127.0.0.1:0", "--config", f.settingsFile)
	require.NoError(f.t, err)
	s := &served{Child: c, logFile: log.Name()}
	f.t.Cleanup(func() {
		if c.Kill(); f.t.Failed() {
			f.t.Log(c.Explain(fmt.Errorf("the log of %s", s.url)))
		}
	})
	return s
}

var servingLine = regexp.MustCompile(`"msg":"serving","address":"([^"]+)"`)

// admit waits for a replica, and has the balancer send it requests for as long as its /readyz agrees.
func (f *farm) admit(s *served) *served {
	require.NoError(f.t, s.Await(f.t.Context(), func(ctx context.Context) error {
		found := servingLine.FindStringSubmatch(s.log())
		if found == nil {
			return errors.New("it does not serve")
		}
		s.url = "http://" + found[1]
		return client.New(s.url, "").Ready(ctx)
	}))
	list := func(ready bool) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.ready = slices.DeleteFunc(f.ready, func(other *served) bool { return other == s }); ready {
			f.ready = append(f.ready, s)
		}
	}
	list(true)
	go func() {
		for probe := client.New(s.url, ""); !s.Ended(); time.Sleep(20 * time.Millisecond) {
			list(probe.Ready(context.Background()) == nil)
		}
		list(false)
	}()
	return s
}

// roll replaces each replica in turn with a new one.
func (f *farm) roll(replicas []*served, env ...string) {
	for i, old := range replicas {
		replicas[i] = f.admit(f.launch(env...))
		require.NoError(f.t, old.Stop())
		require.Contains(f.t, old.log(), `"msg":"stopped"`)
		require.NotContains(f.t, old.log(), `"level":"ERROR"`)
	}
}

// killGames ends the games, which outlive the replicas.
func (f *farm) killGames() {
	settings, err := config.Load(f.settingsFile)
	require.NoError(f.t, err)
	settings.Providers = settings.Providers[:1]
	s, err := manager.Open(context.Background(), manager.Options{
		DatabaseURL: f.database, RedisURL: f.redis, Secret: worldtest.Secret, Config: settings, Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(f.t, err)
	defer s.Close()
	require.NoError(f.t, s.KillAll(context.Background()))
}

func (f *farm) token(secret string, role auth.Role, sub string) string {
	tokens, err := auth.New(secret)
	require.NoError(f.t, err)
	token, err := tokens.Mint(role, sub, time.Hour)
	require.NoError(f.t, err)
	return token
}

func (f *farm) count(query string) (n int64) {
	require.NoError(f.t, f.db.QueryRow(f.t.Context(), query).Scan(&n))
	return n
}

func (f *farm) exec(statement string, args ...any) {
	_, err := f.db.Exec(f.t.Context(), statement, args...)
	require.NoError(f.t, err)
}

func (f *farm) until(what string, condition func() bool) {
	f.t.Helper()
	for began := time.Now(); !condition(); time.Sleep(10 * time.Millisecond) {
		require.Less(f.t, time.Since(began), child.Timeout, "waiting for %s", what)
	}
}
