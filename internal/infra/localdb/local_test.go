//go:build unix

package localdb_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

func query(ctx context.Context, url, sql string) (answer string, err error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, sql).Scan(&answer)
	return answer, err
}

func redisClient(t *testing.T, url string) *redis.Client {
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	c := redis.NewClient(options)
	t.Cleanup(func() { c.Close() })
	return c
}

func parse(t *testing.T, text string) *url.URL {
	u, err := url.Parse(text)
	require.NoError(t, err)
	return u
}

func TestPostgres(t *testing.T) {
	stores.NeedPostgresProgram(t)
	ctx := t.Context()
	private := stores.Folder(t)
	dir := filepath.Join(private, "my worlds' data")
	pidFile := filepath.Join(dir, "cluster", "data", "postmaster.pid")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "cluster", "unfinished", "base"), 0o700)) // an interrupted initdb

	var server *localdb.Postgres
	start := func(t *testing.T) {
		var err error
		server, err = localdb.StartPostgres(ctx, localdb.PostgresOptions{Dir: dir})
		require.NoError(t, err)
	}
	ask := func(t *testing.T, sql string) string {
		answer, err := query(ctx, server.URL(), sql)
		require.NoError(t, err)
		return answer
	}
	pid := func(t *testing.T) int {
		data, err := os.ReadFile(pidFile)
		require.NoError(t, err)
		n, err := strconv.Atoi(strings.Fields(string(data))[0])
		require.NoError(t, err)
		return n
	}
	start(t)
	_, err := query(ctx, server.URL(), "CREATE TABLE kept AS SELECT 'oak' AS tree")
	require.ErrorIs(t, err, pgx.ErrNoRows)
	kept := func(t *testing.T) { require.Equal(t, "oak", ask(t, "SELECT tree FROM kept")) }

	t.Run("is durable and private", func(t *testing.T) {
		require.Equal(t, "on", ask(t, "SHOW fsync"))
		require.Equal(t, "127.0.0.1", ask(t, "SHOW listen_addresses"))
		u := parse(t, server.URL())
		u.User = url.UserPassword("worldtree", "wrong")
		_, err := query(ctx, u.String(), "SELECT ''")
		require.ErrorContains(t, err, "28P01")
		info, err := os.Stat(private)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	})
	t.Run("stops and starts at one URL", func(t *testing.T) {
		before, process := server.URL(), pid(t)
		require.NoError(t, server.Stop())
		require.ErrorIs(t, syscall.Kill(process, 0), syscall.ESRCH)
		require.NoError(t, server.Start(ctx))
		require.Equal(t, before, server.URL())
		kept(t)
	})
	t.Run("replaces a survivor", func(t *testing.T) {
		survivor := pid(t)
		start(t)
		require.NotEqual(t, survivor, pid(t))
		kept(t)
	})
	t.Run("recovers from a crash and spares the heir of its pid", func(t *testing.T) {
		crashed := pid(t)
		require.NoError(t, syscall.Kill(crashed, syscall.SIGKILL))
		require.Eventually(t, func() bool { return syscall.Kill(crashed, 0) != nil }, time.Minute, 5*time.Millisecond)
		heir := exec.Command("sleep", "600")
		require.NoError(t, heir.Start())
		defer heir.Process.Kill() //nolint:errcheck // it has normally ended by then
		data, err := os.ReadFile(pidFile)
		require.NoError(t, err)
		data = []byte(strings.Replace(string(data), strconv.Itoa(crashed), strconv.Itoa(heir.Process.Pid), 1))
		require.NoError(t, os.WriteFile(pidFile, data, 0o600))
		start(t)
		kept(t)
		require.NoError(t, heir.Process.Signal(syscall.SIGTERM))
		require.EqualError(t, heir.Wait(), "signal: terminated")
	})
	t.Run("moves when its port is taken", func(t *testing.T) {
		require.NoError(t, server.Stop())
		squatter, err := net.Listen("tcp", parse(t, server.URL()).Host)
		require.NoError(t, err)
		defer squatter.Close()
		start(t)
		kept(t)
	})
	t.Run("asks for the version that made the folder", func(t *testing.T) {
		require.NoError(t, server.Stop())
		require.NoError(t, os.WriteFile(filepath.Join(dir, "cluster", "data", "PG_VERSION"), []byte("99\n"), 0o600))
		_, err := localdb.StartPostgres(ctx, localdb.PostgresOptions{Dir: dir})
		require.ErrorIs(t, err, localdb.ErrNoPostgres)
		require.ErrorContains(t, err, "made by PostgreSQL 99")
	})
}

func TestPostgresSaysWhatToInstall(t *testing.T) {
	mirror := httptest.NewServer(http.NotFoundHandler())
	defer mirror.Close()
	t.Setenv("WORLDTREE_POSTGRES_MIRROR", mirror.URL)
	t.Setenv("WORLDTREE_CACHE", t.TempDir())
	incomplete := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(incomplete, "postgres"), []byte("#!/bin/sh\n"), 0o755))

	_, err := localdb.StartPostgres(t.Context(), localdb.PostgresOptions{Dir: t.TempDir(), Programs: []string{incomplete}})
	require.ErrorIs(t, err, localdb.ErrNoPostgres)
	for _, words := range []string{"apt install postgresql", "WORLDTREE_DATABASE_URL", "no initdb beside it", "downloading it failed"} {
		require.ErrorContains(t, err, words)
	}
}

func TestRedis(t *testing.T) {
	for _, kind := range []string{"installed", "in process"} {
		t.Run(kind, func(t *testing.T) {
			ctx, dir := t.Context(), stores.Folder(t)
			if kind == "in process" {
				t.Setenv("PATH", "")
			} else if localdb.RedisProgram() == "" {
				t.Skip("needs a real Redis: install redis-server or valkey-server")
			}
			server, err := localdb.StartRedis(ctx, dir)
			require.NoError(t, err)
			require.Equal(t, kind == "in process", server.InProcess())
			require.ErrorContains(t, redisClient(t, "redis://"+parse(t, server.URL()).Host).Get(ctx, "k").Err(), "NOAUTH")

			c := redisClient(t, server.URL())
			require.NoError(t, c.Set(ctx, "brief", 1, 50*time.Millisecond).Err())
			require.Eventually(t, func() bool { return c.Exists(ctx, "brief").Val() == 0 }, time.Minute, 20*time.Millisecond)

			require.NoError(t, c.Set(ctx, "k", 1, 0).Err())
			if server.InProcess() {
				require.NoError(t, server.Stop())
			}
			next, err := localdb.StartRedis(ctx, dir)
			require.NoError(t, err)
			require.Equal(t, server.URL(), next.URL())
			require.ErrorIs(t, redisClient(t, next.URL()).Get(ctx, "k").Err(), redis.Nil)

			require.NoError(t, next.Stop())
			_, err = net.Dial("tcp", parse(t, next.URL()).Host)
			require.Error(t, err)
		})
	}
}
