package postgres

import (
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A batch runs in stages, which go round these kinds. The saves or admissions of a stage share a statement.
const (
	saving = iota
	admitting
	single
	kinds
)

const (
	// A smaller set costs more than its operations do one by one.
	smallestSet = 4
	// A larger save is not worth copying into an array.
	largestInSet = 16 << 10
)

func (op *Op) kind() int {
	switch {
	case op.save != nil:
		return saving
	case op.entry != nil:
		return admitting
	}
	return single
}

// stages puts each operation in the earliest stage that keeps the order of its player's and of its instance's.
// Only a save may overtake, and only other players' saves and admissions, which it cannot turn into refusals.
func stages(ops []*Op) (staged [][]*Op) {
	type bounds struct{ latest, afterSingle int }
	instances, afterKey := make(map[string]bounds, len(ops)), make(map[int64]int, len(ops))
	for _, op := range ops {
		kind, in := op.kind(), instances[op.instanceID]
		at := in.latest
		if kind == saving {
			at = in.afterSingle
		}
		if len(op.locks) > 0 {
			at = max(at, afterKey[op.locks[0]])
		}
		at += (kind - at%kinds + kinds) % kinds

		if len(op.locks) > 0 {
			afterKey[op.locks[0]] = at + 1
		}
		if in.latest = max(in.latest, at); kind == single {
			in.afterSingle = at + 1
		}
		instances[op.instanceID] = in
		for len(staged) <= at {
			staged = append(staged, nil)
		}
		staged[at] = append(staged[at], op)
	}
	return staged
}

func queueStage(b *pgx.Batch, ops []*Op) {
	switch {
	case len(ops) < smallestSet || ops[0].kind() == single:
		for _, op := range ops {
			b.Queue(op.sql, op.args...).QueryRow(func(row pgx.Row) error { return row.Scan(op.results...) })
			if op.thenSQL != "" {
				b.Queue(op.thenSQL, op.thenArgs...)
			}
		}
	case ops[0].kind() == saving:
		queueSet(b, ops, "SELECT outcome, latest FROM save_players($1, $2, $3, $4, $5, $6, $7, $8) ORDER BY nth", saveColumns(ops))
	default:
		queueSet(b, ops, "SELECT outcome, visit, elsewhere, saved, place FROM admit_all($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ORDER BY nth", entryColumns(ops))
	}
}

func queueSet(b *pgx.Batch, ops []*Op, sql string, columns []any) {
	b.Queue(sql, columns...).Query(func(rows pgx.Rows) error {
		for n, op := range ops {
			if !rows.Next() {
				if err := rows.Err(); err != nil {
					return err
				}
				return fmt.Errorf("a set of %d has only %d results", len(ops), n)
			}
			if err := rows.Scan(op.results...); err != nil {
				return err
			}
		}
		return nil
	})
}

// setSave and setEntry are what an operation adds to a set.
type setSave struct {
	Fence
	player         string
	visit          int64
	data, position []byte
	closedAt       *time.Time
}

type setEntry struct {
	Fence
	AdmitRequest
	digest []byte
	at     time.Time
}

func column[T any](ops []*Op, of func(*Op) T) pgtype.FlatArray[T] {
	values := make([]T, len(ops))
	for n, op := range ops {
		values[n] = of(op)
	}
	return values
}

// uuid spares pgx its slow way with an array of strings. Bad text gives NULL, which names no row.
func uuid(text string) (id pgtype.UUID) {
	_ = id.Scan(text)
	return id
}

func saveColumns(ops []*Op) []any {
	return []any{
		column(ops, func(op *Op) pgtype.UUID { return uuid(op.instanceID) }),
		column(ops, func(op *Op) int { return op.save.Link }),
		column(ops, func(op *Op) int { return op.save.Era }),
		column(ops, func(op *Op) string { return op.save.player }),
		column(ops, func(op *Op) int64 { return op.save.visit }),
		column(ops, func(op *Op) []byte { return op.save.data }),
		column(ops, func(op *Op) []byte { return op.save.position }),
		column(ops, func(op *Op) *time.Time { return op.save.closedAt }),
	}
}

func entryColumns(ops []*Op) []any {
	// A link's newest roster stands for all its entries, since the leaves between them are in earlier stages.
	// Only those ahead of its oldest are outside the set, whose own are counted as they come.
	ahead := map[Fence][]string{}
	for _, op := range slices.Backward(ops) {
		ahead[op.entry.Fence] = op.entry.Ahead
	}
	listed, spans := pgtype.FlatArray[string]{}, map[Fence][2]int{}
	for _, op := range slices.Backward(ops) {
		e, first := op.entry, len(listed)+1
		if _, known := spans[e.Fence]; !known {
			listed = append(append(listed, e.Listed...), ahead[e.Fence]...)
			spans[e.Fence] = [2]int{first, len(listed)}
		}
	}
	return []any{
		column(ops, func(op *Op) pgtype.UUID { return uuid(op.entry.ProxyID) }),
		column(ops, func(op *Op) pgtype.UUID { return uuid(op.instanceID) }),
		column(ops, func(op *Op) int { return op.entry.Link }),
		column(ops, func(op *Op) int { return op.entry.Era }),
		column(ops, func(op *Op) string { return op.entry.Player }),
		column(ops, func(op *Op) string { return op.entry.Character }),
		column(ops, func(op *Op) []byte { return op.entry.digest }),
		column(ops, func(op *Op) int64 { return op.entry.Revision }),
		column(ops, func(op *Op) int { return spans[op.entry.Fence][0] }),
		column(ops, func(op *Op) int { return spans[op.entry.Fence][1] }),
		listed,
		column(ops, func(op *Op) time.Time { return op.entry.at }),
	}
}
