package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/worldtree/worldtree/migrations"
)

// Migrate brings the schema up to date and returns its version. Replicas that call it together take turns.
func Migrate(ctx context.Context, url string) (int64, error) {
	config, err := parseURL(url)
	if err != nil {
		return 0, err
	}
	// goose's own lock belongs to a session, which PgBouncer's transaction mode does not keep.
	// This one belongs to a transaction, on a connection that does nothing else.
	turn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return 0, fmt.Errorf("cannot reach PostgreSQL; check that it runs and that WORLDTREE_DATABASE_URL is right: %w", err)
	}
	defer turn.Close(context.WithoutCancel(ctx))
	if _, err := turn.Exec(ctx, fmt.Sprintf("BEGIN; SELECT pg_advisory_xact_lock(%d)", lockKey("migrate"))); err != nil {
		return 0, fmt.Errorf("wait for other replicas to migrate: %w", err)
	}

	conn := stdlib.OpenDB(*config.ConnConfig)
	defer conn.Close()
	migrator, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.FS)
	if err != nil {
		return 0, fmt.Errorf("read the migrations: %w", err)
	}
	current, known, err := migrator.GetVersions(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the schema's version: %w", err)
	}
	if current > known {
		return 0, fmt.Errorf("the database's schema is at version %d, but this worldtree knows only up to %d; run a newer worldtree", current, known)
	}
	if _, err := migrator.Up(ctx); err != nil {
		return 0, fmt.Errorf("migrate the schema: %w", err)
	}
	return known, nil
}
