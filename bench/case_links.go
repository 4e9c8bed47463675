package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	townGames = 100
	// residents is how many players stay in each game of 40 seats throughout.
	residents  = 20
	townWorlds = "profiles: [{name: town, build: game, " +
		"zones: [{name: field, max_players: 40, soft_cap: 20, min_shards: 10, max_shards: 10}]}]"
	// maxVisits is how many players may be between their join and the end of their visit.
	maxVisits = 10 * townGames
	// managerPool is the size of a manager's pool, unless its URL says otherwise.
	managerPool = 12
	oneRow      = "one-row transactions"
	visitsName  = "join, admit and leave, from 100 games"
	savesName   = "player saves of 1 KiB, from 100 games"
)

// kibibyte is a save of 1,024 bytes of JSON, which does not compress to nothing.
var kibibyte = func() string {
	save := `{"items":[`
	for n := 0; len(save) < 940; n++ {
		save += fmt.Sprintf(`{"id":%q,"count":%d},`, rand.Text(), n)
	}
	save = strings.TrimSuffix(save, ",") + `],"note":"`
	return save + strings.Repeat("x", 1024-len(save)-2) + `"}`
}()

// town is ten worlds of ten games each, half full, and the baseline's pool in the same database.
type town struct {
	*arena
	games   *sync.Map
	players *target
	direct  *pgxpool.Pool
	saved   atomic.Int64
}

func (r *rig) town(ctx context.Context) (_ *town, err error) {
	t := &town{}
	if t.arena, err = r.arena(ctx, townWorlds); err != nil {
		return nil, err
	}
	t.games = t.playBare()
	worlds, err := t.run(ctx, wire.NewProxy{Profile: "town"}, townGames/10, 10)
	if err != nil {
		return nil, err
	}
	if t.direct, err = r.directPool(ctx, t.stores); err != nil {
		return nil, err
	}
	t.players = t.joiners(worlds, "")
	_, err = t.visits(townGames*residents, (*bareGame).keep)
	return t, err
}

// visits has so many new players join, be admitted by their games and be handed to next,
// and returns how many did a second.
func (t *town) visits(count int, next func(*bareGame, wire.Presence) error) (float64, error) {
	return t.players.follow(count, maxVisits, func(answer []byte) error {
		found, ok := t.games.Load(textOf(answer, `"instance_id":"`))
		if !ok {
			return fmt.Errorf("a ticket is for no game: %s", answer)
		}
		g := found.(*bareGame)
		who, err := g.admit(textOf(answer, `"ticket":"`))
		if err != nil {
			return err
		}
		return next(g, who)
	})
}

// textOf returns the plain JSON string that follows an opening.
func textOf(body []byte, opening string) string {
	_, rest, _ := bytes.Cut(body, []byte(opening))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(text)
}

// visitRate takes a sample of whole visits.
func (t *town) visitRate() (float64, error) {
	return t.visits(6000, func(g *bareGame, who wire.Presence) error { return g.leave(who, kibibyte) })
}

// saveRate takes a sample of games that save their players in turn.
func (t *town) saveRate() (float64, error) {
	var games []*bareGame
	for _, g := range t.games.Range {
		games = append(games, g.(*bareGame))
	}
	turns := make([]int, len(games))
	return flatOut(len(games), func(n int) error {
		turns[n]++
		who := games[n].roster[turns[n]%residents]
		fields := fmt.Sprintf(`"scope":"player","key":%q,"visit":%d,"data":`, who.Player, who.Visit)
		_, err := games[n].ask("save", "saved", fields, numbered(t.saved.Add(1)))
		return err
	})
}

// numbered makes each save differ from the one that it replaces.
func numbered(n int64) string { return fmt.Sprintf(`%s%09d"}`, kibibyte[:len(kibibyte)-11], n) }

// transactions is the baseline: BEGIN, one statement that writes one row, and COMMIT, on every connection of the pool.
func transactions(ctx context.Context, pool *pgxpool.Pool, write func(tx pgx.Tx, n int64) error) probe {
	var count atomic.Int64
	return func() (float64, error) {
		return flatOut(managerPool, func(int) error {
			return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return write(tx, count.Add(1)) })
		})
	}
}

func oneRowInserts(ctx context.Context, pool *pgxpool.Pool) (probe, error) {
	_, err := pool.Exec(ctx, "CREATE TABLE baseline (id bigint PRIMARY KEY, player text NOT NULL)")
	return transactions(ctx, pool, func(tx pgx.Tx, n int64) error {
		_, err := tx.Exec(ctx, "INSERT INTO baseline VALUES ($1, 'player')", n)
		return err
	}), err
}

// directPool has as many connections as a manager's.
func (r *rig) directPool(ctx context.Context, s stores) (*pgxpool.Pool, error) {
	pool, err := pgxpool.New(ctx, fmt.Sprint(s.database, "&pool_max_conns=", managerPool))
	if err == nil {
		r.Later(func() error { pool.Close(); return nil })
	}
	return pool, err
}

// flatOut has each worker repeat work for the time of a sample, and returns how often they did it a second.
func flatOut(workers int, work func(worker int) error) (float64, error) {
	var done atomic.Int64
	var all sync.WaitGroup
	errs, began := make([]error, workers), time.Now()
	for w := range workers {
		all.Go(func() {
			for errs[w] == nil && time.Since(began) < sampleTime {
				errs[w] = work(w)
				done.Add(1)
			}
		})
	}
	all.Wait()
	return float64(done.Load()) / time.Since(began).Seconds(), errors.Join(errs...)
}

// expect fails unless a query gives the number.
func (t *town) expect(ctx context.Context, want int64, what, sql string, args ...any) error {
	var got int64
	err := t.direct.QueryRow(ctx, sql, args...).Scan(&got)
	if err == nil && got != want {
		return fmt.Errorf("the database has %d %s, and should have %d", got, what, want)
	}
	return err
}

// admissions measures whole visits: a new player joins, is admitted, and leaves with a save of 1 KiB.
//
// There are ten worlds of ten games, each with 20 of its 40 seats taken, and up to 1,000 visits at once. The baseline
// is BEGIN, one INSERT and COMMIT on 12 pgx connections. The database is checked afterwards.
//
// Why it can miss its target: a visit took about 700 µs when it was profiled (PostgreSQL 33 %, the manager 31 %, the
// load 17 %, Redis 16 %). The largest single part is counting an instance's seats, at 6 %. To try: a count of open
// visits on the instance's row, and what previous names.
func admissions(ctx context.Context, r *rig) ([]result, error) {
	t, err := r.town(ctx)
	if err != nil {
		return nil, err
	}
	inserts, err := oneRowInserts(ctx, t.direct)
	if err != nil {
		return nil, err
	}
	rates, baseline, err := alternate(r.rounds(9, 3), t.visitRate, inserts)
	if err != nil {
		return nil, t.Explain(err)
	}
	left := t.players.sent.Load() - townGames*residents
	return []result{atLeast(visitsName, rates, 0.6, baseline, oneRow)}, errors.Join(
		t.expect(ctx, left, "players who have left",
			"SELECT count(DISTINCT player) FROM visits WHERE closed_at IS NOT NULL"),
		t.expect(ctx, left, "saves", "SELECT count(*) FROM saves WHERE data = $1", []byte(kibibyte)),
	)
}

// saves measures games that save their players in turn, each with one save under way.
//
// The worlds are those of admissions. The baseline is BEGIN, an UPDATE of 1 KiB and COMMIT on 12 pgx connections. The
// database is checked afterwards.
func saves(ctx context.Context, r *rig) ([]result, error) {
	t, err := r.town(ctx)
	if err != nil {
		return nil, err
	}
	const rows = townGames * residents
	_, err = t.direct.Exec(ctx, fmt.Sprintf(`CREATE TABLE baseline (id bigint PRIMARY KEY, data bytea)
		WITH (fillfactor = 80);
		INSERT INTO baseline SELECT generate_series(0, %d)`, rows-1))
	if err != nil {
		return nil, err
	}
	rates, baseline, err := alternate(r.rounds(9, 3), t.saveRate, transactions(ctx, t.direct, func(tx pgx.Tx, n int64) error {
		_, err := tx.Exec(ctx, "UPDATE baseline SET data = $2 WHERE id = $1", n%rows, []byte(numbered(n)))
		return err
	}))
	if err != nil {
		return nil, t.Explain(err)
	}
	return []result{atLeast(savesName, rates, 1, baseline, oneRow)},
		t.expect(ctx, t.saved.Load(), "revisions", "SELECT sum(revision) FROM saves WHERE length(data) = 1024")
}
