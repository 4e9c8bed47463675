package postgres

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/migrations"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const oldestProgram = "SELECT version FROM oldest_program"

// Version is this program's version as the schema counts: the number of its last migration.
var Version = sync.OnceValue(func() (last int64) {
	names, _ := fs.Glob(migrations.FS, "*.sql") // the pattern is sound
	for _, name := range names {
		number, _ := goose.NumericComponent(name) // Migrate refuses a name without one
		last = max(last, number)
	}
	return last
})

// OutdatedError says that the schema has moved beyond what this program can serve.
type OutdatedError struct{ Needs int64 }

func (e *OutdatedError) Error() string {
	return fmt.Sprintf("the database's schema needs a worldtree that knows version %d, "+
		"but this one knows only up to %d; run a newer worldtree", e.Needs, Version())
}

// Unwrap makes it a refusal that callers retry, since another replica may be newer.
func (e *OutdatedError) Unwrap() error {
	refusal := world.Refuse(wire.Unavailable, "%s", e.Error())
	refusal.RetryAfter = time.Second
	return refusal
}

// Migrate brings the schema up to date and returns its version. Of replicas that call it, one migrates.
// A newer schema is left as it is, and refused if this program cannot serve it.
func Migrate(ctx context.Context, url string) (int64, error) {
	lock, err := connect(ctx, url)
	if err != nil {
		return 0, err
	}
	defer lock.Close(context.WithoutCancel(ctx))
	if err := lockMigrations(ctx, lock); err != nil {
		return 0, fmt.Errorf("wait for other replicas to migrate: %w", err)
	}

	conn := stdlib.OpenDB(*lock.Config())
	defer conn.Close()
	migrator, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.FS)
	if err != nil {
		return 0, fmt.Errorf("read the migrations: %w", err)
	}
	current, known, err := migrator.GetVersions(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the schema's version: %w", err)
	}
	if current <= known {
		if _, err := migrator.Up(ctx); err != nil {
			return 0, fmt.Errorf("migrate the schema: %w", err)
		}
	}
	if err := servable(conn.QueryRowContext(ctx, oldestProgram)); err != nil {
		return 0, err
	}
	return max(current, known), nil
}

// lockMigrations takes a lock that lasts until conn is closed. It belongs to a transaction, since PgBouncer's
// transaction mode keeps no session. It is polled for, since replicas that waited in the database could
// fill a pooler, and leave no connection for the one that migrates.
func lockMigrations(ctx context.Context, conn *pgx.Conn) error {
	for {
		if _, err := conn.Exec(ctx, "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0"); err != nil {
			return err
		}
		var ours bool
		// The simple protocol leaves no snapshot open, which CREATE INDEX CONCURRENTLY would wait for.
		try := fmt.Sprintf("SELECT pg_try_advisory_xact_lock(%d)", lockKey("migrate"))
		if err := conn.QueryRow(ctx, try, pgx.QueryExecModeSimpleProtocol).Scan(&ours); err != nil || ours {
			return err
		}
		if _, err := conn.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func servable(oldest pgx.Row) error {
	var needs int64
	if err := oldest.Scan(&needs); err != nil {
		return fmt.Errorf("read which programs may serve the schema: %w", err)
	}
	if needs > Version() {
		return &OutdatedError{Needs: needs}
	}
	return nil
}
