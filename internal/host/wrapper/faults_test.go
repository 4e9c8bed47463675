package wrapper_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAKillLosesNothingThatWasOnTheDisk(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ victim, reason string }{
		"the game":    {"$$", "exit status 137"},
		"the wrapper": {"$WRAPPER", "the wrapper was killed (signal: killed)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t, "folder: {}", "")
			seat := s.Seat("ann", "home")
			game := s.pid("$$")
			s.run("echo built >map")
			require.NoError(t, syscall.Kill(s.pid(tc.victim), syscall.SIGKILL))

			crashed := s.AwaitInstance(seat.InstanceID, wire.Failed)
			require.Contains(t, crashed.Reason, tc.reason)
			require.True(t, crashed.Saved)
			require.False(t, runs(game))
			require.Equal(t, map[string]string{"map": "built\n"}, s.folder("home"), "so any machine can wake it")
			s.Seat("ann", "home")
			require.Equal(t, "built", s.run("cat map"))
		})
	}
}

func TestAnUploadOutlastsItsManagerAndTheDrain(t *testing.T) {
	t.Parallel()
	port, _ := portRange()
	address := fmt.Sprint("127.0.0.1:", port)
	s := newShell(t, "folder: {}", "drain: 1m", worldtest.ManagerURL("http://"+address))
	settings := filepath.Join(t.TempDir(), "worldtree.yaml")
	low, high := portRange()
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, "{providers: [{name: local, kind: process, dir: %q, ports: %d-%d}]}",
		s.dir, low, high), 0o600))
	env := []string{"WORLDTREE_DATABASE_URL=" + s.DB.Config().ConnString(), "WORLDTREE_REDIS_URL=" + s.RedisURL, "WORLDTREE_SECRET=" + worldtest.Secret}
	manager := spawn(t, env, "worldtree", "serve", "--config", settings, "--listen", address)
	seat := s.Seat("ann", "home")
	sum := s.run("head -c 12000000 /dev/urandom >map; sha256sum <map")

	// Once a few chunks are in, the rest wait for a lock that the test holds.
	lock, err := s.DB.Acquire(t.Context())
	require.NoError(t, err)
	defer lock.Release()
	_, err = lock.Exec(t.Context(), `SELECT pg_advisory_lock(7);
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NEW; END';
		CREATE TRIGGER stall BEFORE INSERT ON chunks FOR EACH ROW WHEN (NEW.id > 10) EXECUTE FUNCTION stall()`)
	require.NoError(t, err)
	_, err = s.Admin().Archive(t.Context(), seat.CollectionID, wire.Stop{Drain: new(wire.Duration(8 * time.Second))}, 0)
	require.NoError(t, err)
	s.Eventually("the upload to be under way", func() bool {
		return s.Count(`SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
			WHERE NOT granted AND objid = 7 AND datname = current_database()`) > 0
	})
	kill(manager)
	s.Advance(9 * time.Second)
	_, err = lock.Exec(t.Context(), `SELECT pg_advisory_unlock(7)`)
	require.NoError(t, err)
	require.Nil(t, s.folder("home"))

	spawn(t, env, "worldtree", "serve", "--config", settings, "--listen", address)
	run := s.archived(seat.CollectionID)
	require.True(t, run.Saved, run.UnsavedReason)
	require.Len(t, run.Instances, 1)
	require.Equal(t, sum, fmt.Sprintf("%x  -", sha256.Sum256([]byte(s.folder("home")["map"]))))
}

func TestAStaleWrapperOverwritesNothing(t *testing.T) {
	t.Parallel()
	worlds, pipe := shellWorlds(t, "folder: {}", "")
	s := shell{hostsSite(t, worlds, "game"), pipe}
	east, _ := s.host("east"), s.host("west")
	seat := s.Seat("ann", "home")
	s.run("echo stale >map; setsid sleep 300 & true")
	game, wrapper := s.pid("$$"), s.pid("$WRAPPER")

	// East is cut off, as far as the manager can tell, and the world moves on without it.
	for _, pid := range []int{wrapper, game} {
		require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	}
	_, err := s.Admin().Archive(t.Context(), seat.CollectionID, wire.Stop{Drain: new(wire.Duration(0))}, 0)
	require.NoError(t, err)
	s.Advance(time.Minute)
	require.False(t, s.archived(seat.CollectionID).Saved)
	s.runOn("game", "west")
	s.Seat("ann", "home")
	s.run("echo newer >map")
	require.True(t, s.archive("home").Saved)

	_, _ = syscall.Kill(game, syscall.SIGCONT), syscall.Kill(wrapper, syscall.SIGCONT) // unless its host has killed it
	s.Eventually("the stale wrapper to end", func() bool { return !runs(wrapper) })
	require.Equal(t, map[string]string{"map": "newer\n"}, s.folder("home"))

	s.runOn("game", "east")
	s.Seat("ann", "home")
	require.Equal(t, "newer", s.run("cat map"))
	aside, _ := filepath.Glob(east + "/folders/set-aside/*")
	require.Len(t, aside, 1)
	kept, err := os.ReadFile(aside[0] + "/map")
	require.NoError(t, err)
	require.Equal(t, "stale\n", string(kept))
	require.Equal(t, 1, s.Count(`SELECT count(*) FROM audit_log WHERE action = 'folder.set_aside' AND detail ->> 'path' = $1`, aside[0]))
	s.Eventually("the host to show it", func() bool {
		h, err := s.Admin().Host(t.Context(), "east")
		require.NoError(t, err)
		return strings.Contains(fmt.Sprint(h.Faults), "work that was never saved")
	})
}

func TestAFolderPastItsLimitIsReportedAndKept(t *testing.T) {
	t.Parallel()
	s := newShell(t, "folder: {}", "", worldtest.Config(func(c *config.Config) { c.Saves.MaxFolderSize = 100_000 }))
	s.Seat("ann", "home")
	s.run("echo built >map; head -c 100001 /dev/zero >dump")
	run := s.archive("home")
	require.False(t, run.Saved)
	require.Contains(t, run.UnsavedReason, "raise saves.max_folder_size")

	s.Seat("ann", "home")
	s.run("rm dump")
	require.True(t, s.archive("home").Saved)
	require.Equal(t, map[string]string{"map": "built\n"}, s.folder("home"))
}

// Each transaction moves gold between accounts on every page of the database, so half of one would show.
func TestASnapshotOfSQLiteAtWorkIsWhole(t *testing.T) {
	t.Parallel()
	need(t, "sqlite3")
	s := newShell(t, "folder: {snapshot_every: 1s}", "")
	s.Seat("ann", "home")
	modes := []string{"delete", "wal"}
	for _, mode := range modes {
		require.Equal(t, mode, s.run(`sqlite3 `+mode+`.db "PRAGMA journal_mode = `+mode+`; CREATE TABLE a (gold, noise); CREATE INDEX i ON a (noise);`+
			`INSERT INTO a SELECT 0, randomblob(200) FROM generate_series(1, 4000)"`))
		s.tell(`yes 'PRAGMA synchronous = OFF; PRAGMA cache_size = 10; UPDATE a SET gold = gold + rowid % 2 * 2 - 1, noise = randomblob(200);' | nice sqlite3 ` + mode + `.db &`)
	}
	for seen := map[string]bool{}; len(seen) < 3; {
		revision := s.Count(`SELECT coalesce(max(revision), 0) FROM saves`)
		s.Eventually("another snapshot", func() bool { return s.Count(`SELECT coalesce(max(revision), 0) FROM saves`) > revision })
		files := s.folder("home")
		if _, made := files["wal.db-wal"]; !made {
			continue
		}
		var progress []string
		for _, mode := range modes {
			require.Equal(t, "ok\n0|4000", query(t, files, mode+".db", "PRAGMA integrity_check; SELECT sum(gold), count(*) FROM a"))
			progress = append(progress, query(t, files, mode+".db", "SELECT max(gold) FROM a"))
		}
		seen[strings.Join(progress, " ")] = true
	}
}

func TestAGameWithSaveCommandsIsNotPaused(t *testing.T) {
	t.Parallel()
	s := newShell(t, `folder: {snapshot_every: 1s, before_snapshot: [save-off, save-all], saved: '^Saved$', after_snapshot: [save-on]}`, "")
	seat := s.Seat("ann", "home")
	s.run("trap 'echo resumed >paused' CONT")
	s.awaitOutput(seat, "console: save-off\nconsole: save-all\n")
	require.Nil(t, s.folder("home"))
	s.tell("echo flushed >map; echo Saved")
	s.awaitOutput(seat, "console: save-on\n")
	s.Eventually("the snapshot", func() bool { return s.folder("home") != nil })
	require.Equal(t, map[string]string{"map": "flushed\n"}, s.folder("home"))
	require.Equal(t, "map", s.run("ls"))
}
