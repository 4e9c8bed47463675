package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Blueprint returns which builds each host runs.
func (c *Catalog) Blueprint(ctx context.Context) (wire.Blueprint, error) {
	row, err := c.store.BlueprintGet(ctx)
	return wire.Blueprint(row), err
}

// PutBlueprint replaces the revision that next names. Asking for the rules that
// already hold changes nothing and is no conflict, so a call is safe to repeat.
func (c *Catalog) PutBlueprint(ctx context.Context, by auth.Caller, next wire.Blueprint) (wire.Blueprint, error) {
	if err := world.CheckRules("rules", next.Rules); err != nil {
		return wire.Blueprint{}, err
	}
	now := wire.Blueprint{Rules: append([]wire.BlueprintRule{}, next.Rules...)}
	err := c.store.Tx(ctx, func(q *db.Queries) error {
		builds, err := lockBuilds(ctx, q)
		if err != nil {
			return err
		}
		stored, err := q.BlueprintGet(ctx)
		now.Revision = stored.Revision
		if err != nil || sameRules(stored.Rules, now.Rules) {
			return err
		}
		if next.Revision != stored.Revision {
			return world.Refuse(wire.Conflict, "the blueprint is at revision %d, not %d; "+
				"read it again, and make your change to that", stored.Revision, next.Revision)
		}
		if err := world.CheckRuleBuilds("rules", now.Rules, builds); err != nil {
			return err
		}
		if now.Revision, err = q.BlueprintPut(ctx, now.Rules); err != nil {
			return err
		}
		if err := q.AgendaEnqueueAll(ctx); err != nil {
			return err
		}
		return c.audit.Record(ctx, q, by, "blueprint", "", map[string]any{"revision": now.Revision, "rules": now.Rules})
	})
	if err != nil {
		return wire.Blueprint{}, err
	}
	c.bus.Publish(bus.Hint{Kind: bus.Catalog})
	c.bus.Local(bus.Hint{Kind: bus.Due})
	return now, nil
}

// lockBuilds returns the builds, and keeps others from changing them or the blueprint until the transaction ends.
func lockBuilds(ctx context.Context, q *db.Queries) (map[string]providers.Build, error) {
	if err := postgres.Lock(ctx, q, "apply", ""); err != nil {
		return nil, err
	}
	rows, err := q.BuildList(ctx)
	builds := map[string]providers.Build{}
	for _, b := range rows {
		builds[b.Build] = b.Spec
	}
	return builds, err
}

func (a *application) putBlueprint(ctx context.Context) error {
	stored, err := a.q.BlueprintGet(ctx)
	if err != nil {
		return err
	}
	if err := a.file.CheckBlueprint(stored.Rules, a.builds); err != nil || a.file.Blueprint == nil {
		return err
	}
	rules := append([]wire.BlueprintRule{}, *a.file.Blueprint...)
	var fields []string
	if !sameRules(stored.Rules, rules) {
		fields = []string{"rules"}
	}
	if a.recordChange("blueprint", "blueprint", true, fields) {
		_, err = a.q.BlueprintPut(ctx, rules)
	}
	return err
}

func sameRules(a, b []wire.BlueprintRule) bool {
	return slices.EqualFunc(a, b, func(x, y wire.BlueprintRule) bool {
		return x.Build == y.Build && x.Region == y.Region && x.Warm == y.Warm && x.Max == y.Max &&
			slices.Equal(x.Hosts, y.Hosts)
	})
}

// PreviewBlueprint says which hosts would run other builds under some rules, and which rules match no host.
func (c *Catalog) PreviewBlueprint(ctx context.Context, rules []wire.BlueprintRule) (wire.BlueprintPreview, error) {
	preview := wire.BlueprintPreview{Changes: []wire.BlueprintChange{}, Unmatched: []int{}}
	stored, storedErr := c.store.BlueprintGet(ctx)
	hosts, err := c.store.Reader.BlueprintHosts(ctx)
	if err := cmp.Or(world.CheckRules("rules", rules), storedErr, err); err != nil {
		return preview, err
	}
	builds := map[string]bool{}
	for _, rule := range slices.Concat(stored.Rules, rules) {
		builds[rule.Build] = true
	}
	for _, h := range hosts {
		var players map[string]int
		err = cmp.Or(err, json.Unmarshal(h.Players, &players))
		for _, build := range slices.Sorted(maps.Keys(builds)) {
			_, ran := world.RuleFor(stored.Rules, build, h.Name, h.Region)
			if _, runs := world.RuleFor(rules, build, h.Name, h.Region); runs != ran {
				change := wire.BlueprintChange{Host: h.Name, Build: build, Runs: runs, Players: players[build]}
				preview.Changes = append(preview.Changes, change)
			}
		}
	}
	for n, rule := range rules {
		if !slices.ContainsFunc(hosts, func(h db.BlueprintHostsRow) bool {
			_, matches := world.RuleFor(rules[n:n+1], rule.Build, h.Name, h.Region)
			return matches
		}) {
			preview.Unmatched = append(preview.Unmatched, n)
		}
	}
	return preview, err
}
