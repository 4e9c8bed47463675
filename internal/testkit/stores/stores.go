// Package stores gives tests a real PostgreSQL and a real Redis, with no set-up.
//
// It uses the servers named by WORLDTREE_TEST_DATABASE_URL and WORLDTREE_TEST_REDIS_URL. Without
// them, a test binary starts its own when a test first asks. Nothing is left behind, however it ends.
package stores

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
)

// The variables that name servers for tests to share. The database's user must be able to create databases.
const (
	DatabaseVariable = "WORLDTREE_TEST_DATABASE_URL"
	RedisVariable    = "WORLDTREE_TEST_REDIS_URL"
)

var (
	sharedPostgres  = sync.OnceValues(startPostgres)
	sharedTemplate  = sync.OnceValues(migrateTemplate)
	sharedRedis     = sync.OnceValues(startRedis)
	postgresProgram = sync.OnceValue(func() error { return localdb.CheckPostgres(context.Background()) })
	databases       atomic.Int64
)

// templateVariable names the migrated database that Share has made.
const templateVariable = "WORLDTREE_TEST_TEMPLATE"

// Main runs a package's tests, from its TestMain, and fails them if they leave a goroutine running.
// It waits for the clean-up, which otherwise ends a moment after the test binary does.
func Main(m *testing.M) {
	code := m.Run()
	err := Close()
	if code == 0 {
		err = errors.Join(err, leaks.Find())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// Database returns the URL of an empty database, which is dropped when the test ends.
func Database(t testing.TB) string {
	t.Helper()
	return asWanted(t, clone(t, databaseServer(t), "template0"))
}

// Migrated is like Database, but with the schema in place. Every test gets a copy of one migrated database.
func Migrated(t testing.TB) string {
	t.Helper()
	server := databaseServer(t)
	template, err := sharedTemplate()
	if err != nil {
		t.Fatalf("migrate the template database: %v", err)
	}
	// The installation's id names its keys and its channel in the shared Redis.
	copied := clone(t, server, template)
	if _, err := execute(copied, "UPDATE installation SET id = gen_random_uuid()"); err != nil {
		t.Fatalf("make the copy an installation of its own: %v", err)
	}
	return asWanted(t, copied)
}

// Redis returns the URL of a Redis that other tests use too: prefix your keys, and never flush it.
// Where no Redis is installed, it is an imitation.
func Redis(t testing.TB) string {
	t.Helper()
	server, err := sharedRedis()
	if err != nil {
		t.Fatalf("start Redis: %v", err)
	}
	return server
}

// RealRedis is like Redis, but skips the test rather than give it an imitation.
func RealRedis(t testing.TB) string {
	t.Helper()
	if os.Getenv(RedisVariable) == "" {
		needRedisProgram(t)
	}
	return Redis(t)
}

// PrivateRedis is a real Redis that one test may flush, stop and start.
type PrivateRedis struct {
	// URL stays the same across Stop and Start.
	URL string

	t      testing.TB
	server *localdb.Redis
}

// OwnRedis starts a Redis for this test alone, or skips the test if none is installed.
func OwnRedis(t testing.TB) *PrivateRedis {
	t.Helper()
	needRedisProgram(t)
	server, err := localdb.StartRedisWith(t.Context(), Folder(t), localdb.RedisOptions{Program: redisProgram()})
	if err != nil {
		t.Fatalf("start Redis: %v", err)
	}
	r := &PrivateRedis{URL: server.URL(), t: t, server: server}
	t.Cleanup(r.Stop)
	return r
}

// Stop ends the server, and with it all that it held.
func (r *PrivateRedis) Stop() {
	r.t.Helper()
	if err := r.server.Stop(); err != nil {
		r.t.Fatalf("stop Redis: %v", err)
	}
}

// Start runs the server again, empty.
func (r *PrivateRedis) Start() {
	r.t.Helper()
	if err := r.server.Start(context.Background()); err != nil {
		r.t.Fatalf("start Redis: %v", err)
	}
}

// Folder returns an empty folder. When the test binary ends, however it does, the servers that
// package local runs at or below the folder are stopped, and the folder is removed.
func Folder(t testing.TB) string {
	t.Helper()
	dir, err := newFolder()
	if err != nil {
		t.Fatalf("make a folder: %v", err)
	}
	return dir
}

// Share starts the servers for several test binaries, and returns the environment that names them.
// It leaves out a server that is not installed, so that each test says what it lacks. Call Close after.
func Share() ([]string, error) {
	if err := checkKinds(); err != nil {
		return nil, err
	}
	var env []string
	if server, err := sharedPostgres(); err == nil {
		template, err := sharedTemplate()
		if err != nil {
			return nil, err
		}
		env = append(env, DatabaseVariable+"="+server, templateVariable+"="+template)
	} else if !errors.Is(err, localdb.ErrNoPostgres) {
		return nil, err
	}
	if redisProgram() == "" {
		return env, nil
	}
	server, err := sharedRedis()
	return append(env, RedisVariable+"="+server), err
}

// NeedPostgresProgram skips a test that starts a PostgreSQL of its own, if none can be had.
func NeedPostgresProgram(t testing.TB) {
	t.Helper()
	if err := postgresProgram(); errors.Is(err, localdb.ErrNoPostgres) {
		t.Skipf("needs PostgreSQL's programs: %v", err)
	}
}

func needRedisProgram(t testing.TB) {
	t.Helper()
	if redisProgram() == "" {
		t.Skip("needs a real Redis: install redis-server or valkey-server")
	}
}

func databaseServer(t testing.TB) string {
	t.Helper()
	server, err := sharedPostgres()
	if errors.Is(err, localdb.ErrNoPostgres) {
		t.Skipf("needs PostgreSQL: install it, or set %s (%v)", DatabaseVariable, err)
	}
	if err != nil {
		t.Fatalf("start PostgreSQL: %v", err)
	}
	return server
}

func startPostgres() (string, error) {
	if server := os.Getenv(DatabaseVariable); server != "" {
		if u, err := url.Parse(server); err != nil || u.Scheme == "" {
			return "", fmt.Errorf("%s must be a URL such as postgres://user:password@host/postgres", DatabaseVariable)
		}
		return server, nil
	}
	dir, err := newFolder()
	if err != nil {
		return "", err
	}
	server, err := localdb.StartPostgres(context.Background(), localdb.PostgresOptions{Dir: dir, Throwaway: true})
	if err != nil {
		return "", err
	}
	return server.URL(), nil
}

func migrateTemplate() (string, error) {
	if name := os.Getenv(templateVariable); name != "" {
		return name, nil
	}
	server, _ := sharedPostgres() // the callers have checked it
	name, err := create(server, "template0")
	if err == nil {
		_, err = postgres.Migrate(context.Background(), withDatabase(server, name))
	}
	return name, err
}

func startRedis() (string, error) {
	if server := os.Getenv(RedisVariable); server != "" {
		return server, nil
	}
	switch g, err := newGroup(nil), checkKinds(); {
	case err != nil:
		return "", err
	case wanted("cluster"):
		err = g.startCluster()
		return g.URL, err
	case wanted("sentinel"):
		if err = g.startSentinels(); err == nil {
			err = g.FailOver()
		}
		return g.URL, err
	}
	dir, err := newFolder()
	if err != nil {
		return "", err
	}
	server, err := localdb.StartRedisWith(context.Background(), dir, localdb.RedisOptions{Program: redisProgram()})
	if err != nil {
		return "", err
	}
	return server.URL(), nil
}

func clone(t testing.TB, server, from string) string {
	t.Helper()
	name, err := create(server, from)
	if err != nil {
		t.Fatalf("create a database: %v", err)
	}
	t.Cleanup(func() {
		if err := drop(server, name); err != nil {
			t.Errorf("drop database %s: %v", name, err)
		}
	})
	return withDatabase(server, name)
}

func create(server, from string) (string, error) {
	j, err := hireJanitor()
	if err != nil {
		return "", err
	}
	name := fmt.Sprint(databasePrefix(j.root), databases.Add(1))
	_, err = execute(server, "CREATE DATABASE "+name+" TEMPLATE "+from+copyStrategy())
	return name, err
}

// copyStrategy halves the cost of a test's database. PostgreSQL 14 has only that strategy, and no word for it.
var copyStrategy = sync.OnceValue(func() string {
	server, _ := sharedPostgres() // the callers have checked it
	results, err := execute(server, "SELECT 1 WHERE current_setting('server_version_num')::integer >= 150000")
	if err != nil || len(results[0].Rows) == 0 {
		return ""
	}
	return " STRATEGY file_copy"
})

func drop(server, name string) error {
	_, err := execute(server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
	return err
}

func execute(server, sql string) ([]*pgconn.Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, server)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, sql).ReadAll()
}

func withDatabase(server, name string) string {
	u, _ := url.Parse(server) // startPostgres has checked it
	u.Path = "/" + name
	return u.String()
}
