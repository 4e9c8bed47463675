package stores_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

func run(ctx context.Context, url, sql string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

func client(t *testing.T, url string) *redis.Client {
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	c := redis.NewClient(options)
	t.Cleanup(func() { c.Close() })
	return c
}

func TestDatabasesAreApartAndDropped(t *testing.T) {
	other := stores.Database(t)
	var url string
	t.Run("owner", func(t *testing.T) {
		url = stores.Database(t)
		require.NoError(t, run(t.Context(), url, "CREATE TABLE a ()"))
		require.NoError(t, run(t.Context(), other, "CREATE TABLE a ()"))
	})
	require.ErrorContains(t, run(t.Context(), url, "SELECT 1"), "3D000")
}

func TestMigratedDatabasesAreInstallationsOfTheirOwn(t *testing.T) {
	ids := map[string]bool{}
	for range 2 {
		conn, err := pgx.Connect(t.Context(), stores.Migrated(t))
		require.NoError(t, err)
		var id string
		require.NoError(t, conn.QueryRow(t.Context(), "SELECT id::text FROM installation").Scan(&id))
		require.NoError(t, conn.Close(t.Context()))
		ids[id] = true
	}
	require.Len(t, ids, 2)
}

func TestOwnRedisComesBackEmpty(t *testing.T) {
	own := stores.OwnRedis(t)
	c := client(t, own.URL)
	require.NoError(t, c.Set(t.Context(), "k", "v", 0).Err())
	own.Stop()
	require.Error(t, c.Ping(t.Context()).Err())
	own.Start()
	require.ErrorIs(t, client(t, own.URL).Get(t.Context(), "k").Err(), redis.Nil)
}

func TestRelay(t *testing.T) {
	ctx := t.Context()
	wire := stores.Relay(t, stores.Database(t))
	conn, err := pgx.Connect(ctx, wire.URL)
	require.NoError(t, err)
	defer conn.Close(ctx)

	wire.Freeze()
	answered := make(chan error, 1)
	go func() { answered <- conn.Ping(ctx) }()
	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, run(brief, wire.URL, "SELECT 1"), context.DeadlineExceeded)
	require.Empty(t, answered)
	wire.Restore()
	require.NoError(t, <-answered)

	wire.Cut()
	require.Error(t, conn.Ping(ctx))
	require.Error(t, run(ctx, wire.URL, "SELECT 1"))
	wire.Restore()
	require.NoError(t, run(ctx, wire.URL, "SELECT 1"))
}

func TestKilledBinaryLeavesNothing(t *testing.T) {
	if os.Getenv("DOOMED") != "" {
		fmt.Println(stores.Database(t), stores.Redis(t))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	for name, server := range map[string]string{"own servers": "", "shared server": stores.Database(t)} {
		t.Run(name, func(t *testing.T) {
			if server == "" {
				stores.NeedPostgresProgram(t)
			}
			temp := t.TempDir()
			cmd := exec.Command(os.Args[0], "-test.run=^TestKilledBinaryLeavesNothing$")
			cmd.Env = append(os.Environ(), "DOOMED=1", "TMPDIR="+temp, stores.DatabaseVariable+"="+server, stores.RedisVariable+"=")
			_, err := cmd.StdinPipe()
			require.NoError(t, err)
			out, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			line, err := bufio.NewReader(out).ReadString('\n')
			require.NoError(t, err)
			urls := strings.Fields(line)
			require.NoError(t, run(t.Context(), urls[0], "SELECT 1"))

			require.NoError(t, cmd.Process.Kill())
			require.Error(t, cmd.Wait())
			require.Eventually(t, func() bool {
				left, err := os.ReadDir(temp)
				return err == nil && len(left) == 0
			}, time.Minute, 20*time.Millisecond)
			require.Error(t, run(t.Context(), urls[0], "SELECT 1"))
			require.Error(t, client(t, urls[1]).Ping(t.Context()).Err())
		})
	}
}
