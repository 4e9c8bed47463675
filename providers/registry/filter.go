package registry

import (
	"maps"
	"slices"

	"github.com/google/uuid"
)

// filter picks servers. A line is an index of the servers that share a region and up to two attributes.
// A server is in every line that it matches, so the cost of finding one does not grow with the pool.
type filter struct {
	provider string
	// region is nil for anywhere.
	region     *string
	attributes map[string]string
}

// line names the line of the servers that share the named attributes. The names are sorted.
func (f filter) line(names ...string) string {
	parts := []any{f.provider, f.region}
	for _, name := range names {
		parts = append(parts, name, f.attributes[name])
	}
	return uuid.NewSHA1(uuid.Nil, encode(parts)).String()
}

// lines lists the lines to search. A server that matches the filter is in all of them.
func (f filter) lines() []string {
	names := slices.Sorted(maps.Keys(f.attributes))
	if len(names) <= 2 {
		return []string{f.line(names...)}
	}
	return f.pairs(names)
}

func (f filter) pairs(names []string) (lines []string) {
	for i, first := range names {
		for _, second := range names[i+1:] {
			lines = append(lines, f.line(first, second))
		}
	}
	return lines
}

// linesOf lists all the lines that a server stands in.
func linesOf(provider, region string, attributes map[string]string) (lines []string) {
	names := slices.Sorted(maps.Keys(attributes))
	for _, f := range []filter{{provider, &region, attributes}, {provider, nil, attributes}} {
		lines = append(append(lines, f.line()), f.pairs(names)...)
		for _, name := range names {
			lines = append(lines, f.line(name))
		}
	}
	return lines
}

func encodeAttributes(attributes map[string]string) []byte {
	if attributes == nil {
		return []byte("{}")
	}
	return encode(attributes)
}
