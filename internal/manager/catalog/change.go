package catalog

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Update changes a proxy. A change of access holds on every replica once it has returned.
func (c *Catalog) Update(ctx context.Context, by auth.Caller, ref string, patch wire.ProxyPatch) (wire.Proxy, error) {
	before, err := c.Managed(ctx, by, ref)
	if err != nil {
		return wire.Proxy{}, err
	}
	if !by.Staff() && (patch.Owner != nil || patch.AlwaysOn != nil) {
		return wire.Proxy{}, world.Refuse(wire.Forbidden, "players cannot set owner or always_on; leave them out")
	}
	var hash *string
	if patch.Password != nil {
		hash = new(string)
		if *hash, err = c.rehash(ctx, before.PasswordHash, *patch.Password); err != nil {
			return wire.Proxy{}, err
		}
	}

	err = c.Revise(ctx, before.ID, func(q *db.Queries, p db.Proxy) (db.Proxy, error) {
		if p.EndedAt != nil {
			return p, Ended(p.Name)
		}
		next := patched(p, patch, hash)
		if err := c.checkChange(ctx, q, p, next, patch.Settings); err != nil {
			return p, err
		}
		if err := c.audit.Record(ctx, q, by, "proxy.update", p.ID, describeChange(p, next)); err != nil {
			return p, err
		}
		return update(ctx, q, p, next)
	})
	if err != nil {
		return wire.Proxy{}, err
	}
	if patch.Settings != nil {
		c.bus.Notify(bus.Settings, before.ID)
	}
	return c.Get(ctx, by, before.ID)
}

// End ends a proxy for good. The loop then stops its collection. Repeating it does no harm.
func (c *Catalog) End(ctx context.Context, by auth.Caller, ref string) error {
	before, err := c.Owned(ctx, by, ref)
	if err != nil {
		return err
	}
	return c.Revise(ctx, before.ID, func(q *db.Queries, p db.Proxy) (db.Proxy, error) {
		if p.EndedAt != nil {
			return p, nil
		}
		if err := c.audit.Record(ctx, q, by, "proxy.end", p.ID, nil); err != nil {
			return p, err
		}
		return q.ProxyEnd(ctx, c.clock.Now(), p.ID)
	})
}

// Revise runs a change that returns the proxy with its revision raised, and publishes it.
func (c *Catalog) Revise(ctx context.Context, id string, change func(*db.Queries, db.Proxy) (db.Proxy, error)) error {
	// Without Redis the change could commit but not be acknowledged, so it is not begun.
	if _, err := c.health.UpSince(); err != nil {
		return err
	}
	var before, after db.Proxy
	err := c.agenda.Change(ctx, id, func(q *db.Queries) (err error) {
		if before, err = q.ProxyGet(ctx, id); err == nil {
			after, err = change(q, before)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.publish(ctx, revisionOf(after, before.Public))
}

// revision is what Redis and the other replicas must hear of a proxy that has changed.
type revision struct {
	id       string
	access   seats.AccessState
	unlisted bool
}

func revisionOf(p db.Proxy, wasPublic bool) revision {
	return revision{id: p.ID, access: seats.AccessStateOf(p), unlisted: wasPublic && !p.Public}
}

func (c *Catalog) publish(ctx context.Context, revisions ...revision) error {
	var scripts errgroup.Group
	scripts.SetLimit(64) // enough to share a pipeline, and too few to hold up a join
	ids := make([]string, len(revisions))
	for i, r := range revisions {
		ids[i] = r.id
		scripts.Go(func() error { return c.seats.Revise(ctx, r.id, r.access) })
	}
	err := scripts.Wait()
	c.bus.Notify(bus.Access, ids...)
	c.bus.Notify(bus.Proxy, ids...)
	for _, r := range revisions {
		if r.unlisted {
			c.bus.Notify(bus.Unlisted, r.id)
		}
	}
	return err
}

// rehash keeps the hash of a password that has not changed, so that no ticket is voided.
func (c *Catalog) rehash(ctx context.Context, hash, password string) (string, error) {
	if err := world.CheckPassword(password); err != nil || password == "" {
		return "", err
	}
	if hash != "" {
		if same, err := c.passwords.Matches(ctx, hash, password); same || err != nil {
			return hash, err
		}
	}
	return c.passwords.Hash(ctx, password)
}

func patched(p db.Proxy, patch wire.ProxyPatch, hash *string) db.Proxy {
	set(&p.Name, patch.Name)
	set(&p.Owner, patch.Owner)
	set(&p.Description, patch.Description)
	set(&p.Public, patch.Public)
	set(&p.PasswordHash, hash)
	set(&p.Region, patch.Region)
	set(&p.Mode, patch.Mode)
	set(&p.Map, patch.Map)
	set(&p.MaxPlayers, patch.MaxPlayers)
	set(&p.Closed, patch.Closed)
	set(&p.AllowList, patch.AllowList)
	set(&p.AlwaysOn, patch.AlwaysOn)
	set(&p.EndsWithCollection, patch.EndsWithCollection)
	set(&p.EndsWithAnyInstance, patch.EndsWithAnyInstance)
	p.Settings = world.MergeSettings(p.Settings, patch.Settings)
	if patch.Data != nil {
		p.Data = nilIfNull(patch.Data)
	}
	return p
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// checkChange looks only at the map, region and settings that change: the profile or the providers may have moved on.
func (c *Catalog) checkChange(ctx context.Context, q *db.Queries, p, next db.Proxy, settings wire.Settings) error {
	n := wire.NewProxy{
		Name: next.Name, Profile: next.Profile, Owner: next.Owner, Description: next.Description,
		Mode: next.Mode, Data: next.Data, MaxPlayers: next.MaxPlayers,
	}
	if next.Map != p.Map {
		n.Map = next.Map
	}
	if next.Region != p.Region {
		n.Region = next.Region
	}
	profile, err := q.ProfileGet(ctx, p.Profile)
	if err != nil {
		return err
	}
	return cmp.Or(world.CheckProxy(n), c.check(n, profile), profile.Settings.Check(settings))
}

// fieldChange is one of a proxy's fields, before and after. The values of a private one are not recorded.
type fieldChange struct {
	name     string
	from, to any
	private  bool
}

func changesOf(a, b db.Proxy) []fieldChange {
	return slices.DeleteFunc([]fieldChange{
		{"name", a.Name, b.Name, false},
		{"description", a.Description, b.Description, false},
		{"profile", a.Profile, b.Profile, false},
		{"mode", a.Mode, b.Mode, false},
		{"map", a.Map, b.Map, false},
		{"region", a.Region, b.Region, false},
		{"owner", a.Owner, b.Owner, false},
		{"public", a.Public, b.Public, false},
		{"password", a.PasswordHash, b.PasswordHash, true},
		{"closed", a.Closed, b.Closed, false},
		{"always_on", a.AlwaysOn, b.AlwaysOn, false},
		{"data", string(a.Data), string(b.Data), true},
		{"settings", a.Settings, b.Settings, false},
		{"max_players", a.MaxPlayers, b.MaxPlayers, false},
		{"allow_list", a.AllowList, b.AllowList, false},
		{"ends_with_collection", a.EndsWithCollection, b.EndsWithCollection, false},
		{"ends_with_any_instance", a.EndsWithAnyInstance, b.EndsWithAnyInstance, false},
	}, func(c fieldChange) bool { return reflect.DeepEqual(c.from, c.to) })
}

func changedFields(a, b db.Proxy) []string {
	fields := []string{}
	for _, c := range changesOf(a, b) {
		fields = append(fields, c.name)
	}
	return fields
}

// describeChange is the detail of its entry in the audit log.
func describeChange(a, b db.Proxy) map[string]any {
	from, to := map[string]any{}, map[string]any{}
	for _, c := range changesOf(a, b) {
		if !c.private {
			from[c.name], to[c.name] = c.from, c.to
		}
	}
	return map[string]any{"fields": changedFields(a, b), "old": from, "new": to}
}

func addedRestriction(was, p db.Proxy) Restriction {
	return RestrictionOf(p.PasswordHash != "" && p.PasswordHash != was.PasswordHash, p.AllowList && !was.AllowList)
}

func update(ctx context.Context, q *db.Queries, was, p db.Proxy) (db.Proxy, error) {
	if err := CheckRestriction(ctx, q, p.ID, p.Profile, addedRestriction(was, p)); err != nil {
		return p, err
	}
	updated, err := updateAll(ctx, q, p)
	if err != nil {
		return p, err
	}
	return updated[0], nil
}
