package postgres

import (
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// A batch runs in stages, which go round these kinds. The saves or admissions of a stage share a statement.
const (
	saving = iota
	admitting
	single
	kinds
)

func (op *Op) kind() int {
	switch {
	case op.save != nil:
		return saving
	case op.admit != nil:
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

func queueStage(b *pgx.Batch, ops []*Op, now time.Time) {
	if len(ops) == 0 {
		return
	}
	switch ops[0].kind() {
	case saving:
		queueSet(b, ops, `SELECT outcome, latest
			FROM save_players($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ORDER BY nth`, append(saveColumns(ops), now))
	case admitting:
		queueSet(b, ops, `SELECT outcome, visit, elsewhere, saved, place, played_as, played_name, came_from
			FROM admit_players($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
			ORDER BY nth`, admitColumns(ops))
	default:
		for _, op := range ops {
			b.Queue(op.sql, op.args...).QueryRow(func(row pgx.Row) error { return row.Scan(op.results...) })
		}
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

// saveArgs and admitArgs are what an operation adds to a set.
type saveArgs struct {
	Fence
	wire.Part
	closedAt *time.Time
}

type admitArgs struct {
	Fence
	AdmitRequest
	digest []byte
	at     time.Time
}

func column[Row, T any](rows []Row, of func(Row) T) pgtype.FlatArray[T] {
	values := make([]T, len(rows))
	for n, row := range rows {
		values[n] = of(row)
	}
	return values
}

// uuid spares pgx its slow way with an array of strings. Bad text gives NULL, which names no row.
func uuid(text string) (id pgtype.UUID) {
	if text != "" {
		_ = id.Scan(text)
	}
	return id
}

func saveColumns(ops []*Op) []any {
	return []any{
		column(ops, func(op *Op) pgtype.UUID { return uuid(op.instanceID) }),
		column(ops, func(op *Op) int { return op.save.Link }),
		column(ops, func(op *Op) int { return op.save.Era }),
		column(ops, func(op *Op) string { return op.save.Key }),
		column(ops, func(op *Op) int64 { return op.save.Visit }),
		column(ops, func(op *Op) []byte { return op.save.Data }),
		column(ops, func(op *Op) []byte { return op.save.Position }),
		column(ops, func(op *Op) *time.Time { return op.save.closedAt }),
		column(ops, func(op *Op) string { return op.save.Realm }),
		column(ops, func(op *Op) []byte { return op.save.Summary }),
	}
}

func admitColumns(ops []*Op) []any {
	// A link's newest roster stands for all its admissions, since the leaves between them are in earlier stages.
	// Only those ahead of its oldest are outside the set, whose own are counted as they come.
	ahead := map[Fence][]string{}
	for _, op := range slices.Backward(ops) {
		ahead[op.admit.Fence] = op.admit.Ahead
	}
	listed, spans := pgtype.FlatArray[string]{}, map[Fence][2]int{}
	for _, op := range slices.Backward(ops) {
		e, first := op.admit, len(listed)+1
		if _, known := spans[e.Fence]; !known {
			listed = append(append(listed, e.Listed...), ahead[e.Fence]...)
			spans[e.Fence] = [2]int{first, len(listed)}
		}
	}
	return []any{
		column(ops, func(op *Op) pgtype.UUID { return uuid(op.instanceID) }),
		column(ops, func(op *Op) int { return op.admit.Link }),
		column(ops, func(op *Op) int { return op.admit.Era }),
		column(ops, func(op *Op) string { return op.admit.Player }),
		column(ops, func(op *Op) string { return op.admit.Character }),
		column(ops, func(op *Op) []byte { return op.admit.digest }),
		column(ops, func(op *Op) int64 { return op.admit.Revision }),
		column(ops, func(op *Op) int64 { return op.admit.Evicted }),
		column(ops, func(op *Op) string { return op.admit.Arrival }),
		column(ops, func(op *Op) int { return spans[op.admit.Fence][0] }),
		column(ops, func(op *Op) int { return spans[op.admit.Fence][1] }),
		listed,
		column(ops, func(op *Op) time.Time { return op.admit.at }),
		column(ops, func(op *Op) string { return op.admit.Realm }),
		column(ops, func(op *Op) pgtype.UUID { return uuid(op.admit.AwayFrom) }),
		column(ops, func(op *Op) int64 { return op.admit.AwayVisit }),
	}
}
