package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// hasTooMany reports whether a source has too many rows to gather. It reads only the index, for far less than it costs to try.
func (l *listing) hasTooMany(ctx context.Context, source string) (many bool, err error) {
	var batch pgx.Batch
	batch.Queue(inOrder)
	batch.Queue(fmt.Sprintf("SELECT EXISTS (SELECT FROM (%s) p OFFSET %d)", source, mostGathered), l.args).QueryRow(func(row pgx.Row) error { return row.Scan(&many) })
	err = l.send(ctx, &batch)
	return many, err
}

// namesTooMany is hasTooMany for a search by name, whose index cannot be read alone.
func (l *listing) namesTooMany(ctx context.Context, source string) (common bool, err error) {
	from := 1
	if l.byName {
		from = 2 // those that start with the search are found without the index
	}
	// The index lists every match before it gives the first, so a sample is asked whether they are far too many.
	err = l.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM game_server_proxies TABLESAMPLE SYSTEM (0.03) REPEATABLE (0)
		WHERE strpos(substr(fold_name(name), $1), fold_name($2)) > 0 GROUP BY () HAVING count(DISTINCT (ctid::text::point)[0]) >= 4)`,
		from, l.Search).Scan(&common)
	if err != nil || common {
		return common, err
	}

	// Only a plan tells how many the index has listed, without a page of the table being read for each.
	var explained [1]struct{ Plan planNode }
	var batch pgx.Batch
	batch.Queue(anyPlan + ", set_config('enable_seqscan', 'off', true)")
	batch.Queue("EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) "+source+" LIMIT 1", l.args).QueryRow(func(row pgx.Row) error { return row.Scan(&explained) })
	err = l.send(ctx, &batch)
	return explained[0].Plan.mostRows() > mostGathered, err
}

type planNode struct {
	Rows  float64 `json:"Actual Rows"`
	Plans []planNode
}

func (n planNode) mostRows() float64 {
	most := n.Rows
	for _, below := range n.Plans {
		most = max(most, below.mostRows())
	}
	return most
}
