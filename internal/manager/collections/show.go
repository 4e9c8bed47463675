package collections

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// How many instances a collection is read with. GET /v1/instances pages through all.
const (
	liveShown = 10_000
	overShown = 1000
)

// Bookmark is the last item of a page.
type Bookmark struct {
	ID        string    `json:"i"`
	CreatedAt time.Time `json:"t,omitzero"`
}

// Query narrows a list, which runs from new to old. State may also be "live".
type Query struct {
	ProxyID, CollectionID *string
	State, Host           string
	After                 *Bookmark
	Limit                 int
	// Snapshots lists the kept snapshots in place of the runs.
	Snapshots bool
	// Redact leaves out what games and providers said.
	Redact bool
}

func (q Query) before() (time.Time, string) {
	if q.After == nil {
		return time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), "00000000-0000-0000-0000-000000000000"
	}
	return q.After.CreatedAt, q.After.ID
}

// List returns collections without their instances.
func (c *Collections) List(ctx context.Context, q Query) ([]wire.Collection, error) {
	at, id := q.before()
	rows, err := c.store.Reader.CollectionList(ctx, db.CollectionListParams{
		BeforeAt: at, BeforeID: id, ProxyID: q.ProxyID, InState: q.State, Snapshots: q.Snapshots, Page: q.Limit,
	})
	if err != nil {
		return nil, err
	}
	kept, err := c.keptFrom(ctx, each(rows, func(row db.CollectionListRow) string { return row.Collection.ProxyID })...)
	return each(rows, func(row db.CollectionListRow) wire.Collection {
		if q.Redact {
			redactCollection(&row.Collection)
		}
		return showCollection(row.Collection, row.Players, kept)
	}), err
}

// keptFrom returns the oldest era whose saves each proxy still has.
func (c *Collections) keptFrom(ctx context.Context, proxyIDs ...string) (map[string]int, error) {
	rows, err := c.store.Reader.RetentionOf(ctx, proxyIDs)
	kept := make(map[string]int, len(rows))
	for _, row := range rows {
		kept[row.ProxyID] = row.KeptFrom
	}
	return kept, err
}

// Instances returns instances, each with its container.
func (c *Collections) Instances(ctx context.Context, q Query) ([]wire.Instance, error) {
	return c.instances(ctx, q, nil)
}

func (c *Collections) instances(ctx context.Context, q Query, only *string) ([]wire.Instance, error) {
	at, id := q.before()
	rows, err := c.store.Reader.InstanceList(ctx, db.InstanceListParams{
		BeforeAt: at, BeforeID: id,
		ID: only, ProxyID: q.ProxyID, CollectionID: q.CollectionID, Host: q.Host, InState: q.State, Page: q.Limit,
	})
	for n := range rows {
		if q.Redact {
			redactInstance(&rows[n].Instance, &rows[n].Container)
		}
	}
	return each(rows, showInstance), err
}

// Containers returns containers.
func (c *Collections) Containers(ctx context.Context, q Query) ([]wire.Container, error) {
	at, id := q.before()
	rows, err := c.store.Reader.ContainerList(ctx, db.ContainerListParams{
		BeforeAt: at, BeforeID: id, ProxyID: q.ProxyID, InState: q.State, Page: q.Limit,
	})
	return each(rows, showContainer), err
}

// Instance returns one instance.
func (c *Collections) Instance(ctx context.Context, id string) (wire.Instance, error) {
	if world.IsID(id) {
		if found, err := c.instances(ctx, Query{Limit: 1}, &id); err != nil {
			return wire.Instance{}, err
		} else if len(found) == 1 {
			return found[0], nil
		}
	}
	return wire.Instance{}, world.Refuse(wire.NotFound, "there is no such instance; GET /v1/instances lists them")
}

// Get returns a collection with its instances, oldest first, to an admin or its proxy's owner.
func (c *Collections) Get(ctx context.Context, by auth.Caller, id string) (wire.Collection, error) {
	row, err := c.owned(ctx, by, id)
	if err != nil {
		return wire.Collection{}, err
	}
	// One that ends between the two reads is in both, and shown as it ended.
	live, err := c.Instances(ctx, Query{CollectionID: &row.ID, State: "live", Limit: liveShown, Redact: !by.Staff()})
	if err != nil {
		return wire.Collection{}, err
	}
	all, err := c.Instances(ctx, Query{CollectionID: &row.ID, State: "over", Limit: overShown, Redact: !by.Staff()})
	all = append(all, live...)
	slices.SortStableFunc(all, func(a, b wire.Instance) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	all = slices.CompactFunc(all, func(a, b wire.Instance) bool { return a.ID == b.ID })

	players := 0
	for _, i := range all {
		players += i.Players
	}
	kept, keptErr := c.keptFrom(ctx, row.ProxyID)
	if !by.Staff() {
		redactCollection(&row)
	}
	shown := showCollection(row, players, kept)
	shown.Instances = all
	return shown, cmp.Or(err, keptErr)
}

func (c *Collections) owned(ctx context.Context, by auth.Caller, id string) (db.Collection, error) {
	if world.IsID(id) {
		if row, err := c.store.CollectionGet(ctx, id); err == nil {
			return row.Collection, catalog.CheckOwner(by, row.Owner, row.CoOwners)
		} else if !postgres.Missing(err) {
			return db.Collection{}, err
		}
	}
	return db.Collection{}, world.Refuse(wire.NotFound,
		"there is no such collection; a proxy's collection_id names its live one")
}

func showCollection(c db.Collection, players int, keptFrom map[string]int) wire.Collection {
	return wire.Collection{
		ID: c.ID, ProxyID: c.ProxyID, State: c.State, StartedAt: c.StartedAt.UTC(), ArchivedAt: utc(c.ArchivedAt),
		Reason: c.Reason, StoppedBy: c.StoppedBy, Players: players, PeakPlayers: max(c.PeakPlayers, players),
		Restorable: c.State == wire.Archived && world.EraKept(c.Era, keptFrom[c.ProxyID]), Name: c.Name,
		Saved: c.Unsaved == "", UnsavedReason: c.Unsaved,
	}
}

func showInstance(row db.InstanceListRow) wire.Instance {
	i, container := row.Instance, showContainer(row.Container)
	container.Host = row.Host
	return wire.Instance{
		ID: i.ID, ProxyID: i.ProxyID, CollectionID: i.CollectionID, ContainerID: i.ContainerID, State: i.State,
		Channel: world.Channel(i.Zone, i.Shard), Zone: i.Zone, Kind: i.Kind, Map: i.Map,
		Players: row.Players, MaxPlayers: i.MaxPlayers,
		Connection: i.Connection, ProviderID: cmp.Or(i.ProviderID, row.Container.ProviderID), Reason: i.Reason,
		Saved: i.Unsaved == "", UnsavedReason: i.Unsaved,
		CreatedAt: i.CreatedAt.UTC(), ReadyAt: utc(i.ReadyAt), EndedAt: utc(i.EndedAt),
		Retiring: i.EndedAt == nil && (i.Retired || row.Container.Leaving), Container: &container,
	}
}

func showContainer(c db.Container) wire.Container {
	return wire.Container{
		ID: c.ID, ProxyID: c.ProxyID, CollectionID: c.CollectionID, State: c.State,
		Build: c.Build, BuildRevision: c.BuildRevision,
		Provider: c.Provider, ProviderID: c.ProviderID, Reason: c.Reason,
		CreatedAt: c.CreatedAt.UTC(), EndedAt: utc(c.EndedAt),
	}
}

func utc(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}

func each[Row, Shown any](rows []Row, show func(Row) Shown) []Shown {
	shown := make([]Shown, len(rows))
	for i, row := range rows {
		shown[i] = show(row)
	}
	return shown
}
