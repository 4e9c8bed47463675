//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

// failOver swaps the writer and a standby, while the replicas' URL still leads to the old writer. That comes back as
// the standby, and they connect to it. When the URL then leads to the new writer, those connections stay open.
func (s injector) failOver() error {
	s.postgresInUse.Lock()
	defer s.postgresInUse.Unlock()
	old, oldDir := s.postgres, s.postgresDir
	dir, err := os.MkdirTemp(s.dir, "postgres-")
	if err != nil {
		return err
	}
	next, err := s.startStandby(dir)
	if err != nil {
		return err
	}
	s.postgres, s.postgresDir = next, dir
	s.afterwards.Later(func() error { return errors.Join(old.Stop(), os.RemoveAll(dataIn(oldDir))) })

	// A clean stop hands a standby that is streaming all of the log, so no commit is lost. If one were,
	// the old writer could not follow the new one.
	for _, step := range []func() error{
		func() error { return s.awaitStandbyOf(old) },
		func() error {
			return execute(s.ctx, old, fmt.Sprintf("ALTER SYSTEM SET primary_conninfo = '%s'", next.URL()))
		},
		old.Stop,
		func() error { return execute(s.ctx, next, "DO $$ BEGIN ASSERT pg_promote(); END $$") },
		func() error { return os.WriteFile(filepath.Join(dataIn(oldDir), "standby.signal"), nil, 0o600) },
		func() error { return old.Start(s.ctx) },
		func() error { return s.awaitStandbyOf(next) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	s.writer.Redirect(hostOf(next.URL()))
	s.db.Reset()
	s.wait(3*time.Second, 5*time.Second)
	for _, p := range s.replicas {
		p.postgres.Redirect(hostOf(next.URL()))
	}
	return nil
}

// startStandby copies the writer into a folder with pg_basebackup, and starts it there.
func (s injector) startStandby(dir string) (*localdb.Postgres, error) {
	var bin string
	if err := s.until(func(ctx context.Context) error {
		return s.db.QueryRow(ctx, "SELECT setting FROM pg_config WHERE name = 'BINDIR'").Scan(&bin)
	}); err != nil {
		return nil, err
	}
	backup := exec.CommandContext(s.ctx, filepath.Join(bin, "pg_basebackup"),
		"--dbname", s.postgres.URL(), "--pgdata", dataIn(dir),
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if out, err := backup.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("pg_basebackup: %w\n%s", err, out)
	}
	if err := ownLike(dataIn(s.postgresDir), dataIn(dir)); err != nil {
		return nil, err
	}
	if err := os.Link(filepath.Join(s.postgresDir, "password"), filepath.Join(dir, "password")); err != nil {
		return nil, err
	}
	return localdb.StartPostgres(s.ctx, localdb.PostgresOptions{Dir: dir, Programs: []string{bin}})
}

// ownLike gives a tree to the owner of another, who is not the caller if that is root.
func ownLike(model, dir string) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(model, &owner); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}

func (s injector) awaitStandbyOf(writer *localdb.Postgres) error {
	return s.until(func(ctx context.Context) error {
		return execute(ctx, writer,
			"DO $$ BEGIN ASSERT EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming'), "+
				"'no standby follows'; END $$")
	})
}
