package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/db"
)

// Restored is a database that has just come back from a backup. It has no statistics yet, so its statements have no
// time limit.
type Restored struct {
	// Installation is the id that the backup holds.
	Installation string

	url  string
	conn *pgx.Conn
}

// OpenRestored connects, and changes nothing. It refuses an empty database, in which a schema would be in the
// restore's way.
func OpenRestored(ctx context.Context, url string) (*Restored, error) {
	conn, err := connect(ctx, url)
	if err != nil {
		return nil, err
	}
	r := &Restored{url: url, conn: conn}
	var filled bool
	if err = r.conn.QueryRow(ctx, "SELECT to_regclass('installation') IS NOT NULL").Scan(&filled); filled {
		err = r.conn.QueryRow(ctx, "SELECT id FROM installation").Scan(&r.Installation)
	} else if err == nil {
		err = errors.New("the database at WORLDTREE_DATABASE_URL holds no installation; " +
			"load the backup into it with pg_restore first")
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the connection.
func (r *Restored) Close() { _ = r.conn.Close(context.Background()) }

// InUse watches for longer than a replica leaves between its probes, and reports whether anybody else sent a query.
// Open connections prove nothing, since a pooler keeps idle ones.
func (r *Restored) InUse(ctx context.Context) (used bool, err error) {
	err = pgx.BeginFunc(ctx, r.conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_sleep(1.5)"); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
			AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND query_start > now())`).Scan(&used)
	})
	return used, err
}

// Repair migrates the database, ends all that ran when the backup was made, and counts the collections that it
// stopped. With apart, the database becomes an installation of its own.
func (r *Restored) Repair(ctx context.Context, apart bool) (stopped int64, err error) {
	if _, err := r.conn.Exec(ctx, "ANALYZE"); err != nil {
		return 0, fmt.Errorf("gather statistics: %w", err)
	}
	if _, err := Migrate(ctx, r.url); err != nil {
		return 0, err
	}
	err = pgx.BeginFunc(ctx, r.conn, func(tx pgx.Tx) (err error) {
		q := db.New(tx)
		if stopped, err = q.RestoredEndGames(ctx, "the database was restored from a backup"); err != nil {
			return err
		}
		if err := q.RestoredForgetServers(ctx); err != nil {
			return err
		}
		if apart {
			if err := q.RestoredSetApart(ctx); err != nil {
				return err
			}
		}
		detail := fmt.Appendf(nil, `{"copy":%t,"collections":%d}`, apart, stopped)
		return q.RestoredAudit(ctx, detail)
	})
	return stopped, err
}
