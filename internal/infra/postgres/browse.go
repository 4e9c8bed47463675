package postgres

import (
	"context"

	"github.com/worldtree/worldtree/db"
)

// Anybody may browse, so one search must not hold a connection for long. Compiling it, or starting workers for it,
// would take longer than running it.
const beginBrowse = "BEGIN READ ONLY; SET LOCAL statement_timeout = '2s'; SET LOCAL jit = off; " +
	"SET LOCAL max_parallel_workers_per_gather = 0"

// Browse returns a page of the browser.
func (s *Store) Browse(ctx context.Context, page db.BrowseParams) (views []db.ProxyView, err error) {
	err = s.tx(ctx, s.reader, beginBrowse, func(q *db.Queries) error {
		views, err = q.Browse(ctx, page)
		return err
	})
	return views, err
}
