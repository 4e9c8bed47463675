package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// linkTables are those without which no game can be started, heard or saved.
var linkTables = []string{"agenda", "game_server_containers", "game_server_instances", "visits", "saves"}

// tryLocks takes the lock that a write takes. Each table has its own transaction, so that it cannot deadlock with a
// migration.
var tryLocks = func() (sql string) {
	for _, table := range linkTables {
		sql += "BEGIN; SET LOCAL lock_timeout = '2s'; LOCK TABLE " + table + " IN ROW EXCLUSIVE MODE; COMMIT;"
	}
	return sql
}()

// ErrReadOnly says that the server takes no writes.
var ErrReadOnly = errors.New("it is read-only: a standby, or default_transaction_read_only is on")

// Probe checks that the database takes this program's writes, and sets the clock by it. After a failure,
// queries fail at once, instead of each waiting for its own timeout, until a probe succeeds.
func (s *Store) Probe(ctx context.Context) error {
	err := s.check(ctx)
	if err == nil {
		if s.unreachable.Load() { // the pools' connections may lead to a server that is no longer the writer
			s.main.Reset()
			s.reader.Reset()
			s.links.Reset()
			s.unreachable.Store(false)
		}
		return nil
	}
	s.unreachable.Store(true)
	s.pooled.Store(nil) // what comes back may be a pooler
	s.probe.Reset()     // and at another address
	if _, outdated := errors.AsType[*OutdatedError](err); outdated {
		return err
	}
	return unavailable(err)
}

func (s *Store) check(ctx context.Context) error {
	if err := servable(s.probe.QueryRow(ctx, oldestProgram)); err != nil {
		return err
	}
	var reading time.Time
	var readOnly bool
	asked := time.Now()
	row := s.probe.QueryRow(ctx, "SELECT clock_timestamp(), current_setting('transaction_read_only')::boolean")
	err := row.Scan(&reading, &readOnly)
	if err != nil {
		return err
	} else if readOnly {
		return ErrReadOnly
	}
	s.clock.Sync(reading, asked)
	if _, err = s.probe.Exec(ctx, tryLocks); sqlState(err) == lockNotAvailable {
		return fmt.Errorf("one of the tables %s is locked; pg_locks says by whom", strings.Join(linkTables, ", "))
	}
	return err
}
