package catalog_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

const worlds = `
builds: [{name: game, command: [game], ports: {game: 7777/tcp}}]
profiles: [{name: plain, build: game, zones: [{name: main, map: Meadow, max_players: 9}]}]
proxies:
  - {code: home, name: Home, profile: plain}
  - {code: live, name: Live, profile: plain}
  - {code: other, name: Other, profile: plain}
`

// many is more proxies than two batches hold.
const many = 1100

func manyProxies(keys string) string {
	var text strings.Builder
	text.WriteString("proxies:\n")
	for i := range many {
		fmt.Fprintf(&text, "  - {code: W%d, name: World %[1]d, profile: plain%s}\n", i, keys)
	}
	return text.String()
}

func TestALargeApplyWritesInBatchesAndAllOrNothing(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worlds, worldtest.Auto())
	_, err := w.DB.Exec(t.Context(), `
		CREATE SEQUENCE writes;
		CREATE FUNCTION count_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('writes'); RETURN NULL; END $$;
		CREATE TRIGGER counted AFTER INSERT OR UPDATE ON game_server_proxies EXECUTE FUNCTION count_write();
		CREATE TRIGGER counted AFTER INSERT ON audit_log EXECUTE FUNCTION count_write();
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'a sleeping world was handed to the loop'; END $$;
		CREATE TRIGGER untouched BEFORE UPDATE OF epoch ON agenda FOR EACH ROW EXECUTE FUNCTION refuse()`)
	require.NoError(t, err)

	w.Apply(manyProxies(`, data: {a: 1}, allow_list: true`))
	require.Equal(t, many, w.Count(`SELECT count(*) FROM game_server_proxies p JOIN audit_log a ON a.proxy_id = p.id
		WHERE p.name = 'World ' || substr(p.code, 2) AND p.data = '{"a":1}' AND p.allow_list
		  AND (a.action, a.actor, a.detail) = ('proxy.create', 'admin', jsonb_build_object('name', p.name, 'profile', 'plain'))`))
	w.Apply(manyProxies(", max_players: 3"))
	require.Equal(t, many, w.Count(`SELECT count(*) FROM game_server_proxies
		WHERE name = 'World ' || substr(code, 2) AND data IS NULL AND max_players = 3 AND (revision, access_revision) = (2, 1)`))
	require.Equal(t, many, w.Count(`SELECT sum(jsonb_array_length(detail->'changes')) FROM audit_log WHERE detail->'changes'->0->>'kind' = 'proxy'`))
	require.Less(t, w.Count("SELECT last_value FROM writes"), 20)
	require.Zero(t, w.Count("SELECT count(*) FROM agenda"))

	// The last step fails, after every batch was written.
	_, err = w.DB.Exec(t.Context(), `UPDATE game_server_proxies SET allow_list = true WHERE code = 'other'`)
	require.NoError(t, err)
	wrapped := "builds: [{name: game, command: [game], ports: {game: 7777/tcp}, wrap: {ready: {port: game}}}]\n"
	_, err = w.Admin().Apply(t.Context(), "worlds.yaml", []byte(wrapped+manyProxies("")+"  - {code: new, name: New, profile: plain}"), false)
	require.ErrorContains(t, err, `"other" has an allow list`)
	require.Equal(t, many, w.Count("SELECT count(*) FROM game_server_proxies WHERE max_players = 3"))
	require.Zero(t, w.Count("SELECT count(*) FROM game_server_proxies WHERE code = 'new'"))
}

func TestAnApplyLocksOnlyTheWorldsThatItChanges(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worlds, worldtest.Auto())
	w.Enter("ada", "live")
	home, live := w.Proxy("home").ID, w.Proxy("live").ID

	// The apply is held at its last statement.
	hold, err := w.DB.Begin(t.Context())
	require.NoError(t, err)
	defer hold.Rollback(context.Background())
	_, err = hold.Exec(t.Context(), "LOCK TABLE audit_log IN SHARE MODE")
	require.NoError(t, err)
	applied := make(chan error, 1)
	admin := w.Admin()
	go func() {
		text := strings.NewReplacer("max_players: 9", "max_players: 8", "name: Home", "name: Renamed, always_on: true").Replace(worlds)
		_, err := admin.Apply(t.Context(), "worlds.yaml", []byte(text), false)
		applied <- err
	}()
	const waiting = `SELECT coalesce(max(pid), 0) FROM pg_locks WHERE relation = 'audit_log'::regclass AND NOT granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`
	var backend int
	w.Eventually("the apply to be held", func() bool {
		backend = w.Count(waiting)
		return backend > 0
	})

	store := w.Server.Backend.Store
	marked := make(chan error, 1)
	go func() { marked <- store.Enqueue(t.Context(), home) }()
	require.NoError(t, store.Enqueue(t.Context(), live))
	w.Seat("bob", "other")
	require.Equal(t, backend, w.Count(waiting), "the others had to wait until the apply timed out")
	require.Empty(t, marked, "the sleeping world that it changes is not locked")

	require.NoError(t, hold.Rollback(t.Context()))
	require.NoError(t, <-applied)
	require.NoError(t, <-marked)
	require.Equal(t, "Renamed", w.AwaitProxy("home", wire.Running).Name)
}
