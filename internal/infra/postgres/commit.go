package postgres

import (
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Committed is the result of Commit. After Stale or Conflict, Part counts from 1 to the save at fault.
// After Conflict, Revisions has the one that stands.
type Committed struct {
	Op
	Outcome   Outcome
	Part      int
	Revisions []int64
}

// Commit writes all of some saves or none. If the instance has committed the same id and saves, it writes nothing.
func (s *Store) Commit(f Fence, id []byte, saves []wire.Part) *Committed {
	c := &Committed{}
	c.Op = Op{
		instanceID: f.InstanceID, results: []any{&c.Outcome, &c.Part, &c.Revisions},
		sql: "SELECT * FROM commit_saves($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%s %q", f.InstanceID, id)
	for _, p := range saves {
		c.locks, c.bytes = append(c.locks, saveLocks(f, p.Scope, p.Key)...), c.bytes+len(p.Data)
		fmt.Fprintf(digest, " %s %q %d %d %x", p.Scope, p.Key, p.Visit, p.Revision, sha256.Sum256(p.Data))
	}
	c.args = []any{
		uuid(f.InstanceID), f.Link, f.Era, f.Realm, digest.Sum(nil)[:16],
		column(saves, func(p wire.Part) string { return p.Scope }),
		column(saves, func(p wire.Part) string { return p.Key }),
		column(saves, func(p wire.Part) pgtype.Int8 {
			return pgtype.Int8{Int64: p.Visit, Valid: p.Scope == wire.ScopePlayer}
		}),
		column(saves, func(p wire.Part) int64 { return p.Revision }),
		column(saves, func(p wire.Part) []byte { return p.Data }),
		column(saves, func(p wire.Part) []byte { return p.Position }),
		column(saves, func(p wire.Part) []byte { return p.Summary }),
		s.clock.Now(),
	}
	s.submit(&c.Op)
	return c
}
