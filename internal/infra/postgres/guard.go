package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/world"
)

const queryTimeout = 5 * time.Second

// The SQLSTATEs that are told apart.
const (
	readOnlyTransaction = "25006"
	deadlockDetected    = "40P01"
	lockNotAvailable    = "55P03"
)

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

var errUnreachable = errors.New("the last probe failed")

func unavailable(cause error) error { return world.Unavailable("PostgreSQL", cause) }

var connectionLosses = []error{
	io.EOF, io.ErrUnexpectedEOF, context.Canceled, pgconn.ErrConnClosed, puddle.ErrClosedPool,
}

// classify turns the errors that waiting may cure into wire.Unavailable.
func classify(err error) error {
	if err == nil {
		return nil
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !connecting {
		// Connection, transaction state (read-only after a failover), rollback, resources, operator, system.
		transient := slices.Contains([]string{"08", "25", "40", "53", "57", "58"}, refusal.Code[:2])
		if transient || refusal.Code == lockNotAvailable {
			return unavailable(err)
		}
		return err
	}
	_, network := errors.AsType[net.Error](err)
	lost := slices.ContainsFunc(connectionLosses, func(target error) bool { return errors.Is(err, target) })
	if connecting || network || lost || pgconn.SafeToRetry(err) {
		return unavailable(err)
	}
	return err
}

func (s *Store) withTimeout(ctx context.Context, call func(context.Context) error) error {
	if s.unreachable.Load() {
		return unavailable(errUnreachable)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err := call(ctx)
	if sqlState(err) == readOnlyTransaction {
		s.unreachable.Store(true) // the probe may be connected to the new writer already, and would see nothing wrong
	}
	return classify(err)
}

// guarded gives each of sqlc's queries a deadline, and classifies its error.
type guarded struct {
	store *Store
	conn  db.DBTX
}

func (s *Store) guard(conn db.DBTX) db.DBTX { return guarded{s, conn} }

func (g guarded) Exec(ctx context.Context, sql string, args ...any) (tag pgconn.CommandTag, err error) {
	err = g.store.withTimeout(ctx, func(ctx context.Context) error {
		tag, err = g.conn.Exec(ctx, sql, args...)
		return err
	})
	return tag, err
}

func (g guarded) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return scanner(func(dest ...any) error {
		return g.store.withTimeout(ctx, func(ctx context.Context) error {
			return g.conn.QueryRow(ctx, sql, args...).Scan(dest...)
		})
	})
}

func (g guarded) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if g.store.unreachable.Load() {
		return nil, unavailable(errUnreachable)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	rows, err := g.conn.Query(ctx, sql, args...)
	if err != nil {
		cancel()
		return nil, classify(err)
	}
	return guardedRows{rows, cancel}, nil
}

type scanner func(dest ...any) error

func (s scanner) Scan(dest ...any) error { return s(dest...) }

type guardedRows struct {
	pgx.Rows
	cancel context.CancelFunc
}

func (r guardedRows) Err() error { return classify(r.Rows.Err()) }

func (r guardedRows) Close() {
	r.Rows.Close()
	r.cancel()
}
