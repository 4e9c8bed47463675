package saves

import (
	"context"

	"github.com/worldtree/worldtree/db"
)

// One statement of a restore or of pruning takes at most this many saves, and about this many of their bytes.
const (
	batchSaves = 500
	batchBytes = 16 << 20
)

// rewinder copies a proxy's saves of the era target into a new era, so the ones that it replaces are kept
// like any others. It leaves the proxy's row alone, since others must be able to change that meanwhile.
type rewinder struct {
	q           *db.Queries
	proxyID     string
	target, era int
	// advance is told of each batch.
	advance func(saves int)
}

func (r rewinder) run(ctx context.Context) error {
	if err := r.q.FoldersRevise(ctx, r.proxyID); err != nil {
		return err
	}
	if err := r.inBatches(ctx, r.pastSaves, r.bringBack); err != nil {
		return err
	}
	return r.inBatches(ctx, r.newerSaves, r.remove)
}

// listed is a save's key, its size, and the address of its row.
// The address is valid until the transaction changes that row.
type listed = db.PastSavesPageRow

// inBatches gives change all the rows that page lists, in the order of their keys.
func (r rewinder) inBatches(
	ctx context.Context,
	page func(context.Context, listed) ([]listed, error),
	change func(context.Context, []string) error,
) error {
	for after := (listed{}); ; {
		rows, err := page(ctx, after)
		if err != nil || len(rows) == 0 {
			return err
		}
		var addresses []string
		var size int64
		for i, row := range rows {
			addresses = append(addresses, row.Address)
			size += row.Size
			if size < batchBytes && i < len(rows)-1 {
				continue
			}
			if err := change(ctx, addresses); err != nil {
				return err
			}
			r.advance(len(addresses))
			addresses, size, after = nil, 0, row
		}
	}
}

func (r rewinder) pastSaves(ctx context.Context, after listed) ([]listed, error) {
	return r.q.PastSavesPage(ctx, db.PastSavesPageParams{
		ProxyID: r.proxyID, Target: r.target, Most: batchSaves,
		AfterScope: after.Scope, AfterKey: after.Key, AfterPersona: after.Persona,
	})
}

func (r rewinder) bringBack(ctx context.Context, addresses []string) error {
	return r.q.SavesBringBack(ctx, r.era, addresses)
}

// newerSaves lists those that did not exist in the target era, once the others have been brought back.
func (r rewinder) newerSaves(ctx context.Context, after listed) ([]listed, error) {
	rows, err := r.q.NewerSavesPage(ctx, db.NewerSavesPageParams{
		ProxyID: r.proxyID, Target: r.target, Era: r.era, Most: batchSaves,
		AfterScope: after.Scope, AfterKey: after.Key, AfterPersona: after.Persona,
	})
	page := make([]listed, len(rows))
	for i, row := range rows {
		page[i] = listed(row)
	}
	return page, err
}

// remove first moves the saves to the new era, which keeps them as past saves up to it.
// A deletion alone would keep them only up to the era in the proxy's row, which is still the old one.
func (r rewinder) remove(ctx context.Context, addresses []string) error {
	moved, err := r.q.SavesMoveToEra(ctx, r.era, addresses)
	if err != nil {
		return err
	}
	return r.q.SavesDelete(ctx, moved)
}
