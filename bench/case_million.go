package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

// installed is a manager with its stores.
type installed struct {
	*manager
	stores
	proxies int
	// What middle has read.
	cursorKey []byte
	bookmark  string
}

// million compares a manager of a million sleeping proxies with one of none at rest,
// and with one of 10,000 at browsing.
//
// The proxies are seeded in SQL. Common values keep their share, rare ones have 80 rows, and 500 worlds are awake at
// both sizes. It alternates 51 queries under three sorts, at the start and the middle of the list, seven times. The
// idle figures are of five 5 s windows before any world wakes.
func million(ctx context.Context, r *rig) (results []result, err error) {
	none, small, large := &installed{}, &installed{proxies: 10_000}, &installed{proxies: r.rounds(1_000_000, 50_000)}
	for _, in := range []*installed{none, small, large} {
		if in.stores, err = r.seeded(ctx, in.proxies); err != nil {
			return nil, err
		}
	}
	for _, in := range []*installed{none, large} {
		if in.manager, err = r.serveMillion(ctx, in.stores); err != nil {
			return nil, err
		}
	}
	if results, err = r.atRest(ctx, large, none); err != nil {
		return nil, err
	}
	none.Kill()

	if small.manager, err = r.serveMillion(ctx, small.stores); err != nil {
		return nil, err
	}
	err = errors.Join(execute(ctx, small.database, seedAwake), execute(ctx, large.database, seedAwake))
	if err != nil {
		return nil, err
	}
	pages, err := r.browsing(ctx, large, small)
	return append(results, pages...), err
}

// atRest watches two idle managers over the same windows, so that both meet the same noise.
func (r *rig) atRest(ctx context.Context, large, none *installed) ([]result, error) {
	const window = 5 * time.Second
	if err := clock.Sleep(ctx, 2*time.Second); err != nil {
		return nil, err
	}
	var managers, databases, memory [2]samples
	for range r.rounds(5, 1) {
		var own, backends [2]func() (float64, error)
		for i, in := range []*installed{large, none} {
			serving, err := in.backends(ctx)
			if err != nil {
				return nil, err
			}
			own[i], backends[i] = meter(in.Child), meter(serving...)
		}
		if err := clock.Sleep(ctx, window); err != nil {
			return nil, err
		}
		for i, in := range []*installed{large, none} {
			used, ownErr := own[i]()
			served, servedErr := backends[i]()
			size, sizeErr := in.Megabytes()
			if err := errors.Join(ownErr, servedErr, sizeErr); err != nil {
				return nil, err
			}
			managers[i] = append(managers[i], used)
			databases[i] = append(databases[i], served)
			memory[i] = append(memory[i], size)
		}
	}
	keys, err := large.keys(ctx)
	row := func(what, format string, of [2]samples, target string) result {
		return result{
			name: fmt.Sprintf("%d sleeping: %s", large.proxies, what), format: format,
			measured: of[0], baseline: of[1], against: "none",
			target: target, met: of[0].p50() <= 1.1*of[1].p50(),
		}
	}
	inRedis := row("Redis keys", "%.0f", [2]samples{{float64(keys)}, {0}}, "none")
	inRedis.net = true
	return []result{
		inRedis, row("idle CPU", "%.2f ms/s", managers, "ratio <= 1.1"),
		row("idle memory", "%.1f MB", memory, "ratio <= 1.1"),
		row("PostgreSQL's idle CPU", "%.2f ms/s", databases, ""),
	}, err
}

// meter returns a function that says how many milliseconds of processor time the processes have used a second since.
func meter(processes ...*child.Child) func() (float64, error) {
	total := func() (sum time.Duration, err error) {
		for _, p := range processes {
			used, failure := p.CPU()
			sum, err = sum+used, errors.Join(err, failure)
		}
		return sum, err
	}
	before, beforeErr := total()
	began := time.Now()
	return func() (float64, error) {
		after, err := total()
		return millis(after-before) / time.Since(began).Seconds(), errors.Join(beforeErr, err)
	}
}

// backends are the processes of PostgreSQL that serve the manager.
func (s stores) backends(ctx context.Context) ([]*child.Child, error) {
	conn, err := pgx.Connect(ctx, s.database)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, `SELECT pid FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend'
			AND pid <> pg_backend_pid()`) // the rows carry its error
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*child.Child, error) {
		backend := &child.Child{Process: &os.Process{}}
		return backend, row.Scan(&backend.Pid)
	})
}

// keys counts all that is in the case's Redis.
func (s stores) keys(ctx context.Context) (int64, error) {
	options, err := redis.ParseURL(s.redis)
	if err != nil {
		return 0, err
	}
	conn := redis.NewClient(options)
	defer conn.Close()
	return conn.DBSize(ctx).Result()
}
