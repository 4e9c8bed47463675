//go:build unix

package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/clock"
)

const (
	duplicatesQuery = `
SELECT 'proxy ' || proxy_id, 'live collections' FROM game_server_collections
	WHERE state <> 'archived' GROUP BY 1 HAVING count(*) > 1
UNION ALL SELECT 'the server at ' || c.address, 'live instances'
	FROM registry_claims c JOIN game_server_instances i ON i.id = c.instance_id
	WHERE i.ended_at IS NULL AND NOT c.replaced GROUP BY 1 HAVING count(*) > 1`
	// An archived collection is its row, its instances, and the visits that are still open in them.
	archivedQuery = `
SELECT c.id::text, md5(concat(c::text,
	(SELECT string_agg(i::text, '' ORDER BY i.id) FROM game_server_instances i WHERE i.collection_id = c.id),
	(SELECT count(*) FROM game_server_instances i JOIN visits v ON v.instance_id = i.id AND v.closed_at IS NULL
		WHERE i.collection_id = c.id)))
FROM game_server_collections c WHERE c.state = 'archived' AND (c.archived_at > now() - interval '30 seconds' OR $1)`
)

// watch looks at the collections in PostgreSQL itself, which it can do even while no replica runs.
func (r *rig) watch(ctx context.Context) {
	hashes := map[string]string{}
	for n := 0; clock.Sleep(ctx, 200*time.Millisecond) == nil; n++ {
		_ = r.scanCollections(ctx, hashes, n%25 == 0) // PostgreSQL may be down; the last scan must succeed
	}
}

// scanCollections records duplicates, and each archived collection whose hash is not the one in hashes.
func (r *rig) scanCollections(ctx context.Context, hashes map[string]string, all bool) error {
	duplicates, err := r.pairs(ctx, duplicatesQuery)
	if err != nil {
		return err
	}
	for who, what := range duplicates {
		r.log.Note(record.Entry{Kind: record.Twins, Detail: who + " had several " + what})
	}
	archived, err := r.pairs(ctx, archivedQuery, all)
	for id, hash := range archived {
		if hashes[id] != hash {
			hashes[id] = hash
			r.log.Note(record.Entry{Kind: record.Archived, Collection: id, Value: hash})
		}
	}
	return err
}

// pairs reads a query of two text columns.
func (r *rig) pairs(ctx context.Context, query string, args ...any) (map[string]string, error) {
	rows, _ := r.db.Query(ctx, query, args...) // ForEachRow returns its error
	found := map[string]string{}
	var key, value string
	_, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error { found[key] = value; return nil })
	return found, err
}
