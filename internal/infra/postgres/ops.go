package postgres

import (
	"crypto/sha256"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Fence names one link of one instance. An operation succeeds only while the instance is live and the link is
// its newest.
type Fence struct {
	ProxyID    string
	InstanceID string
	Link       int
	Era        int
	// Realm is the proxy's, if it has one. A change of it replaces the link.
	Realm string
}

// Outcome is what the database made of an operation.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Over        Outcome = "over"
	Replaced    Outcome = "replaced"
	Stopping    Outcome = "stopping"
	Spent       Outcome = "spent"
	Revoked     Outcome = "revoked"
	Full        Outcome = "full"
	Elsewhere   Outcome = "elsewhere"
	Away        Outcome = "away"
	NoCharacter Outcome = "no_character"
	Stale       Outcome = "stale"
	Conflict    Outcome = "conflict"
)

// AdmitRequest asks to admit a player with a ticket.
type AdmitRequest struct {
	Player, Character, Ticket string
	// Revision is the proxy's when the ticket was issued.
	Revision int64
	// Capped is set when the proxy has a max_players, which makes its admissions run one at a time.
	Capped bool
	// Listed is who the game may have in it, and Ahead whose admissions it has yet to hear of.
	// They fill seats even if their visits have been closed.
	Listed, Ahead []string
	// Evicted is the player's open visit, if its time to save is up.
	Evicted int64
	// AwayFrom and AwayVisit are the same for their character's visit to another world of the realm.
	AwayFrom  string
	AwayVisit int64
	// Arrival is a travel's arrival point as JSON, or empty.
	Arrival string
}

// Admission is the result of Admit. With Elsewhere, Visit and From name the player's open visit in this world,
// and with Away their character's in another.
// With OK, From is set if the former had to be closed.
type Admission struct {
	Op
	Outcome  Outcome
	Visit    *int64
	From     *string
	Data     []byte
	Position []byte
	// These are set in a realm.
	CharacterID, Character, CameFrom *string
}

// Admit spends a ticket, opens the player's next visit and reads their save.
func (s *Store) Admit(f Fence, e AdmitRequest) *Admission {
	ticket := sha256.Sum256([]byte(e.Ticket))
	a := &Admission{}
	a.Op = Op{
		instanceID: f.InstanceID,
		locks:      saveLocks(f, wire.ScopePlayer, e.Player),
		admit:      &admitArgs{f, e, ticket[:16], s.clock.Now()},
		results:    []any{&a.Outcome, &a.Visit, &a.From, &a.Data, &a.Position, &a.CharacterID, &a.Character, &a.CameFrom},
	}
	if e.Capped {
		a.locks = append(a.locks, lockKey("cap", f.ProxyID))
	}
	s.submit(&a.Op)
	return a
}

// Written is the result of a save. After a Conflict, Revision is the one that stands.
type Written struct {
	Op
	Outcome  Outcome
	Revision int64
}

// SavePlayer stores the values that are not nil, and closes the visit if the player is leaving.
func (s *Store) SavePlayer(f Fence, p wire.Part, leaving bool) *Written {
	var closedAt *time.Time
	if leaving {
		closedAt = new(s.clock.Now())
	}
	w := written(f, wire.ScopePlayer, p.Key, p.Data)
	w.save = &saveArgs{f, p, closedAt}
	s.submit(&w.Op)
	return w
}

// SaveShared replaces a world or zone save, if it is still at revision.
func (s *Store) SaveShared(f Fence, scope, key string, revision int64, data []byte) *Written {
	w := written(f, scope, key, data)
	w.sql = "SELECT outcome, latest FROM save_shared($1, $2, $3, $4, $5, $6, $7)"
	w.args = []any{f.InstanceID, f.Link, f.Era, scope, key, revision, data}
	s.submit(&w.Op)
	return w
}

func written(f Fence, scope, key string, data []byte) *Written {
	w := &Written{}
	w.Op = Op{
		instanceID: f.InstanceID, locks: saveLocks(f, scope, key), bytes: len(data),
		results: []any{&w.Outcome, &w.Revision},
	}
	return w
}

func saveLock(f Fence, scope, key string) int64 { return lockKey("save", f.ProxyID, scope, key) }

// saveLocks has the widest first: in a realm, a player's admissions and saves run one at a time in all of its worlds.
func saveLocks(f Fence, scope, key string) []int64 {
	if f.Realm != "" && scope == wire.ScopePlayer {
		return []int64{charactersLock(f.Realm, key), saveLock(f, scope, key)}
	}
	return []int64{saveLock(f, scope, key)}
}

func charactersLock(realm, player string) int64 { return lockKey("characters", realm, player) }

// Recorded is the result of an operation that has only an outcome.
type Recorded struct {
	Op
	Outcome Outcome
}

// RecordUnticketed replaces what an instance's game reports of its players without tickets.
func (s *Store) RecordUnticketed(f Fence, u wire.Unticketed) *Recorded {
	return s.record(f.InstanceID, "SELECT record_unticketed($1, $2, $3, $4, $5)",
		f.Link, u.Count, u.Names, s.clock.Now())
}

// maxRefusedSaves is how many of an instance's refused saves are told apart.
const maxRefusedSaves = 100

// RecordRefusedSave notes a refusal, by which the instance ends unsaved unless that save is written after all.
func (s *Store) RecordRefusedSave(instanceID, scope, key, reason string) *Recorded {
	return s.record(instanceID, "SELECT record_refused_save($1, $2, $3, $4, $5)", scope, key, reason, maxRefusedSaves)
}

func (s *Store) record(instanceID, sql string, args ...any) *Recorded {
	r := &Recorded{}
	r.Op = Op{instanceID: instanceID, sql: sql, args: append([]any{instanceID}, args...), results: []any{&r.Outcome}}
	s.submit(&r.Op)
	return r
}
