package catalog

import (
	"context"
	"encoding/json"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
)

// entryLife must stay well below the 10 s for which Redis keeps a sleeping proxy's revision.
const entryLife = 5 * time.Second

// Entry is all that a join needs to know of a proxy. It is shared, and may be a moment old:
// the join's script refuses one whose revision is out of date.
type Entry struct {
	db.Proxy
	Profile world.Profile
	Build   providers.Build
	Zones   json.RawMessage
	// OneArea says that there is no last area to look up.
	OneArea bool
	// OpenToQuickPlay says that quick play may send anybody here.
	OpenToQuickPlay bool
	// Maintenance is its message, while there is one.
	Maintenance string
	// Read is when the read that made it began.
	Read time.Time

	rules ruleSet
}

// AccessState is what Redis must know of the proxy.
func (e *Entry) AccessState() seats.AccessState { return seats.AccessStateOf(e.Proxy) }

// Lookup returns a proxy's entry, read no earlier than since if that is given.
func (c *Catalog) Lookup(ctx context.Context, id string, since time.Time) (*Entry, error) {
	e, ok := c.entries.Get(id)
	for !ok || e.Read.Before(since) || time.Since(e.Read) > entryLife {
		result, err, _ := c.reads.Do(id, func() (any, error) { return c.read(context.WithoutCancel(ctx), id) })
		if err != nil {
			return nil, err
		}
		e, ok = result.(*Entry), true
	}
	return e, nil
}

func (c *Catalog) read(ctx context.Context, id string) (*Entry, error) {
	began := time.Now()
	row, err := c.store.ProxyWithProfile(ctx, id)
	if err != nil {
		return nil, orNoProxy(err)
	}
	e := &Entry{
		Proxy: row.Proxy, Profile: row.Profile, Build: row.Build,
		Zones: seats.DescribeZones(row.Profile), OneArea: true, Maintenance: row.Maintenance, Read: began,
	}
	e.Data, e.Description = nil, "" // large, and of no use to a join
	first := e.Profile.FirstArea().Name
	for _, z := range e.Profile.Zones {
		e.OneArea = e.OneArea && (z.Kind != world.Area || z.Name == first)
	}
	e.OpenToQuickPlay = row.OpenToQuickPlay
	// The rules are read after the revision, so they are never older than it says.
	if old, ok := c.entries.Peek(id); ok && old.Revision == e.Revision {
		e.rules = old.rules
	} else if e.rules, err = c.readRules(ctx, id); err != nil {
		return nil, err
	}
	c.entries.Add(row.Proxy.ID, e)
	return e, nil
}
