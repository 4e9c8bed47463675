package main

import (
	"context"
	_ "embed" // for the seed
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
)

//go:embed case_million.sql
var seedProxies string

const (
	millionWorlds = arenaBuild + `profiles:
  - {name: survival, build: game, zones: [{name: field, max_players: 8, max_shards: 1}]}
  - {name: creative, build: game, zones: [{name: field, max_players: 8, max_shards: 1}]}
  - {name: arena, build: game, zones: [{name: field, max_players: 8, max_shards: 1}]}
  - {name: event, build: game, zones: [{name: field, max_players: 8, max_shards: 1}]}
`
	// seedAwake gives 500 proxies the rows that the browser reads of an awake world. With none in agenda, they stay so.
	seedAwake = `
WITH chosen AS (
    SELECT id, row_number() OVER (ORDER BY id) AS n
    	FROM (SELECT id FROM game_server_proxies WHERE ended_at IS NULL ORDER BY id LIMIT 500) p
), woken AS (
    INSERT INTO game_server_collections (id, proxy_id, era, state, started_at)
    SELECT gen_random_uuid(), id, 1,
    	CASE WHEN n <= 350 THEN 'running' WHEN n <= 430 THEN 'starting' ELSE 'stopping' END, now() FROM chosen
)
INSERT INTO occupancy SELECT id, 1 + n % 8 FROM chosen WHERE n <= 300;
ANALYZE game_server_collections, occupancy`
)

// seeded makes an installation of so many sleeping proxies, with no manager running.
func (r *rig) seeded(ctx context.Context, proxies int) (stores, error) {
	s, err := r.newStores(ctx)
	if err != nil {
		return s, err
	}
	m, err := r.serveMillion(ctx, s)
	if err != nil {
		return s, err
	}
	m.Kill()
	if proxies == 0 {
		return s, nil
	}
	conn, err := pgx.Connect(ctx, s.database)
	if err != nil {
		return s, err
	}
	defer conn.Close(ctx)

	// Building the indexes afterwards is many times faster than keeping them up.
	var drop string
	var inverted, trees string
	err = conn.QueryRow(ctx, `
		SELECT string_agg('DROP INDEX ' || indexname, ';'),
		    string_agg(indexdef, ';') FILTER (WHERE indexdef LIKE '%USING gin%'),
		    	string_agg(indexdef, ';') FILTER (WHERE indexdef NOT LIKE '%USING gin%')
		FROM pg_indexes WHERE tablename = 'game_server_proxies'
			AND indexname NOT IN (SELECT conname FROM pg_constraint)`).Scan(&drop, &inverted, &trees)
	if err != nil {
		return s, err
	}
	// The role leaves out the check of each row's profile.
	setup := fmt.Sprintf("; SET bench.proxies = %d; SET session_replication_role = replica; SELECT setseed(0.5);",
		proxies)
	if _, err := conn.Exec(ctx, drop+setup+seedProxies); err != nil {
		return s, err
	}
	var builders sync.WaitGroup
	var failures [2]error
	for i, create := range []string{inverted, trees} {
		builders.Go(func() {
			failures[i] = execute(ctx, s.database,
				"SET maintenance_work_mem = '512MB'; SET max_parallel_maintenance_workers = 0;"+create)
		})
	}
	builders.Wait()
	return s, errors.Join(failures[0], failures[1],
		execute(ctx, s.database, "VACUUM ANALYZE game_server_proxies"), execute(ctx, s.database, "CHECKPOINT"))
}

func (r *rig) serveMillion(ctx context.Context, s stores) (*manager, error) {
	return r.serveAt(ctx, s, site{settings: arenaSettings, worlds: millionWorlds, throwaway: true})
}
