package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// batchSize is how many proxies share a statement, which keeps each far below the store's timeout.
const batchSize = 500

// outdated is a stored proxy that differs from its entry in the file.
type outdated struct {
	id    string
	entry int
}

// storedByCode reads the proxies that entries name, by their codes in lower case.
func storedByCode(ctx context.Context, q *db.Queries, entries []wire.NewProxy) (map[string]db.Proxy, error) {
	codes := make([]string, len(entries))
	for i, n := range entries {
		codes[i] = n.Code
	}
	rows, err := q.ProxiesByCode(ctx, codes)
	byCode := make(map[string]db.Proxy, len(rows))
	for _, p := range rows {
		byCode[strings.ToLower(p.Code)] = p
	}
	return byCode, err
}

// hashAll returns the hash of each entry's password. It is slow, so it comes before the transaction.
func (c *Catalog) hashAll(ctx context.Context, entries []wire.NewProxy) ([]string, error) {
	hashes := make([]string, 0, len(entries))
	for batch := range slices.Chunk(entries, batchSize) {
		if !slices.ContainsFunc(batch, func(n wire.NewProxy) bool { return n.Password != "" }) {
			hashes = hashes[:len(hashes)+len(batch)]
			continue
		}
		existing, err := storedByCode(ctx, c.store.Queries, batch)
		if err != nil {
			return nil, err
		}
		for _, n := range batch {
			hash, err := c.rehash(ctx, existing[strings.ToLower(n.Code)].PasswordHash, n.Password)
			if err != nil {
				return nil, err
			}
			hashes = append(hashes, hash)
		}
	}
	return hashes, nil
}

// row is what an entry of the file says of its proxy.
func (a *application) row(entry int) db.Proxy {
	n := a.file.Proxies[entry]
	row := a.newRow(n, a.profiles[n.Profile])
	row.PasswordHash = a.hashes[entry]
	return row
}

// createProxies adds the new proxies, and notes those to update. It locks no proxy that others can see.
func (a *application) createProxies(ctx context.Context) error {
	for first := 0; first < len(a.file.Proxies); first += batchSize {
		rows, err := a.compare(ctx, first, min(first+batchSize, len(a.file.Proxies)))
		if err == nil && len(rows) > 0 {
			err = a.createBatch(ctx, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compare checks a range of entries against what is stored, and returns the rows to create.
func (a *application) compare(ctx context.Context, first, end int) (rows []db.Proxy, err error) {
	existing, err := storedByCode(ctx, a.q, a.file.Proxies[first:end])
	if err != nil {
		return nil, err
	}
	for entry := first; entry < end; entry++ {
		n, row := a.file.Proxies[entry], a.row(entry)
		err := a.check(n, a.profiles[n.Profile])
		switch p, exists := existing[strings.ToLower(n.Code)]; {
		case err != nil:
		case !exists:
			a.recordChange("proxy", n.Code, false, nil)
			rows = append(rows, row)
			err = a.checkAsleep(ctx, row.ID, row.Profile, addedRestriction(db.Proxy{}, row))
		case p.EndedAt != nil:
			a.changes = append(a.changes, wire.Change{Kind: "proxy", Name: n.Code, Action: "skipped"})
		case a.recordChange("proxy", n.Code, true, changedFields(p, declared(p, row))):
			a.outdated = append(a.outdated, outdated{p.ID, entry})
		}
		if err != nil {
			return nil, a.file.ProxyError(entry, err)
		}
	}
	return rows, nil
}

// checkAsleep is CheckRestriction for a proxy that runs nothing, where the profile alone decides.
func (a *application) checkAsleep(ctx context.Context, id, profile string, r Restriction) error {
	if r == Unrestricted || a.restrictable[profile] {
		return nil
	}
	err := CheckRestriction(ctx, a.q, id, profile, r)
	a.restrictable[profile] = err == nil
	return err
}

func (a *application) createBatch(ctx context.Context, rows []db.Proxy) error {
	var ids, names, profiles, alwaysOn []string
	for _, r := range rows {
		ids, names, profiles = append(ids, r.ID), append(names, r.Name), append(profiles, r.Profile)
		if r.AlwaysOn {
			alwaysOn = append(alwaysOn, r.ID)
		}
	}
	err := insertAll(ctx, a.q, rows...)
	if postgres.Violates(err, "proxy_code") {
		return world.Refuse(wire.Conflict, "somebody has just created a proxy with one of the file's codes; "+
			"nothing was applied, so check with a dry run and apply it again")
	}
	if err == nil && len(a.file.Proxies) > batchSize {
		err = a.q.PlansDiscard(ctx)
	}
	if err == nil && len(alwaysOn) > 0 {
		err = a.q.AgendaAddLast(ctx, alwaysOn)
	}
	if err != nil {
		return err
	}
	a.created = append(a.created, ids...)

	// The last goes through Audit, which also tells the request's log line that something has changed.
	last := len(rows) - 1
	err = a.q.AuditCreations(ctx, db.AuditCreationsParams{
		At: a.clock.Now(), Actor: a.by.ID, Role: string(a.by.Role),
		Ids: ids[:last], Names: names[:last], Profiles: profiles[:last],
	})
	if err != nil {
		return err
	}
	return a.audit.Record(ctx, a.q, a.by, "proxy.create", rows[last].ID,
		map[string]any{"name": rows[last].Name, "profile": rows[last].Profile})
}

// updateProxies runs late, since it locks each proxy until the commit. It locks them in the order of their ids, like
// all code that locks several, to avoid deadlocks.
func (a *application) updateProxies(ctx context.Context) error {
	slices.SortFunc(a.outdated, func(x, y outdated) int { return cmp.Compare(x.id, y.id) })
	for batch := range slices.Chunk(a.outdated, batchSize) {
		if err := a.updateBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (a *application) updateBatch(ctx context.Context, batch []outdated) error {
	ids, entries := make([]string, len(batch)), make(map[string]int, len(batch))
	for i, o := range batch {
		ids[i], entries[o.id] = o.id, o.entry
	}
	if err := a.q.AgendaEnqueue(ctx, ids); err != nil {
		return err
	}
	asleep, err := a.q.AgendaDequeueAsleep(ctx, ids)
	if err != nil {
		return err
	}
	// They are read again under their locks, so that a change made since, such as closing one, is kept.
	proxies, err := a.q.ProxiesByID(ctx, ids)
	if err != nil {
		return err
	}
	var alwaysOn []string
	wasPublic := make(map[string]bool, len(proxies))
	for i, was := range proxies {
		p := declared(was, a.row(entries[was.ID]))
		if slices.Contains(asleep, p.ID) {
			err = a.checkAsleep(ctx, p.ID, p.Profile, addedRestriction(was, p))
		} else {
			err = CheckRestriction(ctx, a.q, p.ID, p.Profile, addedRestriction(was, p))
		}
		if err != nil {
			return a.file.ProxyError(entries[p.ID], err)
		}
		if p.AlwaysOn {
			alwaysOn = append(alwaysOn, p.ID)
		}
		proxies[i], wasPublic[p.ID] = p, was.Public
	}
	if proxies, err = updateAll(ctx, a.q, proxies...); err != nil {
		return err
	}
	for _, p := range proxies {
		a.revised = append(a.revised, revisionOf(p, wasPublic[p.ID]))
	}
	return a.q.AgendaAddLast(ctx, alwaysOn)
}

// declared is a stored proxy with all that a file can say of it replaced.
func declared(p db.Proxy, row db.Proxy) db.Proxy {
	p.Name, p.Description, p.Profile = row.Name, row.Description, row.Profile
	p.Mode, p.Map, p.Region = row.Mode, row.Map, row.Region
	p.Owner, p.Public, p.PasswordHash = row.Owner, row.Public, row.PasswordHash
	p.AlwaysOn, p.MaxPlayers, p.Data = row.AlwaysOn, row.MaxPlayers, row.Data
	p.EndsWithCollection, p.EndsWithAnyInstance = row.EndsWithCollection, row.EndsWithAnyInstance
	p.AllowList, p.Settings = row.AllowList, row.Settings
	return p
}
