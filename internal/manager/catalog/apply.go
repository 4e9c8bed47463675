package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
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
	outdated []outdated
	revised  []revision
	// relinked is the instances whose links have been fenced out.
	relinked []string
	// restrictable holds the profiles that were found to allow a password or an allow list.
	restrictable map[string]bool
	// hadGateway says that a build was behind the gateway before.
	hadGateway bool
	warnings   []string
}

// Apply creates or updates what a worlds.yaml declares, all or nothing. It removes nothing.
func (c *Catalog) Apply(
	ctx context.Context, by auth.Caller, name string, text []byte, dryRun bool,
) (wire.Applied, error) {
	file, err := config.ParseWorlds(name, text)
	if err != nil {
		return wire.Applied{}, err
	}
	if _, err := c.health.UpSince(); err != nil {
		return wire.Applied{}, err
	}
	hashes, err := c.hashAll(ctx, file.Proxies)
	if err != nil {
		return wire.Applied{}, err
	}
	var a *application
	err = c.store.Tx(ctx, func(q *db.Queries) error {
		a = &application{
			Catalog: c, q: q, by: by, file: file, hashes: hashes,
			changes: []wire.Change{}, restrictable: map[string]bool{}, warnings: slices.Clone(file.Warnings),
		}
		for _, step := range []func(context.Context) error{
			a.read, a.putBuilds, a.putBlueprint, a.putProfiles, a.checkRealms, a.checkSettings,
			a.createProxies, a.updateProxies, a.checkRestrictions, a.assignAddresses, a.auditChanges,
			a.raiseOldestProgram,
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
		return wire.Applied{DryRun: true, Changes: a.changes, Warnings: a.warnings}, nil
	} else if err != nil {
		return wire.Applied{}, err
	}

	return wire.Applied{Changes: a.changes, Warnings: a.warnings}, a.announce(context.WithoutCancel(ctx))
}

// announce tells the loop, Redis and the other replicas what has changed. Call it after the commit.
func (a *application) announce(ctx context.Context) error {
	a.bus.Publish(bus.Hint{Kind: bus.Catalog})
	if slices.ContainsFunc(a.changes, func(c wire.Change) bool { return c.Action == "updated" && c.Kind != "proxy" }) {
		// In the transaction this would lock every live world until the commit. If it fails, the periodic pass makes up
		// for it.
		a.log.Report(a.store.AgendaEnqueueAll(ctx), "mark every live proxy")
	}
	if slices.ContainsFunc(a.changes, func(c wire.Change) bool { return slices.Contains(c.Fields, "settings") }) {
		a.bus.Notify(bus.Settings, bus.Everything)
	}
	a.bus.Notify(bus.Instance, a.relinked...)
	a.bus.Local(bus.Hint{Kind: bus.Due})
	for ids := range slices.Chunk(a.created, batchSize) {
		a.bus.Notify(bus.Proxy, ids...)
	}
	var err error
	for batch := range slices.Chunk(a.revised, batchSize) {
		err = cmp.Or(err, a.publish(ctx, batch...))
	}
	return err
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
	for _, b := range builds {
		a.hadGateway = a.hadGateway || b.Gateway != nil
	}
	for _, p := range profiles {
		a.profiles[p.Name] = p.Spec
	}
	return a.file.CheckReferences(slices.Sorted(maps.Keys(a.builds)), a.profiles)
}

// recordChange adds an entry's outcome to the report, and says whether the entry must be written.
func (a *application) recordChange(kind, name string, existed bool, fields []string) bool {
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
	// warm and rollout_deadline change no running game, so they start no rollout.
	startsRollout := func(field string) bool { return field != "warm" && field != "rollout_deadline" }
	if !existed || slices.ContainsFunc(fields, startsRollout) {
		a.recordChange("build", b.Name, existed, fields)
		params := db.BuildReviseParams{Name: b.Name, Spec: b, Unticketed: b.Unguarded(), Now: a.clock.Now()}
		return a.q.BuildRevise(ctx, params)
	}
	stalled, err := a.q.BuildRetry(ctx, a.clock.Now(), b.Name)
	if stalled == 1 {
		fields = append(fields, "retried")
	}
	if err != nil || !a.recordChange("build", b.Name, true, fields) {
		return err
	}
	return a.q.BuildAmend(ctx, b, b.Name)
}

func (a *application) putProfiles(ctx context.Context) error {
	for _, p := range a.file.Profiles {
		old, existed := a.profiles[p.Name]
		if existed && old.Realm != p.Realm {
			if err := a.changeRealm(ctx, old, p); err != nil {
				return err
			}
		}
		if a.recordChange("profile", p.Name, existed, changedKeys(old, p)) {
			params := db.ProfilePutParams{
				Name: p.Name, Build: p.Build, Map: p.FirstArea().Map, Seats: p.Seats(), Spec: p,
			}
			if err := a.q.ProfilePut(ctx, params); err != nil {
				return err
			}
		}
		a.profiles[p.Name] = p
	}
	return nil
}

func (a *application) checkSettings(context.Context) error {
	return a.file.CheckSettings(a.builds, a.profiles)
}

func (a *application) auditChanges(ctx context.Context) error {
	// A created proxy has an entry of its own.
	made := slices.DeleteFunc(slices.Clone(a.changes), func(c wire.Change) bool {
		return c.Action != "updated" && (c.Action != "created" || c.Kind == "proxy")
	})
	for batch := range slices.Chunk(made, batchSize) {
		if err := a.audit.Record(ctx, a.q, a.by, "apply", "", map[string]any{"changes": batch}); err != nil {
			return err
		}
	}
	return nil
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
