package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/worldtree/worldtree/db"
)

// LockSave takes the lock that links take on a save, until the transaction of q ends. Work that also locks the
// instance must do that first, as they do.
func LockSave(ctx context.Context, q *db.Queries, proxyID, scope, key string) error {
	return q.AdvisoryLock(ctx, []int64{saveLock(Fence{ProxyID: proxyID}, scope, key)})
}

// LockCharacters is LockSave for all of a player's characters in a realm.
func LockCharacters(ctx context.Context, q *db.Queries, realm, player string) error {
	return q.AdvisoryLock(ctx, []int64{charactersLock(realm, player)})
}

// TryLockEra takes, until the transaction of q ends, the lock that whoever begins a proxy's next era needs.
// It does not wait, since a restore may hold it for minutes.
func TryLockEra(ctx context.Context, q *db.Queries, proxyID string) (bool, error) {
	return q.TryLock(ctx, lockKey("era", proxyID))
}

// TryLockRestore takes, until the transaction of q ends, the lock that shows that a restore still runs.
func TryLockRestore(ctx context.Context, q *db.Queries, id string) (bool, error) {
	return q.TryLock(ctx, lockKey("restore", id))
}

// LongTx runs work on all of a world's saves in one transaction, which sees a single moment.
// Its statements have no timeout, except on locks. It has a connection of its own, so the caller must bound how many
// run.
func (s *Store) LongTx(ctx context.Context, work func(*db.Queries) error) error {
	return s.longTx(ctx, "REPEATABLE READ", work)
}

// LongChange is LongTx for work that ends by writing rows which others may have changed meanwhile.
func (s *Store) LongChange(ctx context.Context, work func(*db.Queries) error) error {
	return s.longTx(ctx, "READ COMMITTED", work)
}

// Behind a pooler the session may hold triggers' plans that were made for empty tables, so they are discarded.
const longTxSettings = "SET LOCAL idle_in_transaction_session_timeout = '5min'; " +
	"SET LOCAL lock_timeout = '20s'; SET LOCAL jit = off; DISCARD PLANS"

func (s *Store) longTx(ctx context.Context, isolation string, work func(*db.Queries) error) error {
	conn, err := pgx.ConnectConfig(ctx, s.main.Config().ConnConfig)
	if err != nil {
		return unavailable(err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = conn.Close(ctx) // which rolls back what was not committed
	}()
	begin := "BEGIN ISOLATION LEVEL " + isolation + "; " + longTxSettings
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: begin})
	if err != nil {
		return classify(err)
	}
	q := db.New(untimed{tx})
	if err := q.PreferIndexes(ctx); err != nil {
		return err
	}
	if err := work(q); err != nil {
		return err
	}
	return classify(tx.Commit(ctx))
}

// untimed classifies errors as guarded does, but sets no deadline.
type untimed struct{ conn db.DBTX }

func (u untimed) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	tag, err := u.conn.Exec(ctx, sql, args...)
	return tag, classify(err)
}

func (u untimed) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return scanner(func(dest ...any) error { return classify(u.conn.QueryRow(ctx, sql, args...).Scan(dest...)) })
}

func (u untimed) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	rows, err := u.conn.Query(ctx, sql, args...)
	if err != nil {
		return nil, classify(err)
	}
	return guardedRows{rows, func() {}}, nil
}
