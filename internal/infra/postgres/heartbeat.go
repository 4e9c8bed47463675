package postgres

import (
	"bytes"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// OpenVisits are those of one instance at one moment. They are never changed.
type OpenVisits struct {
	Players    []string
	Numbers    []int64
	Characters []string
	digest     []byte
}

// HeartbeatResult is the result of Heartbeat: the instance as the database has it.
type HeartbeatResult struct {
	Op
	Outcome    Outcome
	State      wire.State
	Reason     string
	DrainUntil *time.Time
	Strained   bool
	Retired    bool
	Unticketed int
	// Closed counts the visits that the roster left out.
	Closed      int
	known, read OpenVisits
}

// Open returns the visits that are still open.
func (r *HeartbeatResult) Open() OpenVisits {
	if bytes.Equal(r.read.digest, r.known.digest) {
		return r.known
	}
	return r.read
}

// Heartbeat records that the game was heard at seenAt. If settled is given, it closes the visits opened before then
// that the roster leaves out. known is an earlier result, or zero. The database sends the visits only if they differ.
func (s *Store) Heartbeat(
	f Fence, roster []wire.Presence, settled *time.Time, seenAt time.Time, known OpenVisits,
) *HeartbeatResult {
	r := &HeartbeatResult{known: known}
	r.Op = Op{
		instanceID: f.InstanceID,
		bytes:      rosterBytes * len(roster),
		sql: `SELECT outcome, status, why, deadline, closed, aside, busy, digest,
				CASE WHEN digest IS DISTINCT FROM $7 THEN players END,
				CASE WHEN digest IS DISTINCT FROM $7 THEN numbers END,
				CASE WHEN digest IS DISTINCT FROM $7 THEN personas END,
				coalesce((SELECT unticketed FROM game_server_instances WHERE id = $1), 0)
			FROM beat($1, $2, $3, $4, $5, $6),
				sha256(array_send(players) || array_send(numbers) || array_send(personas)) digest`,
		args: []any{
			uuid(f.InstanceID), f.Link,
			column(roster, func(p wire.Presence) string { return p.Player }),
			column(roster, func(p wire.Presence) int64 { return p.Visit }),
			settled, seenAt, known.digest,
		},
		results: []any{
			&r.Outcome, &r.State, &r.Reason, &r.DrainUntil, &r.Closed, &r.Retired, &r.Strained,
			&r.read.digest, &r.read.Players, &r.read.Numbers, &r.read.Characters, &r.Unticketed,
		},
	}
	s.submit(&r.Op)
	return r
}
