package world

import (
	"slices"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// RuleFor returns the first rule that has a host run a build. Hosts' names match in any letter case.
func RuleFor(rules []wire.BlueprintRule, build, host, region string) (wire.BlueprintRule, bool) {
	names := func(pattern string) bool { return matches(strings.ToLower(pattern), strings.ToLower(host)) }
	for _, r := range rules {
		if r.Build == build && (r.Region == "" || r.Region == region) && (len(r.Hosts) == 0 || slices.ContainsFunc(r.Hosts, names)) {
			return r, true
		}
	}
	return wire.BlueprintRule{}, false
}

// matches takes * for any text, and every other character for itself.
func matches(pattern, name string) bool {
	part, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, part)
	if !wild || !ok {
		return ok && name == ""
	}
	for {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
}
