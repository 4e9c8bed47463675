package config

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const needsAgones = "needs sdk: agones; set that, or remove it"

var fleetName = nameRule{
	regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$`),
	"up to 63 lower-case letters, digits, - and ., with a letter or digit at each end",
}

func checkHealth(r *report, path string, b *providers.Build) {
	if b.Health == nil {
		return
	}
	if !b.UsesAgonesSDK() {
		r.add(path, needsAgones)
	}
	if delay := b.Health.InitialDelay; delay != nil {
		checkSeconds(r, path+".initial_delay", *delay, 0)
	}
	if r.given(path + ".period") {
		checkSeconds(r, path+".period", b.Health.Period, time.Second)
	}
	if r.given(path + ".failure_threshold") {
		r.between(path+".failure_threshold", b.Health.FailureThreshold, 1, 1000)
	}
}

// checkSeconds refuses what Agones would have to round.
func checkSeconds(r *report, path string, d wire.Duration, least time.Duration) {
	if d.Std() < least || d.Std() > 24*time.Hour || d.Std()%time.Second != 0 {
		r.add(path, "is %s; it must be a whole number of seconds, from %s to 24h", d.Std(), least)
	}
}

func checkFleet(r *report, path string, b *providers.Build) {
	f := b.Agones
	if f == nil {
		return
	}
	if b.SDK == providers.SDKNone && b.Wrap == nil {
		r.add(path, needsAgones)
	}
	declares := checkFirstValues(r, path+".template", b)
	if r.given(path + ".fleet") {
		r.checkName(path+".fleet", f.Fleet, fleetName)
		for _, key := range []string{"max", "resources", "node_selector", "tolerations", "pull_secrets", "template"} {
			if r.given(child(path, key)) {
				r.add(child(path, key), "has no effect beside fleet, since your own Fleet is never changed; "+
					"set it in that Fleet, and remove it here")
			}
		}
	} else if b.Image == "" && !declares && !r.faulty[path+".fleet"] && !r.faulty[parent(path)+".image"] {
		r.add(path, "has nothing to run; give the build an image, or name a Fleet of your own in agones.fleet")
	}
	if r.given(path + ".max") {
		r.between(path+".max", f.Max, 1, 1_000_000)
		if f.Max < b.Warm {
			r.add(path+".max", "is %d, which leaves no room for the %d of warm; raise it, or lower warm", f.Max, b.Warm)
		}
	}
	for i, secret := range f.PullSecrets {
		if secret == "" {
			r.add(item(path+".pull_secrets", i), "is empty; give the name of a Secret")
		}
	}
	checkShape(r, path+".resources", f.Resources, "{", "a mapping, such as {requests: {cpu: 500m}}")
	checkShape(r, path+".tolerations", f.Tolerations, "[", "a list, such as [{key: games, operator: Exists}]")
	checkShape(r, path+".template", f.Template, "{", "a mapping, such as {metadata: {labels: {team: red}}}")
}

// checkFirstValues reports whether the template declares counters or lists. They are the one part
// of it that is also used without a cluster, where no API server would check them.
func checkFirstValues(r *report, path string, b *providers.Build) (declares bool) {
	first, err := b.FirstValues()
	if err != nil {
		r.add(path, "has counters or lists that cannot be read (%.200s); write them as "+
			"spec: {counters: {rooms: {count: 1, capacity: 10}}, lists: {players: {values: [ada], capacity: 100}}}",
			strings.TrimPrefix(err.Error(), "json: "))
		return true
	}
	negative := func(n *int64) bool { return n != nil && *n < 0 }
	for _, name := range sortedKeys(first.Counters) {
		if c := first.Counters[name]; c.Count < 0 || negative(c.Capacity) {
			r.add(path, "gives counter %.70q a negative count or capacity; use 0 or more", name)
		}
	}
	for _, name := range sortedKeys(first.Lists) {
		l := first.Lists[name]
		if negative(l.Capacity) {
			r.add(path, "gives list %.70q a negative capacity; use 0 or more", name)
		} else if len(slices.Compact(slices.Sorted(slices.Values(l.Values)))) < len(l.Values) {
			r.add(path, "gives list %.70q the same value twice; remove one", name)
		}
	}
	return !first.Empty()
}

// checkShape leaves the inside of a raw value to the API server.
func checkShape(r *report, path string, raw json.RawMessage, opening, want string) {
	if raw != nil && !bytes.HasPrefix(raw, []byte(opening)) {
		r.add(path, "must be %s", want)
	}
}
