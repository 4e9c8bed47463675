package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// restore times the restore of large worlds, for each save, against that of a small one.
// Autovacuum is off, so that PostgreSQL's statistics know nothing of them.
func restore(ctx context.Context, r *rig) (results []result, _ error) {
	m, err := r.serveAfresh(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(ctx, m.database)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "ALTER TABLE saves SET (autovacuum_enabled = off); "+
		"ALTER TABLE past_saves SET (autovacuum_enabled = off)")
	if err != nil {
		return nil, err
	}
	const small = 10_000
	var perSave float64
	for _, size := range []struct{ saves, bytes int }{{small, 1}, {50_000, 4 << 10}, {r.rounds(500_000, 100_000), 1}} {
		proxy, first, err := m.worldOfTwoRuns(ctx, conn, size.saves, size.bytes)
		if err != nil {
			return results, err
		}
		began := time.Now()
		done, err := m.admin.Restore(ctx, proxy, first)
		if err != nil {
			return results, err
		} else if done.SavesDone != int64(size.saves) {
			return results, fmt.Errorf("%d of %d saves were restored", done.SavesDone, size.saves)
		}
		took := time.Since(began).Seconds()
		if size.saves == small {
			perSave = took / small
		}
		row := result{
			name: fmt.Sprintf("restore of %d saves of %d B", size.saves, size.bytes), format: "%.1f s",
			measured: samples{took}, baseline: samples{perSave * float64(size.saves)},
			against: "as many at the first's pace",
		}
		if size.saves > small && size.bytes == 1 {
			row.target, row.met = "<= 3 x baseline", took <= 3*row.baseline[0]
		}
		results = append(results, row)
		if size.bytes > 1 {
			moved, err := m.copyWorld(ctx, proxy)
			if err != nil {
				return results, err
			}
			results = append(results, result{
				name: "export of that world into an import", format: "%.1f s",
				measured: samples{moved.Seconds()}, baseline: samples{took}, against: "its restore",
			})
		}
	}
	return results, nil
}

// worldOfTwoRuns makes a sleeping world whose second run replaced all the saves of its first, and returns that first.
func (m *manager) worldOfTwoRuns(
	ctx context.Context, conn *pgx.Conn, saves, bytes int,
) (proxy, first string, err error) {
	if proxy, err = m.newWorld(ctx, ""); err != nil {
		return "", "", err
	}
	for era := 1; era <= 2 && err == nil; era++ {
		// Each save is a JSON number of random digits.
		_, err = conn.Exec(ctx, `
			WITH p AS (UPDATE game_server_proxies SET era = $2 WHERE id = $1),
			c AS (INSERT INTO game_server_collections (id, proxy_id, era, state, started_at, archived_at)
			      VALUES (gen_random_uuid(), $1, $2, $5, now() - interval '1 minute', now()))
			INSERT INTO saves AS s (proxy_id, scope, key, revision, era, data)
			SELECT $1, 'player', md5(n::text), 1, $2, (
			    SELECT convert_to(left(string_agg((1e14 + random() * 8e14)::bigint::text, ''), $4), 'UTF8')
			    	FROM generate_series(0, $4 / 15))
			FROM generate_series(1, $3::integer) n
			ON CONFLICT (proxy_id, scope, key, persona)
				DO UPDATE SET revision = s.revision + 1, era = excluded.era, data = excluded.data`,
			proxy, era, saves, bytes, wire.Archived)
	}
	if err == nil {
		err = conn.QueryRow(ctx, "SELECT id FROM game_server_collections WHERE proxy_id = $1 AND era = 1", proxy).
			Scan(&first)
	}
	return proxy, first, err
}

func (m *manager) copyWorld(ctx context.Context, proxy string) (time.Duration, error) {
	began := time.Now()
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(m.admin.Export(ctx, proxy, to)) }()
	_, err := m.admin.Import(ctx, from, client.ImportOptions{Code: "copy"})
	return time.Since(began), err
}
