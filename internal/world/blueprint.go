package world

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// RuleFor returns the first rule that has a host run a build. Hosts' names match in any letter case.
func RuleFor(rules []wire.BlueprintRule, build, host, region string) (wire.BlueprintRule, bool) {
	matchesHost := func(pattern string) bool { return matches(strings.ToLower(pattern), strings.ToLower(host)) }
	for _, r := range rules {
		inRegion := r.Region == "" || r.Region == region
		if r.Build == build && inRegion && (len(r.Hosts) == 0 || slices.ContainsFunc(r.Hosts, matchesHost)) {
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

const (
	maxRules     = 1000
	maxRuleHosts = 1000
	maxPerHost   = 10_000
)

var hostPattern = regexp.MustCompile(`^[A-Za-z0-9*_.-]{1,253}$`)

// CheckRules checks all of a blueprint that needs no builds. field is the key that holds the rules.
func CheckRules(field string, rules []wire.BlueprintRule) error {
	if len(rules) > maxRules {
		return Invalid(field, "has %d entries; the limit is %d", len(rules), maxRules)
	}
	return eachRule(field, rules, checkRule)
}

func checkRule(r wire.BlueprintRule) error {
	switch {
	case r.Build == "":
		return Invalid("build", "is missing; name the build that these hosts run")
	case r.Warm < 0 || r.Warm > maxPerHost:
		return Invalid("warm", "is %d; it must be from 0 to %d", r.Warm, maxPerHost)
	case r.Max < 0 || r.Max > maxPerHost:
		return Invalid("max", "is %d; it must be from 1 to %d, or left out", r.Max, maxPerHost)
	case r.Max > 0 && r.Max < r.Warm:
		return Invalid("max", "is %d, which leaves no room for the %d of warm; raise it, or lower warm", r.Max, r.Warm)
	case len(r.Hosts) > maxRuleHosts:
		return Invalid("hosts", "has %d entries; the limit is %d, so match several with *", len(r.Hosts), maxRuleHosts)
	}
	for i, host := range r.Hosts {
		if !hostPattern.MatchString(host) {
			return Invalid(fmt.Sprintf("hosts[%d]", i), "%.70q is not a host's name; "+
				"use letters, digits, -, _ and ., with * for any text", host)
		}
	}
	return CheckText("region", r.Region, MaxName)
}

// CheckRuleBuilds checks that each rule names one of builds, and suits it.
func CheckRuleBuilds(field string, rules []wire.BlueprintRule, builds map[string]providers.Build) error {
	return eachRule(field, rules, func(r wire.BlueprintRule) error {
		if b, ok := builds[r.Build]; ok {
			return CheckRuleBuild(r, b)
		}
		if len(builds) == 0 {
			return Invalid("build", "%.70q is not a build; declare it under builds in worlds.yaml", r.Build)
		}
		names := strings.Join(slices.Sorted(maps.Keys(builds)), ", ")
		return Invalid("build", "%.70q is not a build; choose from %.500s", r.Build, names)
	})
}

// CheckRuleBuild checks that hosts can run a build as the rule asks.
func CheckRuleBuild(r wire.BlueprintRule, b providers.Build) error {
	switch {
	case len(b.Command) == 0:
		return Invalid("build", "%q has no command, so no host can run it; give it one, or remove the rule", r.Build)
	case r.Warm > 0 && b.SDK != providers.SDKAgones && b.Wrap == nil:
		return Invalid("warm", "needs sdk: agones in the build %q, "+
			"since a spare starts before its assignment is known; set that, or remove warm", r.Build)
	}
	return nil
}

// eachRule returns the first refusal, with the rule's place before its field.
func eachRule(field string, rules []wire.BlueprintRule, check func(wire.BlueprintRule) error) error {
	for i, r := range rules {
		if err := check(r); err != nil {
			at, refusal := fmt.Sprintf("%s[%d].", field, i), AsRefusal(err)
			return &Refusal{Code: refusal.Code, Field: at + refusal.Field, Detail: at + refusal.Detail}
		}
	}
	return nil
}
