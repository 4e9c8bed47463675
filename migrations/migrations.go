// Package migrations embeds the schema. A released migration is never edited.
package migrations

import "embed"

// FS holds the goose migrations.
//
//go:embed *.sql
var FS embed.FS
