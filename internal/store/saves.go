package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/db"
)

// LockSave takes the turn that links take on a save, until the transaction of q ends. Lock the instance first, as they do.
func LockSave(ctx context.Context, q *db.Queries, proxyID, scope, key string) error {
	return q.AdvisoryLock(ctx, []int64{saveLock(Fence{ProxyID: proxyID}, scope, key)})
}

// TryLockEra takes, until the transaction of q ends, the lock that whoever begins a proxy's next era needs.
// It does not wait, since a restore may hold it for minutes.
func TryLockEra(ctx context.Context, q *db.Queries, proxyID string) (bool, error) {
	return q.TryLock(ctx, lockKey("era", proxyID))
}

// LongTx runs work that keeps pace with a client in one transaction, which sees a single moment.
// It has a connection of its own, so the caller must bound how many run.
func (s *Store) LongTx(ctx context.Context, work func(*db.Queries) error) error {
	conn, err := pgx.ConnectConfig(ctx, s.main.Config().ConnConfig)
	if err != nil {
		return unavailable(err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = conn.Close(ctx) // which rolls back what was not committed
	}()
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{
		BeginQuery: "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL idle_in_transaction_session_timeout = '5min'",
	})
	if err != nil {
		return classify(err)
	}
	if err := work(db.New(s.guard(tx))); err != nil {
		return err
	}
	return classify(tx.Commit(ctx))
}
