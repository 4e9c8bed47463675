package postgres

import (
	"context"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// PlayerTx runs work in a transaction, in turn with a player's admissions and saves in a proxy.
func (s *Store) PlayerTx(ctx context.Context, proxyID, player string, work func(*db.Queries) error) error {
	return s.Tx(ctx, func(q *db.Queries) error {
		if err := q.AdvisoryLock(ctx, []int64{saveLock(Fence{ProxyID: proxyID}, wire.ScopePlayer, player)}); err != nil {
			return err
		}
		return work(q)
	})
}
