package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxFaults = 20

// positions says where a file's values stand, by paths such as "profiles[0].zones[1].name".
type positions struct {
	file  string
	lines map[string]int
}

// given reports whether the file has a value at path.
func (p positions) given(path string) bool { return p.lines[path] > 0 }

// line finds the line of path or, if it was left out, of the entry that lacks it.
func (p positions) line(path string) int {
	for path != "" && !p.given(path) {
		path = parent(path)
	}
	return max(p.lines[path], 1)
}

func item(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

// report gathers a file's faults, so that one reading shows several.
type report struct {
	positions
	faults []fault
	// warnings are likely slips in a file that is accepted.
	warnings []fault
	// truncated says that there were faults past maxFaults.
	truncated bool
	// faulty holds the paths that have a fault, so that what follows from it is not reported too.
	faulty map[string]bool
}

type fault struct {
	line       int
	code       wire.Code
	path, text string
}

func newReport(file string) *report {
	return positions{file: world.Sanitize(file), lines: map[string]int{}}.report()
}

func (p positions) report() *report { return &report{positions: p, faulty: map[string]bool{}} }

// add reports the value at path. The text goes on from the key's name.
func (r *report) add(path, format string, args ...any) {
	r.addAt(r.line(path), wire.Invalid, path, fmt.Sprintf(format, args...))
}

func (r *report) addAt(line int, code wire.Code, path, text string) {
	for p := path; p != ""; p = parent(p) {
		if r.faulty[p] {
			return
		}
	}
	if len(r.faults) == maxFaults {
		r.truncated = true
		return
	}
	r.faulty[path] = true
	r.faults = append(r.faults, fault{line: line, code: code, path: path, text: text})
}

// warn notes a likely slip at path, once.
func (r *report) warn(path, format string, args ...any) {
	if len(r.warnings) < maxFaults && !slices.ContainsFunc(r.warnings, func(f fault) bool { return f.path == path }) {
		r.warnings = append(r.warnings, fault{line: r.line(path), path: path, text: fmt.Sprintf(format, args...)})
	}
}

// refusal reports err, if there is one, about a field of the entry at path.
func (r *report) refusal(path string, err error) {
	if err == nil {
		return
	}
	refusal := world.AsRefusal(err)
	if refusal.Field != "" {
		path = child(path, refusal.Field)
	}
	r.addAt(r.line(path), refusal.Code, path, strings.TrimPrefix(refusal.Detail, refusal.Field+" "))
}

// err returns the faults as one refusal, a line each, or nil.
func (r *report) err() error {
	if len(r.faults) == 0 {
		return nil
	}
	lines := r.describe(r.faults)
	if r.truncated {
		lines = append(lines, fmt.Sprintf("%s: there are more errors than these %d", r.file, maxFaults))
	}
	return &world.Refusal{Code: r.faults[0].code, Field: r.faults[0].path, Detail: strings.Join(lines, "\n")}
}

// describe sorts faults by their lines, and returns the text of each.
func (r *report) describe(faults []fault) (lines []string) {
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	for _, f := range faults {
		text := world.Sanitize(cmp.Or(f.path, "the file") + " " + f.text)
		lines = append(lines, fmt.Sprintf("%s:%d: %s", r.file, f.line, text))
	}
	return lines
}

func (r *report) between(path string, n, low, high int) {
	if n < low || n > high {
		r.add(path, "is %d; it must be from %d to %d", n, low, high)
	}
}

// oneOf returns the choice that value names, in any letter case.
func (r *report) oneOf(path, value string, choices ...string) string {
	for _, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(value), choice) {
			return choice
		}
	}
	r.add(path, "%.60q is unknown; %s", value, r.suggest(value, choices))
	return value
}

// firstSeen holds the path at which each value was first seen.
type firstSeen map[string]string

// unique reports a value that was seen before, in any letter case.
func (r *report) unique(seen firstSeen, path, value string) {
	key := strings.ToLower(value)
	if first, ok := seen[key]; ok {
		r.add(path, "%.100q is already used on line %d; give each its own", value, r.line(first))
		return
	}
	seen[key] = path
}

// nameRule is the form of a name that goes into labels, keys and channels.
type nameRule struct {
	pattern *regexp.Regexp
	words   string
}

var (
	dnsName = nameRule{
		regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`),
		"up to 63 lower-case letters, digits and -, with a letter or digit at each end",
	}
	plainName = nameRule{
		regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_-]{0,61}[A-Za-z0-9])?$`),
		"up to 63 letters, digits, - and _, with a letter or digit at each end",
	}
	portName = nameRule{
		regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`),
		"up to 63 lower-case letters, digits, - and _, starting with a letter",
	}
)

func (r *report) checkName(path, name string, rule nameRule) {
	if name == "" {
		r.add(path, "is missing; give one")
	} else if !rule.pattern.MatchString(name) {
		r.add(path, "%.70q is not a valid name; use %s", name, rule.words)
	}
}
