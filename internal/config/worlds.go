package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Worlds is a worlds.yaml that was read, and remembers where each entry stood.
type Worlds struct {
	world.Worlds
	// Warnings are likely slips that do not stop the file from being applied. Each starts with its file and line.
	Warnings  []string `json:"-"`
	positions positions
}

// ParseWorlds reads the content of a worlds.yaml, fills in its defaults, and checks all that needs
// no database. Errors call the file name.
func ParseWorlds(name string, data []byte) (*Worlds, error) {
	r := newReport(name)
	w := &Worlds{positions: r.positions}
	if decode(r, data, &w.Worlds) {
		w.complete(r)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	w.Warnings = r.describe(r.warnings)
	return w, nil
}

func (w *Worlds) complete(r *report) {
	if len(r.faults) == 0 && !slices.ContainsFunc([]string{"builds", "profiles", "proxies", "blueprint"}, r.given) {
		r.add("", "is empty; list builds, profiles or proxies in it")
	}
	builds, profiles, codes := firstSeen{}, firstSeen{}, firstSeen{}
	for i := range w.Builds {
		path := item("builds", i)
		completeBuild(r, path, &w.Builds[i])
		r.unique(builds, path+".name", w.Builds[i].Name)
	}
	for i := range w.Profiles {
		path := item("profiles", i)
		completeProfile(r, path, &w.Profiles[i])
		r.unique(profiles, path+".name", w.Profiles[i].Name)
		if w.Profiles[i].OwnerUploads {
			checkOwnerUploads(r, path+".owner_uploads", w.Profiles[i].Build, w.Builds)
		}
	}
	for i, p := range w.Proxies {
		if r.truncated {
			break
		}
		path := item("proxies", i)
		if p.Code == "" {
			r.add(path+".code", "is missing; give one, by which the next apply finds this proxy again")
		}
		r.refusal(path, world.CheckProxy(p))
		r.unique(codes, path+".code", p.Code)
	}
	if w.Blueprint != nil {
		r.refusal("", world.CheckRules("blueprint", *w.Blueprint))
	}
}

// CheckBlueprint checks the file's blueprint or, if it has none, the stored one
// against all builds as the file leaves them.
func (w *Worlds) CheckBlueprint(stored []wire.BlueprintRule, builds map[string]providers.Build) error {
	r := w.positions.report()
	if w.Blueprint != nil {
		r.refusal("", world.CheckRuleBuilds("blueprint", *w.Blueprint, builds))
		return r.err()
	}
	for i, b := range w.Builds {
		for _, rule := range stored {
			if rule.Build != b.Name {
				continue
			}
			if err := world.CheckRuleBuild(rule, b); err != nil {
				r.add(item("builds", i), "no longer suits its rule in the stored blueprint, whose %v", err)
			}
		}
	}
	return r.err()
}

// CheckReferences checks each profile's build, and each proxy's profile and map, against the
// file and the builds and profiles that are already stored. The file's replace the stored ones.
func (w *Worlds) CheckReferences(builds []string, profiles map[string]world.Profile) error {
	r := w.positions.report()
	buildNames := slices.Clone(builds)
	for _, b := range w.Builds {
		buildNames = append(buildNames, b.Name)
	}
	slices.Sort(buildNames)
	buildNames = slices.Compact(buildNames)

	known := map[string]world.Profile{}
	maps.Copy(known, profiles)
	for i, p := range w.Profiles {
		known[p.Name] = p
		if _, ok := slices.BinarySearch(buildNames, p.Build); !ok {
			r.add(item("profiles", i)+".build", "%.70q is not a build; %s", p.Build, r.suggest(p.Build, buildNames))
		}
	}
	profileNames := slices.Sorted(maps.Keys(known))
	for i, p := range w.Proxies {
		if r.truncated {
			break
		}
		if profile, ok := known[p.Profile]; ok {
			r.refusal(item("proxies", i), cmp.Or(profile.CheckMap(p.Map), profile.Settings.Check(p.Settings)))
		} else {
			r.add(item("proxies", i)+".profile", "%.70q is not a profile; %s",
				p.Profile, r.suggest(p.Profile, profileNames))
		}
	}
	return r.err()
}

// ProxyError puts the file and line on a refusal of proxy i. It returns nil, a store's
// outage and any other error as they are.
func (w *Worlds) ProxyError(i int, err error) error {
	refusal, ok := errors.AsType[*world.Refusal](err)
	if !ok || refusal.Unwrap() != nil || refusal.RetryAfter > 0 {
		return err
	}
	r := w.positions.report()
	if refusal.Field != "" && strings.HasPrefix(refusal.Detail, refusal.Field+" ") {
		r.refusal(item("proxies", i), refusal)
	} else {
		path := strings.TrimSuffix(child(item("proxies", i), refusal.Field), ".")
		r.addAt(r.line(path), refusal.Code, path, "is refused: "+refusal.Detail)
	}
	return r.err()
}
