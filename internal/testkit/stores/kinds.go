package stores

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

// KindsVariable changes the shared stores. It lists, with commas, any of valkey, pgbouncer, and cluster or sentinel.
const KindsVariable = "WORLDTREE_TEST_STORES"

var sharedBouncer = sync.OnceValues(func() (*localdb.PgBouncer, error) {
	server, err := sharedPostgres()
	if err != nil {
		return nil, err
	}
	dir, err := newFolder()
	if err != nil {
		return nil, err
	}
	return localdb.StartPgBouncer(context.Background(), dir, server)
})

func kinds() []string { return strings.Fields(strings.ReplaceAll(os.Getenv(KindsVariable), ",", " ")) }

func wanted(kind string) bool { return slices.Contains(kinds(), kind) }

// checkKinds sees to it that a run never passes on other stores than it asked for.
func checkKinds() error {
	for _, kind := range kinds() {
		switch {
		case !slices.Contains([]string{"cluster", "sentinel", "valkey", "pgbouncer"}, kind):
			return fmt.Errorf("%s names %q; choose from cluster, sentinel, valkey and pgbouncer", KindsVariable, kind)
		case kind == "pgbouncer" && localdb.PgBouncerProgram() == "":
			return errors.New("install pgbouncer")
		case kind == "valkey" && redisProgram() == "":
			return errors.New("put valkey-server on PATH")
		case kind != "pgbouncer" && redisProgram() == "":
			return errors.New("install redis-server")
		}
	}
	if wanted("cluster") && wanted("sentinel") {
		return fmt.Errorf("%s names both cluster and sentinel; choose one", KindsVariable)
	}
	return nil
}

func redisProgram() string {
	if wanted("valkey") {
		path, _ := exec.LookPath("valkey-server")
		return path
	}
	return localdb.RedisProgram()
}

// Bounced returns a database's URL, leading through a PgBouncer in transaction mode.
// It skips the test if none is installed.
func Bounced(t testing.TB, databaseURL string) string {
	t.Helper()
	if localdb.PgBouncerProgram() == "" {
		t.Skip("needs PgBouncer: install pgbouncer")
	}
	bouncer, err := sharedBouncer()
	if err != nil {
		t.Fatalf("start PgBouncer: %v", err)
	}
	return bouncer.Front(databaseURL)
}

// asWanted puts PgBouncer in front if the run asks for it. Tests open connections of their own
// too, so the URL names the mode that the store would choose by itself.
func asWanted(t testing.TB, databaseURL string) string {
	t.Helper()
	if !wanted("pgbouncer") {
		return databaseURL
	}
	return Bounced(t, databaseURL) + "&default_query_exec_mode=cache_describe"
}

// Direct undoes what a run with pgbouncer does to a database's URL.
func Direct(t testing.TB, databaseURL string) string {
	t.Helper()
	u, err := url.Parse(databaseURL)
	if err != nil {
		t.Fatalf("read the database's URL: %v", err)
	}
	return withDatabase(databaseServer(t), strings.TrimPrefix(u.Path, "/"))
}
