// Package saves is what happens to saves apart from the link:
// binary saves, folders, restores, retention, export and import.
package saves

import (
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/infra/objects"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// batchSize is the plain bytes of a batch for PostgreSQL.
const batchSize = 512 << 10

const (
	// sliceSize is how much of a JSON save is read at once.
	sliceSize = 256 << 10
	// maxTransfers applies separately to games' uploads, games' downloads and staff's downloads.
	maxTransfers = 24
	// maxQueries applies separately to games and people, and leaves half of the database's pool to other work.
	maxQueries = 3
	// maxMoves counts exports and imports, each of which has a connection of its own.
	maxMoves = 2
	// maxChecks counts the steps of `store move` and `proxies verify`, each of which holds a pack.
	maxChecks = 2
	// maxFolders counts the folders that staff download or replace. Players have as many of their own.
	maxFolders = 4
	// maxRestores is counted like maxFolders. Each has a connection of its own.
	maxRestores = 4
	slotTimeout = 20 * time.Second
)

// Saves is one replica's share of the work.
type Saves struct {
	store        *postgres.Store
	objects      *objects.Stores
	bus          *bus.Bus
	clock        *clock.Clock
	log          backend.Log
	metrics      *metrics.Metrics
	installation db.Installation
	agenda       *backend.Agenda
	audit        backend.Audit
	delays       *backend.Delays
	catalog      *catalog.Catalog
	quotas       *quota.Quotas

	config config.Saves
	// A transfer holds one batch at a time, so tuning and maxTransfers bound the memory of all of them together.
	// It makes its queries itself, since an export or an import has one connection.
	tuning chunk.Tuning

	downloads, queries, moves, checks slots
	folders, restores                 roleSlots
}

// New returns the saves of the catalog's proxies.
func New(b *backend.Backend, c *catalog.Catalog, quotas *quota.Quotas, limits config.Saves) *Saves {
	tuning := chunk.Tuning{BatchSize: batchSize}
	if limits.Store != "" {
		tuning.BatchSize = packSize
	}
	return &Saves{
		store: b.Store, bus: b.Bus, clock: b.Clock, log: b.Log, metrics: b.Metrics,
		installation: b.Installation, agenda: b.Agenda, audit: b.Audit, delays: b.Delays,
		catalog: c, quotas: quotas, config: limits, tuning: tuning, objects: &b.Objects,
		downloads: newSlots(maxTransfers, slotTimeout, "downloads"),
		queries:   newSlots(maxQueries, slotTimeout, "transfers"),
		moves:     newSlots(maxMoves, slotTimeout, "exports and imports"),
		checks:    newSlots(maxChecks, slotTimeout, "checks and moves of chunks"),
		folders:   newRoleSlots(maxFolders, "transfers of folders"),
		restores:  newRoleSlots(maxRestores, "restores"),
	}
}

func (s *Saves) checkSize(size int64) error {
	if limit := int64(s.config.MaxSize); size > limit {
		return world.Refuse(wire.TooLarge,
			"the save is past the limit of %d bytes; make it smaller, or raise saves.max_size in worldtree.yaml", limit)
	}
	return nil
}
