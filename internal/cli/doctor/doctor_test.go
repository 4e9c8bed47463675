package doctor_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/cli/doctor"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/providers"
)

func TestMain(m *testing.M) { stores.Main(m) }

// checker fits the builds that have a command, and finds each of them.
type checker struct{ providers.Provider }

func (checker) Fits(b providers.Build) bool { return len(b.Command) > 0 }

func (checker) Check(_ context.Context, builds []providers.Build) []providers.Finding {
	found := []providers.Finding{{Level: providers.OK, Subject: "set-up", Detail: "is sound"}}
	for _, b := range builds {
		found = append(found, providers.Finding{Level: providers.OK, Subject: b.Name, Detail: fmt.Sprint("revision ", b.Revision)})
	}
	return found
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func options(t *testing.T, kind string) doctor.Options {
	return doctor.Options{
		Secret: strings.Repeat("hunter2", 5), Config: file(t, "providers: [{name: here, kind: "+kind+"}]"), Patience: 30 * time.Second,
		OpenProvider: func(config.Provider, string, *slog.Logger) (providers.Provider, error) { return checker{}, nil },
	}
}

// examine returns the findings as lines, and holds each to the rules.
func examine(t *testing.T, o doctor.Options) string {
	var lines strings.Builder
	for _, f := range doctor.Examine(t.Context(), o) {
		require.Equal(t, f.Level == providers.OK, f.Remedy == "", "%+v", f)
		require.NotContains(t, fmt.Sprint(f), "hunter2")
		fmt.Fprintf(&lines, "%s %s: %s\n", f.Level, f.Subject, f.Detail)
	}
	return lines.String()
}

func connect(t *testing.T, databaseURL string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func TestASoundInstallationAndItsBuilds(t *testing.T) {
	manager := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer manager.Close()
	o := options(t, "process")
	o.DatabaseURL, o.RedisURL, o.URL = stores.Migrated(t), stores.RealRedis(t), manager.URL
	require.NoError(t, os.Mkdir(filepath.Join(filepath.Dir(o.Config), "run"), 0o700))
	conn := connect(t, o.DatabaseURL)
	for range 2 {
		b := providers.Build{Name: "game", Command: []string{"game"}}
		require.NoError(t, db.New(conn).BuildRevise(t.Context(), db.BuildReviseParams{Name: b.Name, Spec: b, Now: time.Now()}))
	}
	found := examine(t, o)
	for line := range strings.Lines(found) {
		require.True(t, strings.HasPrefix(line, "ok "), line)
	}
	require.Contains(t, found, "provider here, game: revision 2")
	require.Contains(t, found, "evicts nothing")

	o.Worlds = file(t, "builds: [{name: boxed, image: game, ports: {game: 7777}}]")
	require.Contains(t, examine(t, o), "fault build boxed: fits no provider")

	_, err := conn.Exec(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	require.NoError(t, err)
	require.Contains(t, examine(t, o), "warning schema: is at version 9999")
	_, err = conn.Exec(t.Context(), `UPDATE oldest_program SET version = 9999`)
	require.NoError(t, err)
	require.Contains(t, examine(t, o), "fault schema: is at version 9999")
}

func TestANewInstallationIsLeftAsItIs(t *testing.T) {
	o := options(t, "process")
	o.OpenProvider = func(c config.Provider, _ string, _ *slog.Logger) (providers.Provider, error) {
		return checker{}, os.MkdirAll(c.Dir, 0o700)
	}
	o.DatabaseURL = stores.Database(t)
	require.Contains(t, examine(t, o), "warning schema: is at version 0")
	var tables int
	require.NoError(t, connect(t, o.DatabaseURL).QueryRow(t.Context(), `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`).Scan(&tables))
	require.Zero(t, tables)
	require.NoDirExists(t, filepath.Join(filepath.Dir(o.Config), "run"))
}

func TestARedisThatEvicts(t *testing.T) {
	o := options(t, "process")
	o.RedisURL = stores.OwnRedis(t).URL
	command(t, o.RedisURL, "CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru")
	require.Contains(t, examine(t, o), "warning Redis: evicts by allkeys-lru")
	command(t, o.RedisURL, "ACL SETUSER default -info")
	require.Contains(t, examine(t, o), "warning Redis: runs scripts, but does not tell")
	command(t, o.RedisURL, "ACL SETUSER default -@scripting")
	require.Contains(t, examine(t, o), "fault Redis: does not run scripts")
}

func command(t *testing.T, redisURL, line string) {
	u, err := url.Parse(redisURL)
	require.NoError(t, err)
	conn, err := net.Dial("tcp", u.Host)
	require.NoError(t, err)
	defer conn.Close()
	password, _ := u.User.Password()
	fmt.Fprintf(conn, "AUTH %s\r\n%s\r\n", password, line)
	replies := bufio.NewReader(conn)
	for range 2 {
		reply, err := replies.ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, "+OK\r\n", reply)
	}
}

func TestSilentStoresDoNotHoldUpTheOtherChecks(t *testing.T) {
	database, redis := stores.Relay(t, stores.Database(t)), stores.Relay(t, stores.Redis(t))
	database.Freeze()
	redis.Freeze()
	o := options(t, "process")
	o.DatabaseURL, o.RedisURL, o.Patience = database.URL, redis.URL, 200*time.Millisecond
	found := examine(t, o)
	require.Contains(t, found, "fault PostgreSQL: cannot connect: it did not answer in time")
	require.Contains(t, found, "fault Redis: cannot connect: it did not answer in time")
	require.Contains(t, found, "ok provider here, set-up")
}

func TestMistakes(t *testing.T) {
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	for want, mistake := range map[string]func(*doctor.Options){
		"fault configuration: the built-in":          func(o *doctor.Options) { o.Config = "" },
		"provders":                                   func(o *doctor.Options) { o.Config = file(t, "provders: []") },
		"fault worlds":                               func(o *doctor.Options) { o.Worlds = filepath.Join(t.TempDir(), "none.yaml") },
		"fault WORLDTREE_SECRET: is too short":       func(o *doctor.Options) { o.Secret = "hunter2" },
		"fault PostgreSQL: WORLDTREE_DATABASE_URL":   func(o *doctor.Options) { o.DatabaseURL = "postgres://me:hunter2%@/" },
		"fault Redis: WORLDTREE_REDIS_URL":           func(o *doctor.Options) { o.RedisURL = "redis//:hunter2@" },
		"fault WORLDTREE_URL: is not set":            func(*doctor.Options) {},
		"fault WORLDTREE_URL: is not an http":        func(o *doctor.Options) { o.URL = "me:hunter2@worldtree" },
		"fault WORLDTREE_URL: 127.0.0.1 leads":       func(o *doctor.Options) { o.URL = stranger.URL },
		"fault WORLDTREE_URL: 0.0.0.0 is an address": func(o *doctor.Options) { o.URL = strings.Replace(stranger.URL, "127.0.0.1", "0.0.0.0", 1) },
		"does not answer /healthz":                   func(o *doctor.Options) { *o = options(t, "process"); o.URL = stranger.URL },
		"fault provider here: no credentials": func(o *doctor.Options) {
			o.OpenProvider = func(config.Provider, string, *slog.Logger) (providers.Provider, error) {
				return nil, errors.New("no credentials")
			}
		},
	} {
		o := options(t, "agones")
		mistake(&o)
		require.Contains(t, examine(t, o), want)
	}
}
