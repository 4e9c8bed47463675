package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/auth"
	"github.com/worldtree/worldtree/internal/bus"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/store"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var errDryRun = errors.New("a dry run rolls back")

// application is one transaction of Apply.
type application struct {
	*Catalog
	q      *db.Queries
	by     auth.Caller
	file   *config.Worlds
	hashes []string

	builds   map[string]providers.Build
	profiles map[string]world.Profile
	changes  []wire.Change
	created  []string
	revised  [][2]db.Proxy
}

// Apply creates or updates what a worlds.yaml declares, all or nothing. It removes nothing.
func (c *Catalog) Apply(ctx context.Context, by auth.Caller, name string, text []byte, dryRun bool) (wire.Applied, error) {
	file, err := config.ParseWorlds(name, text)
	if err != nil {
		return wire.Applied{}, err
	}
	if _, err := c.Health(); err != nil {
		return wire.Applied{}, err
	}
	hashes, err := c.hashAll(ctx, file.Proxies)
	if err != nil {
		return wire.Applied{}, err
	}
	var a *application
	err = c.Store.Tx(ctx, func(q *db.Queries) error {
		a = &application{Catalog: c, q: q, by: by, file: file, hashes: hashes, changes: []wire.Change{}}
		for _, step := range []func(context.Context) error{
			a.read, a.putBuilds, a.putBlueprint, a.putProfiles, a.mark, a.putProxies, a.checkRestrictions, a.audit,
		} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		if dryRun {
			return errDryRun
		}
		return nil
	})
	if errors.Is(err, errDryRun) {
		return wire.Applied{DryRun: true, Changes: a.changes, Warnings: file.Warnings}, nil
	} else if err != nil {
		return wire.Applied{}, err
	}

	c.Bus.Publish(bus.Hint{Kind: bus.Catalog})
	c.Bus.Local(bus.Hint{Kind: bus.Due})
	c.Bus.Say(bus.Proxy, a.created...)
	for _, change := range a.revised {
		err = errors.Join(err, c.publish(ctx, change[0], change[1]))
	}
	return wire.Applied{Changes: a.changes, Warnings: file.Warnings}, err
}

// hashAll does the slow part before the transaction.
func (c *Catalog) hashAll(ctx context.Context, proxies []wire.NewProxy) ([]string, error) {
	hashes := make([]string, len(proxies))
	for i, n := range proxies {
		if n.Password == "" {
			continue
		}
		p, err := byCode(ctx, c.Store.Queries, n.Code)
		if err != nil && !store.Missing(err) {
			return nil, err
		}
		if hashes[i], err = c.rehash(ctx, p.PasswordHash, n.Password); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

func byCode(ctx context.Context, q *db.Queries, code string) (db.Proxy, error) {
	id, err := q.ProxyIDByCode(ctx, code)
	if err != nil {
		return db.Proxy{}, err
	}
	return q.ProxyGet(ctx, id)
}

func (a *application) read(ctx context.Context) error {
	builds, err := lockBuilds(ctx, a.q)
	if err != nil {
		return err
	}
	profiles, err := a.q.ProfileList(ctx)
	if err != nil {
		return err
	}
	a.builds, a.profiles = builds, map[string]world.Profile{}
	for _, p := range profiles {
		a.profiles[p.Name] = p.Spec
	}
	return a.file.CheckReferences(slices.Sorted(maps.Keys(a.builds)), a.profiles)
}

// note records what happens to an entry, and reports whether it must be written.
func (a *application) note(kind, name string, existed bool, fields []string) bool {
	change := wire.Change{Kind: kind, Name: name, Action: "unchanged"}
	if !existed {
		change.Action = "created"
	} else if len(fields) > 0 {
		change.Action, change.Fields = "updated", fields
	}
	a.changes = append(a.changes, change)
	return change.Action != "unchanged"
}

func (a *application) putBuilds(ctx context.Context) error {
	for _, b := range a.file.Builds {
		if err := a.putBuild(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (a *application) putBuild(ctx context.Context, b providers.Build) error {
	old, existed := a.builds[b.Name]
	fields := changedKeys(old, b)
	a.builds[b.Name] = b
	// These two change no game, so they roll nothing.
	if !existed || slices.ContainsFunc(fields, func(field string) bool { return field != "warm" && field != "rollout_deadline" }) {
		a.note("build", b.Name, existed, fields)
		revision := db.BuildReviseParams{Name: b.Name, Spec: b, Unticketed: b.Unticketed(), Now: a.Clock.Now()}
		return a.q.BuildRevise(ctx, revision)
	}
	stalled, err := a.q.BuildRetry(ctx, a.Clock.Now(), b.Name)
	if stalled == 1 {
		fields = append(fields, "retried")
	}
	if err != nil || !a.note("build", b.Name, true, fields) {
		return err
	}
	return a.q.BuildAmend(ctx, b, b.Name)
}

func (a *application) putProfiles(ctx context.Context) error {
	for _, p := range a.file.Profiles {
		if old, existed := a.profiles[p.Name]; a.note("profile", p.Name, existed, changedKeys(old, p)) {
			if err := a.q.ProfilePut(ctx, db.ProfilePutParams{Name: p.Name, Build: p.Build, Map: p.FirstArea().Map, Seats: p.Seats(), Spec: p}); err != nil {
				return err
			}
		}
		a.profiles[p.Name] = p
	}
	return nil
}

// mark has the loop look at every running world if a build, a profile or the blueprint was updated.
func (a *application) mark(ctx context.Context) error {
	if slices.ContainsFunc(a.changes, func(c wire.Change) bool { return c.Action == "updated" }) {
		return a.q.AgendaMarkAll(ctx)
	}
	return nil
}

func (a *application) putProxies(ctx context.Context) error {
	for i, n := range a.file.Proxies {
		if err := a.putProxy(ctx, n, a.hashes[i]); err != nil {
			return a.file.ProxyError(i, err)
		}
	}
	return nil
}

func (a *application) putProxy(ctx context.Context, n wire.NewProxy, hash string) error {
	if err := a.check(n, a.profiles[n.Profile]); err != nil {
		return err
	}
	row := a.newRow(n, a.profiles[n.Profile])
	row.PasswordHash = hash
	p, err := byCode(ctx, a.q, n.Code)
	switch {
	case store.Missing(err):
		a.note("proxy", n.Code, false, nil)
		a.created = append(a.created, row.ID)
		return a.insert(ctx, a.q, a.by, row)
	case err != nil:
		return err
	case p.EndedAt != nil:
		a.changes = append(a.changes, wire.Change{Kind: "proxy", Name: n.Code, Action: "skipped"})
		return nil
	case !a.note("proxy", n.Code, true, changedFields(p, declared(p, row))):
		return nil
	}

	// It is read again under its lock, so that a closing at this instant is kept.
	if err := a.q.AgendaMark(ctx, []string{p.ID}); err != nil {
		return err
	}
	if p, err = a.q.ProxyGet(ctx, p.ID); err != nil {
		return err
	}
	after, err := update(ctx, a.q, p, declared(p, row))
	a.revised = append(a.revised, [2]db.Proxy{p, after})
	return err
}

// declared is a stored proxy with all that a file can say of it replaced.
func declared(p db.Proxy, row db.ProxyCreateParams) db.Proxy {
	p.Name, p.Description, p.Profile, p.Mode, p.Map, p.Region = row.Name, row.Description, row.Profile, row.Mode, row.Map, row.Region
	p.Owner, p.Public, p.PasswordHash, p.AlwaysOn, p.Data = row.Owner, row.Public, row.PasswordHash, row.AlwaysOn, row.Data
	p.EndsWithCollection, p.EndsWithAnyInstance, p.MaxPlayers = row.EndsWithCollection, row.EndsWithAnyInstance, row.MaxPlayers
	p.AllowList = row.AllowList
	return p
}

func (a *application) audit(ctx context.Context) error {
	// A created proxy has an entry of its own.
	made := slices.DeleteFunc(slices.Clone(a.changes), func(c wire.Change) bool {
		return c.Action != "updated" && (c.Action != "created" || c.Kind == "proxy")
	})
	if len(made) == 0 {
		return nil
	}
	return a.Audit(ctx, a.q, a.by, "apply", "", map[string]any{"changes": made})
}

// changedKeys compares two builds, or two profiles, as they are stored.
func changedKeys(a, b any) []string {
	var before, after map[string]any
	for value, into := range map[*any]*map[string]any{&a: &before, &b: &after} {
		text, _ := json.Marshal(*value) // plain values cannot fail
		_ = json.Unmarshal(text, into)
	}
	changed := maps.Clone(before)
	maps.Copy(changed, after)
	maps.DeleteFunc(changed, func(key string, _ any) bool { return reflect.DeepEqual(before[key], after[key]) })
	return slices.Sorted(maps.Keys(changed))
}
