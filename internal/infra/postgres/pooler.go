package postgres

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Pooled reports whether a pooler such as PgBouncer stands between conn and PostgreSQL.
// A pooler greets its clients with a process id that it has made up.
func Pooled(ctx context.Context, conn *pgconn.PgConn) (bool, error) {
	result := conn.ExecParams(ctx, "SELECT pg_backend_pid()", nil, nil, nil, nil).Read()
	if result.Err != nil {
		return false, result.Err
	}
	return len(result.Rows) != 1 || string(result.Rows[0][0]) != strconv.FormatUint(uint64(conn.PID()), 10), nil
}

// prepareIfDirect lets a new connection keep prepared statements, unless a pooler
// may hand each of its transactions to another session.
func (s *Store) prepareIfDirect(ctx context.Context, config *pgx.ConnConfig) error {
	pooled := s.pooled.Load()
	if pooled == nil {
		ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout+queryTimeout)
		defer cancel()
		conn, err := pgconn.ConnectConfig(ctx, config.Config.Copy())
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		found, err := Pooled(ctx, conn)
		if err != nil {
			return err
		}
		pooled = &found
		s.pooled.Store(pooled)
	}
	if !*pooled {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	}
	return nil
}

// jitOff keeps PostgreSQL from compiling a query that it guesses to be costly, anew for each call. That takes far longer
// than any of ours runs. Behind a pooler the session is not ours, so only transactions turn it off.
func jitOff(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	pooled, err := Pooled(ctx, conn.PgConn())
	if err == nil && !pooled {
		_, err = conn.Exec(ctx, "SET jit = off")
	}
	return err
}
