//go:build unix

package e2e_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/cli/doctor"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var roomy = worldtest.Worlds("max_players: 20", "")

func joinStatus(w *worldtest.World, player, proxy string) int {
	return w.Do("POST", "/v1/proxies/"+proxy+"/join", w.Token(auth.Player, player), nil).Status
}

// visitOnceItServes has a player join, enter, save and leave, as soon as the proxy's Redis is back.
func visitOnceItServes(w *worldtest.World, player, proxy string) {
	w.Eventually("a seat for "+player, func() bool { return joinStatus(w, player, proxy) == http.StatusOK })
	g, admitted := w.Enter(player, proxy)
	g.Save("world", player, 0, "1").Is("saved")
	g.Leave(admitted, "1").Is("left")
}

func requireStillPlaying(t *testing.T, w *worldtest.World, g *worldtest.Game, player wire.Admitted) {
	t.Helper()
	require.True(t, g.Running())
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM visits WHERE closed_at IS NULL AND player = $1`, player.Player))
	g.Leave(player, "1").Is("left")
}

func redisDo(t *testing.T, n *stores.Node, args ...any) string {
	t.Helper()
	reply, err := n.Do(args...)
	require.NoError(t, err)
	return reply
}

func openBackend(t *testing.T, databaseURL, redisURL string) (*backend.Backend, error) {
	b, err := backend.Open(t.Context(), databaseURL, redisURL, &clock.Clock{}, slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(b.Close)
	}
	return b, err
}

// requireRefusals starts on each Redis URL, and expects its remedy and no password.
func requireRefusals(t *testing.T, remedies map[string]string) {
	t.Helper()
	database := stores.Migrated(t)
	for redisURL, remedy := range remedies {
		_, err := openBackend(t, database, redisURL)
		for tries := 0; tries < 5 && strings.Contains(fmt.Sprint(err), "did not answer in time"); tries++ {
			_, err = openBackend(t, database, redisURL) // the machine is busy
		}
		require.ErrorContains(t, err, remedy, redisURL)
		require.NotRegexp(t, `p@/|p%40|hunter2`, err.Error())
	}
}

func editURL(t *testing.T, text string, edit func(*url.URL, url.Values)) string {
	u, err := url.Parse(text)
	require.NoError(t, err)
	query := u.Query()
	edit(u, query)
	u.RawQuery = query.Encode()
	return u.String()
}

func storeFindings(t *testing.T, databaseURL, redisURL string) string {
	return fmt.Sprint(doctor.Examine(t.Context(), doctor.Options{DatabaseURL: databaseURL, RedisURL: redisURL, Patience: time.Minute}))
}

func TestStoresASentinelFailoverThrowsNobodyOut(t *testing.T) {
	t.Parallel()
	group := stores.OwnSentinels(t, stores.NewCertificates(t))
	requireRefusals(t, map[string]string{
		editURL(t, group.URL, func(u *url.URL, _ url.Values) { u.Path = "/other" }):                        "no master of that name",
		editURL(t, group.URL, func(_ *url.URL, q url.Values) { q.Set("sentinel_password", "hunter2") }):    "check sentinel_password",
		editURL(t, group.URL, func(u *url.URL, _ url.Values) { u.User = url.UserPassword("", "hunter2") }): "it refuses the user or the password",
		editURL(t, group.URL, func(_ *url.URL, q url.Values) { q.Del("tls_ca") }):                          "add tls_ca",
		group.Sentinels[0].URL(): "it is a sentinel",
	})
	w := worldtest.New(t, roomy, worldtest.Auto(), worldtest.Redis(group.URL))
	g, ada := w.Enter("ada", "home")
	require.NoError(t, group.FailOver())
	visitOnceItServes(w, "bob", "home")
	requireStillPlaying(t, w, g, ada)
	require.NoError(t, group.Nodes[1].Await("hints", "PUBSUB", "CHANNELS"))
	require.Len(t, w.Games(), 1)
}

// moveSlot moves a proxy's slot as redis-cli does, and calls midway when some keys have gone.
func moveSlot(t *testing.T, group *stores.Group, proxyID string, to *stores.Node, midway func()) {
	slot := redisDo(t, to, "CLUSTER", "KEYSLOT", "{"+proxyID+"}")
	u, err := url.Parse(group.URL)
	require.NoError(t, err)
	password, _ := u.User.Password()
	for _, from := range group.Nodes[:3] {
		if _, err := from.Do("EXISTS", "{"+proxyID+"}"); err != nil || from == to {
			continue
		}
		id := redisDo(t, to, "CLUSTER", "MYID")
		redisDo(t, to, "CLUSTER", "SETSLOT", slot, "IMPORTING", redisDo(t, from, "CLUSTER", "MYID"))
		redisDo(t, from, "CLUSTER", "SETSLOT", slot, "MIGRATING", id)
		for i, key := range strings.Fields(redisDo(t, from, "CLUSTER", "GETKEYSINSLOT", slot, 1000)) {
			if i == 1 {
				midway()
			}
			redisDo(t, from, "MIGRATE", "127.0.0.1", to.ClientPort, key, 0, 30_000, "AUTH", password)
		}
		redisDo(t, to, "CLUSTER", "SETSLOT", slot, "NODE", id)
		redisDo(t, from, "CLUSTER", "SETSLOT", slot, "NODE", id)
		for _, n := range group.Nodes {
			if n != to {
				require.Eventually(t, func() bool {
					_, err := n.Do("EXISTS", "{"+proxyID+"}")
					return err != nil && strings.Contains(err.Error(), "MOVED") &&
						(strings.HasSuffix(err.Error(), fmt.Sprint(to.Port())) || strings.HasSuffix(err.Error(), fmt.Sprint(to.ClientPort)))
				}, time.Minute, 20*time.Millisecond)
			}
		}
		return
	}
}

func TestStoresAClusterIsReshardedAndFailsOverInMidPlay(t *testing.T) {
	t.Parallel()
	group := stores.OwnCluster(t, stores.NewCertificates(t))
	wrong := map[string]string{
		editURL(t, group.URL, func(u *url.URL, _ url.Values) { u.User = url.UserPassword("", "hunter2") }): "it refuses the user or the password",
		editURL(t, group.URL, func(_ *url.URL, q url.Values) { q.Del("tls_ca") }):                          "add tls_ca",
	}
	for _, n := range group.Nodes {
		wrong[n.URL()] = "begin WORLDTREE_REDIS_URL with redis+cluster://"
	}
	requireRefusals(t, wrong)
	require.Contains(t, storeFindings(t, "", group.URL), "runs scripts")

	w := worldtest.New(t, roomy, worldtest.Auto(), worldtest.Redis(group.URL))
	g, ada := w.Enter("ada", "home")
	w.Enter("zoe", "other")
	home := w.Proxy("home").ID
	moveSlot(t, group, w.Proxy("other").ID, group.Nodes[2], func() {})
	moveSlot(t, group, home, group.Nodes[1], func() {})
	visitOnceItServes(w, "bob", "home")

	held, moved := w.Seat("cy", "home"), false
	moveSlot(t, group, home, group.Nodes[0], func() {
		require.Equal(t, http.StatusServiceUnavailable, joinStatus(w, "dee", "home"), "a script ran on half of its keys")
		moved = true
	})
	require.True(t, moved)
	visitOnceItServes(w, "dee", "home")
	g.Admit(held.Ticket)

	// A paused master is the worst kind of dead one: nothing refuses a connection.
	require.NoError(t, group.Nodes[0].Signal(syscall.SIGSTOP))
	w.Eventually("the master to be missed", func() bool { return strings.Contains(w.Log(), group.Nodes[0].Address()) })
	require.Equal(t, http.StatusServiceUnavailable, joinStatus(w, "eve", "home"))
	visitOnceItServes(w, "eve", "other")
	w.Eventually("the replica to be ready", func() bool { return w.Do("GET", "/readyz", "", nil).Status == http.StatusOK })
	g.Save("world", "meanwhile", 0, "1").Is("saved")

	redisDo(t, group.Nodes[3], "CLUSTER", "FAILOVER", "TAKEOVER")
	visitOnceItServes(w, "fay", "home")
	requireStillPlaying(t, w, g, ada)
	require.Len(t, w.Games(), 2)
}

func TestStoresARedisThatRefusesWritesIsNotReady(t *testing.T) {
	t.Parallel()
	group := stores.OwnServer(t, stores.NewCertificates(t))
	requireRefusals(t, map[string]string{
		editURL(t, group.URL, func(u *url.URL, _ url.Values) { u.User = url.UserPassword("me", "hunter2") }): "it refuses the user or the password",
		editURL(t, group.URL, func(_ *url.URL, q url.Values) { q.Del("tls_ca") }):                            "add tls_ca",
		editURL(t, group.URL, func(_ *url.URL, q url.Values) { q.Set("tls_server_name", "other") }):          "add tls_server_name",
		editURL(t, group.URL, func(_ *url.URL, q url.Values) { q.Del("tls_cert"); q.Del("tls_key") }):        "tls_cert",
		editURL(t, group.URL, func(u *url.URL, _ url.Values) { u.Scheme += "+cluster" }):                     "not in cluster mode",
	})
	server := group.Nodes[0]
	redisDo(t, server, "ACL", "SETUSER", "me", "on", ">hunter2", "~wt:*", "&wt:*", "+@all", "-@dangerous")
	w := worldtest.New(t, roomy, worldtest.Auto(),
		worldtest.Redis(editURL(t, group.URL, func(u *url.URL, _ url.Values) { u.User = url.UserPassword("me", "hunter2") })))
	g, ada := w.Enter("ada", "home")
	for i, fault := range []struct {
		begin, end []any
		cause      string
	}{
		{[]any{"REPLICAOF", "127.0.0.1", server.Port()}, []any{"REPLICAOF", "NO", "ONE"}, "it is a replica"},
		{[]any{"CONFIG", "SET", "maxmemory", 1}, []any{"CONFIG", "SET", "maxmemory", 0}, "it is full"},
		{[]any{"CONFIG", "SET", "min-replicas-to-write", 1}, []any{"CONFIG", "SET", "min-replicas-to-write", 0}, "it refuses writes"},
	} {
		redisDo(t, server, fault.begin...)
		w.Eventually("readyz to fail", func() bool { return w.Do("GET", "/readyz", "", nil).Status == http.StatusServiceUnavailable })
		require.Contains(t, storeFindings(t, "", group.URL), fault.cause)
		redisDo(t, server, fault.end...)
		visitOnceItServes(w, fmt.Sprint("player", i), "home")
	}
	requireStillPlaying(t, w, g, ada)
}

func TestStoresOnlyADirectConnectionKeepsPreparedStatements(t *testing.T) {
	t.Parallel()
	direct, redisURL := stores.Direct(t, stores.Database(t)), stores.Redis(t)
	bounced := stores.Bounced(t, direct)
	// Two replicas migrate and work through the same sessions, where statements' names would clash.
	for range 2 {
		b, err := openBackend(t, bounced, redisURL)
		require.NoError(t, err)
		for range 5 {
			for _, err := range []error{b.Store.Probe(t.Context()), b.Store.Tx(t.Context(), readInstallation(t)), b.Store.LongTx(t.Context(), readInstallation(t))} {
				require.NoError(t, err)
			}
		}
	}
	require.Regexp(t, "behind a pooler, which allows.*is up to date", storeFindings(t, bounced, redisURL))
	require.NotContains(t, storeFindings(t, direct, redisURL), "pooler")

	// A trigger runs in the store's own session, and so can count what that has prepared.
	conn, err := pgx.Connect(t.Context(), direct)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `CREATE TABLE prepared (n bigint);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO prepared SELECT count(*) FROM pg_prepared_statements; RETURN NULL; END';
		CREATE TRIGGER note AFTER INSERT ON agenda EXECUTE FUNCTION note()`)
	require.NoError(t, err)
	for databaseURL, prepares := range map[string]bool{direct: true, bounced: false} {
		s, err := postgres.Open(t.Context(), databaseURL, &clock.Clock{})
		require.NoError(t, err)
		require.NoError(t, s.AgendaEnqueue(t.Context(), []string{}))
		s.Close()
		var n int
		require.NoError(t, conn.QueryRow(t.Context(), `DELETE FROM prepared RETURNING n`).Scan(&n))
		require.Equal(t, prepares, n > 0)
	}
}

func readInstallation(t *testing.T) func(*db.Queries) error {
	return func(q *db.Queries) error {
		_, err := q.InstallationGet(t.Context())
		return err
	}
}

func TestStoresPostgresWithTLSAndAPassword(t *testing.T) {
	t.Parallel()
	stores.NeedPostgresProgram(t)
	certs := stores.NewCertificates(t)
	cert, err := os.ReadFile(certs.Cert)
	require.NoError(t, err)
	key, err := os.ReadFile(certs.Key)
	require.NoError(t, err)
	server, err := localdb.StartPostgres(t.Context(), localdb.PostgresOptions{Dir: stores.Folder(t), Throwaway: true, Certificate: string(cert), Key: string(key)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	secure := editURL(t, server.URL(), func(_ *url.URL, q url.Values) { q.Set("sslmode", "verify-full"); q.Set("sslrootcert", certs.CA) })
	b, err := openBackend(t, secure, stores.Redis(t))
	require.NoError(t, err)
	require.NoError(t, b.Store.Tx(t.Context(), readInstallation(t)))

	for cause, edit := range map[string]func(*url.URL, url.Values){
		"password authentication failed": func(u *url.URL, _ url.Values) { u.User = url.UserPassword("worldtree", "hunter2") },
		"signed by unknown authority":    func(_ *url.URL, q url.Values) { q.Set("sslrootcert", stores.NewCertificates(t).CA) },
		"a file that cannot be read":     func(_ *url.URL, q url.Values) { q.Set("sslrootcert", certs.CA+".none") },
	} {
		_, err := openBackend(t, editURL(t, secure, edit), stores.Redis(t))
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, "WORLDTREE_DATABASE_URL")
		require.NotContains(t, err.Error(), "hunter2")
	}
}
