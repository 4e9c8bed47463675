//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/localdb"
)

func (s injector) restartPostgres(crash bool) (err error) {
	s.postgresInUse.Lock()
	defer s.postgresInUse.Unlock()
	if crash { // SIGQUIT ends it with no checkpoint, so that it must recover from its log
		var pid int
		text, _ := os.ReadFile(filepath.Join(dataIn(s.postgresDir), "postmaster.pid"))
		if _, err = fmt.Sscan(string(text), &pid); err == nil {
			err = syscall.Kill(pid, syscall.SIGQUIT)
		}
	}
	err = errors.Join(err, s.postgres.Stop())
	s.wait(time.Second, 4*time.Second)
	return errors.Join(err, s.postgres.Start(s.ctx))
}

// makeReadOnly is what a managed database does when its disk is nearly full. Open connections feel it too.
func (s injector) makeReadOnly() error {
	s.postgresInUse.Lock()
	defer s.postgresInUse.Unlock()
	set := func(ctx context.Context, value string) error {
		return execute(ctx, s.postgres,
			"ALTER SYSTEM SET default_transaction_read_only = "+value, "SELECT pg_reload_conf()")
	}
	if _, err := s.beginDrains(); err != nil {
		return err
	}
	err := set(s.ctx, "on")
	s.outlastLinks()
	return errors.Join(err, set(context.WithoutCancel(s.ctx), "off"))
}

// otherTables are those, besides saves, that a running game depends on.
var otherTables = []string{
	"game_server_instances", "game_server_containers", "game_server_collections", "game_server_proxies",
	"visits", "agenda",
}

// lock keeps everybody from a table, as a VACUUM FULL or a careless migration does.
func (s injector) lock(table string) error {
	s.postgresInUse.Lock()
	defer s.postgresInUse.Unlock()
	if _, err := s.beginDrains(); err != nil {
		return err
	}
	conn, err := pgx.Connect(s.ctx, s.postgres.URL())
	if err != nil {
		return err
	}
	defer conn.Close(s.ctx)
	s.log.Note(record.Entry{Kind: record.Fault, Value: s.name, Detail: table})
	_, err = conn.Exec(s.ctx, "BEGIN; LOCK TABLE "+table)
	s.outlastLinks()
	return err
}

// execute runs statements on a connection of their own, each in its own transaction.
func execute(ctx context.Context, p *localdb.Postgres, statements ...string) error {
	conn, err := pgx.Connect(ctx, p.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%.40s: %w", statement, err)
		}
	}
	return nil
}

// dataIn is the data directory in a folder of package localdb's.
func dataIn(dir string) string { return filepath.Join(dir, "cluster", "data") }
