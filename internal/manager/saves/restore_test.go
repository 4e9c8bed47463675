package saves_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s site) exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.DB.Exec(s.t.Context(), sql, args...)
	require.NoError(s.t, err)
}

// runWriting is one run of "home" that gives the players from first to last the same save. It returns the collection.
func (s site) runWriting(first, last int, data string) string {
	g, _ := s.Wake("ann", "home")
	s.exec(`INSERT INTO saves AS s (proxy_id, scope, key, revision, era, data)
		SELECT id, 'player', n::text, 1, era, $3 FROM game_server_proxies, generate_series($1::int, $2::int) n WHERE code = 'home'
		ON CONFLICT (proxy_id, scope, key, persona) DO UPDATE SET revision = s.revision + 1, era = excluded.era, data = excluded.data`,
		first, last, []byte(data))
	return s.sleep(g, "home")
}

// requireSaves checks how many saves hold each content.
func (s site) requireSaves(want string) {
	s.t.Helper()
	var got string
	require.NoError(s.t, s.DB.QueryRow(s.t.Context(), `SELECT string_agg(n || ' of ' || content, ', ' ORDER BY content)
		FROM (SELECT convert_from(data, 'UTF8') AS content, count(*) AS n FROM saves GROUP BY 1) c`).Scan(&got))
	require.Equal(s.t, want, got)
}

// rowsRead is how many rows and index entries of the tables of saves have been read, once done holds of their statistics.
func (s site) rowsRead(done string) int {
	s.Eventually("the statistics to show "+done, func() bool {
		return s.Count(`SELECT count(*) FROM pg_stat_user_tables WHERE relname = 'saves' AND `+done) == 1
	})
	return s.Count(`SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname LIKE '%saves')
		+ (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname LIKE '%saves')`)
}

func TestAWorldThatTheStatisticsDoNotKnowIsReadAFewTimes(t *testing.T) {
	s := newSite(t)
	const n = 3000
	s.exec(`ALTER TABLE saves SET (autovacuum_enabled = off); ALTER TABLE past_saves SET (autovacuum_enabled = off);
		INSERT INTO saves (proxy_id, scope, key, revision, era, data)
		SELECT id, 'world', n::text, 1, 0, '0' FROM game_server_proxies, generate_series(1, 300) n WHERE code = 'other';
		UPDATE saves SET era = 1; ANALYZE saves, past_saves, retired_saves`)
	first := s.runWriting(1, 2000, "1")
	s.runWriting(501, n, "2")

	done, err := s.Admin().Restore(t.Context(), "home", first)
	require.NoError(t, err)
	require.Equal(t, []int64{2500, 2500}, []int64{done.SavesDone, done.SavesTotal})
	var export bytes.Buffer
	require.NoError(t, s.Admin().Export(t.Context(), "home", &export))
	_, err = s.Admin().Import(t.Context(), &export, client.ImportOptions{Code: "copy"})
	require.NoError(t, err)
	require.Less(t, s.rowsRead("n_tup_del = 1000 AND n_tup_ins >= 2000"), 20*n)
	s.requireSaves("300 of 0, 4000 of 1")

	undone, err := s.Admin().Restore(t.Context(), "home", done.UndoCollectionID)
	require.NoError(t, err)
	require.Equal(t, []int64{2500, 2500}, []int64{undone.SavesDone, undone.SavesTotal})
	s.requireSaves("300 of 0, 2500 of 1, 2500 of 2")
}

// stall makes writes to a table wait, when they meet a condition, until release is called.
func (s site) stall(table, when string) (release func()) {
	lock, err := s.DB.Begin(s.t.Context())
	require.NoError(s.t, err)
	release = func() { _ = lock.Rollback(s.t.Context()) }
	s.t.Cleanup(release)
	_, err = lock.Exec(s.t.Context(), `SELECT pg_advisory_xact_lock(7)`)
	require.NoError(s.t, err)
	s.exec(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NEW; END';
		CREATE TRIGGER stall BEFORE INSERT ON ` + table + ` FOR EACH ROW WHEN (` + when + `) EXECUTE FUNCTION stall()`)
	return release
}

const stalled = `FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE NOT granted AND objid = 7 AND datname = current_database()`

func (s site) awaitStall() {
	s.Eventually("a write to wait", func() bool { return s.Count(`SELECT count(*) `+stalled) > 0 })
}

// stalledRestore has 1,200 saves to bring back, and a restore that waits at the last of them.
func (s site) stalledRestore() (collection string, release func()) {
	collection = s.runWriting(1001, 2200, "1")
	s.runWriting(1001, 2200, "2")
	return collection, s.stall("saves", "NEW.key = '2200'")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestALongRestoreShowsProgressAndHoldsOnlyItsWorldAsleep(t *testing.T) {
	s := newSite(t)
	first, release := s.stalledRestore()
	notes, exit := make(chan string, 100), make(chan int, 1)
	go func() {
		args := []string{"proxies", "restore", "home", first, "--url", s.URL, "--token", s.Token(auth.Player, "olga")}
		exit <- cli.Run(t.Context(), args, nil, io.Discard, writerFunc(func(p []byte) (int, error) {
			notes <- string(p)
			return len(p), nil
		}))
	}()
	s.awaitStall()
	require.Regexp(t, `Restored \d+ of 1200 saves so far`, <-notes)
	other := s.AddReplica().Admin()
	status, err := other.LatestRestore(t.Context(), "home")
	require.NoError(t, err)
	require.Equal(t, wire.RestoreRunning, status.State)
	require.Positive(t, status.SavesDone)
	s.requireSaves("1200 of 2")

	_, err = other.Restore(t.Context(), "home", first)
	require.Equal(t, wire.Conflict, client.CodeOf(err))
	_, err = other.ReplaceFolder(t.Context(), "home", "", bytes.NewReader(tarOf("map", "new")))
	require.Equal(t, wire.Conflict, client.CodeOf(err))
	_, err = other.UpdateProxy(t.Context(), "home", wire.ProxyPatch{Name: new("Renamed")})
	require.NoError(t, err)
	s.Join("ann", "home")
	s.Wake("bob", "other")
	require.Nil(t, s.Proxy("home").CollectionID)

	release()
	require.Zero(t, <-exit)
	s.requireSaves("1200 of 1")
	s.Eventually("the waiting player to wake the world", func() bool { return s.Proxy("home").CollectionID != nil })
}

func TestARestoreThatIsCutOffChangesNothing(t *testing.T) {
	s := newSite(t)
	first, release := s.stalledRestore()
	answer := s.Do("POST", "/v1/proxies/home/restore", s.Token(auth.Admin, "admin"), wire.Restore{CollectionID: first}, "Prefer", "respond-async")
	require.Equal(t, 202, answer.Status)
	var begun wire.Restored
	require.NoError(t, json.Unmarshal(answer.Body, &begun))
	s.awaitStall()
	s.exec(`SELECT pg_terminate_backend(pid) ` + stalled)

	awaitFailure := func(says string) {
		s.Eventually("the restore to fail with "+says, func() bool {
			status, err := s.Admin().LatestRestore(t.Context(), "home")
			require.NoError(t, err)
			return status.ID == begun.ID && status.State == wire.RestoreFailed && strings.Contains(status.Detail, says)
		})
	}
	awaitFailure("PostgreSQL is unavailable")
	s.exec(`UPDATE restores SET failure = ''`) // as a replica that was killed leaves it
	awaitFailure("interrupted")
	s.requireSaves("1200 of 2")

	release()
	_, err := s.Admin().Restore(t.Context(), "home", first)
	require.NoError(t, err)
	s.requireSaves("1200 of 1")
}

func TestLargeSavesAreRestoredAndPrunedAFewAtATime(t *testing.T) {
	s := newSite(t)
	s.exec(`CREATE TABLE batches (op text, saves integer);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO batches SELECT TG_OP, count(*) FROM batch; RETURN NULL; END';
		CREATE TRIGGER pruned AFTER DELETE ON past_saves REFERENCING OLD TABLE AS batch EXECUTE FUNCTION note()`)
	first := s.runWriting(1, 6, "1")
	s.runWriting(1, 6, strings.Repeat("2", wire.MaxSave))
	s.exec(`CREATE TRIGGER restored AFTER UPDATE ON saves REFERENCING NEW TABLE AS batch EXECUTE FUNCTION note()`)
	_, err := s.Admin().Restore(t.Context(), "home", first)
	require.NoError(t, err)
	require.Equal(t, 2, s.Count(`SELECT max(saves) FROM batches WHERE op = 'UPDATE'`))

	s.runWriting(7, 7, "3")
	s.Eventually("the first run's saves to be pruned", func() bool { return s.Count(`SELECT count(*) FROM past_saves`) == 6 })
	s.exec(`TRUNCATE batches`)
	s.runWriting(7, 7, "4")
	s.Eventually("the large saves to be pruned", func() bool { return s.Count(`SELECT count(*) FROM past_saves`) == 1 })
	require.Equal(t, 2, s.Count(`SELECT max(saves) FROM batches WHERE op = 'DELETE'`))
}
