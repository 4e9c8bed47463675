// Package postgres is PostgreSQL: connections, transactions, migrations, and the few statements that sqlc cannot write.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/clock"
)

// Store is the database. Its queries time out, and fail with wire.Unavailable while it is unreachable.
type Store struct {
	*db.Queries
	// Reader has a small pool of its own, so that lists and history cannot starve links and saves.
	Reader *db.Queries

	main, reader, links, probe *pgxpool.Pool
	clock                      *clock.Clock
	unreachable                atomic.Bool
	pooled                     atomic.Pointer[bool] // nil until a connection has shown it
	lanes                      batch.Fair[*Op]
	enqueues                   batch.Queue[enqueueing]
}

// Open prepares the pools. It does not connect.
func Open(ctx context.Context, url string, clk *clock.Clock) (*Store, error) {
	config, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	size := int32(12)
	if strings.Contains(url, "pool_max_conns") {
		size = config.MaxConns
	}
	s := &Store{clock: clk}
	sizes := map[**pgxpool.Pool]int32{&s.main: size, &s.reader: max(size/3, 1), &s.links: laneCount + 1, &s.probe: 1}
	for pool, conns := range sizes {
		sized := config.Copy()
		sized.MaxConns, sized.MinConns, sized.MinIdleConns = conns, 0, 0
		sized.AfterConnect = jitOff
		if pool == &s.reader {
			// Lists have optional filters, so each call needs a plan for its own values.
			sized.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		} else if !strings.Contains(url, modeOption) {
			sized.BeforeConnect = s.prepareIfDirect
		}
		if *pool, err = pgxpool.NewWithConfig(ctx, sized); err != nil {
			return nil, fmt.Errorf("open PostgreSQL: %w", err)
		}
	}
	s.Queries, s.Reader = db.New(s.guard(s.main)), db.New(s.guard(s.reader))
	s.lanes = batch.Fair[*Op]{
		Flush: s.runOps, Weigh: (*Op).weight, Size: laneBatchBytes, Room: laneRoomBytes, Workers: laneCount,
	}
	s.enqueues = batch.Queue[enqueueing]{Flush: s.runEnqueues, Size: 1000}
	return s, nil
}

const modeOption = "default_query_exec_mode"

// ParseURL reads WORLDTREE_DATABASE_URL. Connections made from the result work through a pooler,
// and pass over those of its hosts and addresses that are read-only.
func ParseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("WORLDTREE_DATABASE_URL names a file that cannot be read (%w); "+
			"check its sslrootcert, sslcert and sslkey", file)
	}
	if err != nil || url == "" {
		// The parser's own words may quote the password.
		return nil, errors.New("WORLDTREE_DATABASE_URL is not a PostgreSQL URL; " +
			"set it like postgres://user:password@host:5432/worldtree, " +
			"and percent-encode special characters in the password (p@ss/word is p%40ss%2Fword)")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = queryTimeout
	}
	config.ConnConfig.ValidateConnect = requireWriter
	if !strings.Contains(url, modeOption) {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return config, nil
}

// connect opens a connection for a command, outside any pool.
func connect(ctx context.Context, url string) (*pgx.Conn, error) {
	config, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf(
			"cannot reach PostgreSQL; check that it runs and that WORLDTREE_DATABASE_URL is right: %w", err)
	}
	return conn, nil
}

func requireWriter(ctx context.Context, conn *pgconn.PgConn) error {
	err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
	if errors.Is(err, pgconn.ErrReadOnlyConnection) {
		return ErrReadOnly
	}
	return err
}

// Close ends the connections.
func (s *Store) Close() {
	for _, pool := range []*pgxpool.Pool{s.main, s.reader, s.links, s.probe} {
		pool.Close()
	}
}

// The timeout frees the locks of a replica that is paused in the middle of a transaction.
const begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL jit = off"

// Tx runs work in a transaction, again if it lost a deadlock.
func (s *Store) Tx(ctx context.Context, work func(*db.Queries) error) error {
	for tries := 1; ; tries++ {
		if err := s.tx(ctx, s.main, begin, work); tries == 3 || !deadlocked(err) {
			return err
		}
	}
}

func (s *Store) tx(ctx context.Context, pool *pgxpool.Pool, begin string, work func(*db.Queries) error) error {
	var tx pgx.Tx
	err := s.withTimeout(ctx, func(ctx context.Context) (err error) {
		tx, err = pool.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
		return err
	})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = tx.Rollback(ctx) // does nothing after a commit, and closes the connection if it fails
	}()
	if err := work(db.New(s.guard(tx))); err != nil {
		return err
	}
	return s.withTimeout(ctx, tx.Commit)
}

// Change is Tx for work on one proxy's rows. It locks the proxy, and makes it due with the same commit.
func (s *Store) Change(ctx context.Context, proxyID string, work func(*db.Queries) error) error {
	return s.Tx(ctx, func(q *db.Queries) error {
		if err := q.AgendaEnqueue(ctx, []string{proxyID}); err != nil {
			return err
		}
		return work(q)
	})
}

// Lock holds the named locks until the transaction of q ends.
func Lock(ctx context.Context, q *db.Queries, kind string, names ...string) error {
	keys := make([]int64, len(names))
	for i, name := range names {
		keys[i] = lockKey(kind, name)
	}
	slices.Sort(keys)
	return q.AdvisoryLock(ctx, keys)
}

// LockShared is Lock for any number of transactions at once. Lock waits for them all.
func LockShared(ctx context.Context, q *db.Queries, kind, name string) error {
	return q.AdvisoryLockShared(ctx, lockKey(kind, name))
}

func lockKey(parts ...string) int64 {
	h := fnv.New64a()
	for _, part := range parts {
		_, _ = h.Write(append([]byte(part), 0))
	}
	return int64(h.Sum64())
}

// Missing reports whether a query for one row found none.
func Missing(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// Violates reports whether err is the refusal of the named constraint.
func Violates(err error, constraint string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.ConstraintName == constraint
}

func deadlocked(err error) bool { return sqlState(err) == deadlockDetected }
