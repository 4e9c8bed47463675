package postgres

import (
	"context"

	"github.com/worldtree/worldtree/db"
)

// SearchFault is something about a database that makes the search by name worse, though it still answers.
type SearchFault struct{ Cause, Remedy string }

// CheckSearch returns the faults of a migrated database. Search needs no extension, and no particular locale.
func CheckSearch(ctx context.Context, conn db.DBTX) (faults []SearchFault, err error) {
	var encoding string
	var indexed bool
	err = conn.QueryRow(ctx, `SELECT current_setting('server_encoding'),
		EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass('proxies_by_folded_part') AND indisvalid)`).Scan(&encoding, &indexed)
	if err != nil {
		return nil, err
	}
	if encoding != "UTF8" {
		faults = append(faults, SearchFault{
			"may miss names with letters outside ASCII, since the database's encoding is " + encoding,
			"use a database with ENCODING 'UTF8'",
		})
	}
	if !indexed {
		faults = append(faults, SearchFault{
			"reads every proxy for a rare name, since the index proxies_by_folded_part is missing or invalid",
			"drop it if it exists, and run CREATE INDEX CONCURRENTLY proxies_by_folded_part ON game_server_proxies " +
				"USING gin (name_parts(name)) WITH (fastupdate = off)",
		})
	}
	return faults, nil
}

// CheckSearch is the function of that name, on the store's own database.
func (s *Store) CheckSearch(ctx context.Context) ([]SearchFault, error) {
	return CheckSearch(ctx, s.guard(s.reader))
}
