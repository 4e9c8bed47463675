package e2e_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Under the name worldtree, the test binary is that command, for the recipes to call.
func init() {
	if filepath.Base(os.Args[0]) == "worldtree" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
}

// operator has a shell, and the commands of the page on backups.
type operator struct {
	t                     *testing.T
	dir, redisURL         string
	backUp, restore, copy string
}

func newOperator(t *testing.T, w *worldtest.World) operator {
	for _, program := range []string{"sh", "pg_dump", "pg_restore"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	page, err := os.ReadFile("../../docs/operations/backup.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, blocks, 3)
	o := operator{t: t, dir: t.TempDir(), redisURL: w.RedisURL, backUp: blocks[0][1], restore: blocks[1][1], copy: blocks[2][1]}
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, filepath.Join(o.dir, "worldtree")))
	return o
}

// try returns an error that holds the output.
func (o operator) try(databaseURL, script string) error {
	sh := exec.CommandContext(o.t.Context(), "sh", "-ec", script)
	sh.Dir = o.dir
	sh.Env = append(os.Environ(), "PATH="+o.dir+":"+os.Getenv("PATH"), "WORLDTREE_DATABASE_URL="+databaseURL, "WORLDTREE_REDIS_URL="+o.redisURL)
	if out, err := sh.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func TestABackupMadeDuringPlayComesBackAndCanBeJoined(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Redis(stores.RealRedis(t)))
	o, url := newOperator(t, w), stores.Direct(t, w.DB.Config().ConnString())
	old, seat := w.Wake("ada", "home")
	old.Leave(old.Admit(seat.Ticket), `"kept"`).Is("left")
	_, ada := w.Enter("ada", "home")
	big := make([]byte, 12<<20)
	_, _ = rand.Read(big)
	require.Equal(t, 200, w.PutTerrain(old, 0, big).Status)
	revision := old.Save("world", "count", 0, "1").Is("saved").Revision

	var dumped atomic.Pointer[error]
	go func() { dumped.Store(new(o.try(url, o.backUp))) }()
	w.Eventually("the dump", func() bool {
		revision = old.Save("world", "count", revision, fmt.Sprint(revision+1)).Is("saved").Revision
		return dumped.Load() != nil
	})
	require.NoError(t, *dumped.Load())

	// Play goes on: Redis, the games and the provider all get ahead of the backup.
	old.Leave(ada, `"lost"`).Is("left")
	for _, name := range []string{"Later", "Later still"} {
		_, err := w.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Name: &name})
		require.NoError(t, err)
	}
	unused := w.Seat("bob", "home")
	stray, _ := w.Wake("cy", "other")

	w.Stop()
	_, err := w.DB.Exec(t.Context(), "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	require.NoError(t, err)
	w.DB.Reset()
	require.ErrorContains(t, o.try(url, "worldtree restored"), "pg_restore first")
	require.NoError(t, o.try(url, o.restore))
	require.NoError(t, o.try(url, "worldtree restored"), "it is safe to repeat")
	w.Start()

	require.Equal(t, 410, w.PutTerrain(old, 1, []byte("stale")).Status)
	g, seat := w.Wake("ada", "home")
	g.TryAdmit(unused.Ticket).Refused(wire.BadTicket)
	back := g.Admit(seat.Ticket)
	require.Equal(t, `"kept"`, string(back.Data))
	require.Equal(t, ada.Visit+1, back.Visit)
	require.True(t, bytes.Equal(big, w.Do("GET", worldtest.TerrainPath, g.Assignment.Token, nil).Body))
	count := g.Load("world", "count")
	require.Equal(t, strconv.FormatInt(count.Revision, 10), string(count.Data))
	g.Save("world", "count", count.Revision, "0").Is("saved")

	old.AwaitStop()
	stray.AwaitStop()
	w.AwaitPlayers("home", 1)
	require.Equal(t, "Home", w.Proxy("home").Name)
	require.Equal(t, wire.Sleeping, w.Proxy("other").State)
	before := w.History("home")[1]
	require.True(t, before.State == wire.Archived && before.Restorable)
	require.Contains(t, before.Reason, "restored from a backup")
}

func TestACopyLeavesTheOriginalAlone(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Redis(stores.RealRedis(t)))
	o, url, staging := newOperator(t, w), stores.Direct(t, w.DB.Config().ConnString()), stores.Direct(t, stores.Database(t))
	g, seat := w.Wake("ada", "home")
	require.NoError(t, o.try(url, o.backUp))

	require.ErrorContains(t, o.try(url, "worldtree restored --copy"), "the database is in use")
	require.ErrorContains(t, o.try(stores.Direct(t, stores.Database(t)), o.restore), "still connected to Redis")
	require.NoError(t, o.try(staging, o.copy))

	conn, err := pgx.Connect(t.Context(), staging)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	var apart bool
	var proxies, live int
	original := w.Server.Backend.Installation
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT id <> $1 AND link_key <> $2, (SELECT count(*) FROM game_server_proxies),
		(SELECT count(*) FROM game_server_containers WHERE state <> 'gone') FROM installation`, original.ID, original.LinkKey).Scan(&apart, &proxies, &live))
	require.Equal(t, []any{true, 2, 0}, []any{apart, proxies, live})
	g.Admit(seat.Ticket)
}
