package config

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxDepth = 100
	// A walk pays nodeCost and the length of its text for each node that it meets. The budget
	// covers any file without aliases, so only their expansion can use it up.
	nodeCost      = 16
	budgetPerByte = 20
	spareBudget   = 8 << 20
)

// decoder walks YAML nodes, through aliases and merge keys, at a bounded cost.
type decoder struct {
	*report
	long          *longList
	budget, depth int
	gaveUp        bool
}

// enter calls visit with the node that n stands for, unless the walk has grown too long or deep.
func (d *decoder) enter(n *yaml.Node, path string, visit func(*yaml.Node)) {
	line := n.Line
	n = resolve(n)
	d.budget -= nodeCost + len(n.Value)
	switch {
	case d.gaveUp:
	case d.budget < 0:
		d.giveUp(line, "grows too large when its aliases are expanded; use fewer, or split the file")
	case d.depth == maxDepth:
		d.giveUp(line,
			"is nested more than "+strconv.Itoa(maxDepth)+" deep, or has an alias inside its own anchor; flatten it")
	case n.Style&yaml.TaggedStyle != 0 && !plainTags[n.ShortTag()]:
		d.addAt(line, wire.Invalid, path, "has a YAML tag that is not supported; put text that starts with ! in quotes")
	default:
		d.depth++
		visit(n)
		d.depth--
	}
}

var plainTags = map[string]bool{
	"!!str": true, "!!int": true, "!!float": true, "!!bool": true, "!!null": true,
	"!!timestamp": true, "!!map": true, "!!seq": true,
}

func (d *decoder) giveUp(line int, text string) {
	d.gaveUp = true
	d.addAt(line, wire.TooLarge, "", text)
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool {
	n = resolve(n)
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// pair is one key of a mapping, with its value.
type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// pairs lists a mapping in order, with merge keys expanded. Keys that fold alike are the same key.
func (d *decoder) pairs(n *yaml.Node, path string, fold func(string) string) []pair {
	written, seen := d.ownPairs(n, path, fold)
	var all []pair
	for _, p := range written {
		if p.key != mergeKey {
			all = append(all, p)
			continue
		}
		for _, merged := range d.merged(p.value, path, fold) {
			d.budget -= nodeCost + len(merged.key)
			if key := fold(merged.key); seen[key] == 0 {
				seen[key] = merged.line
				all = append(all, merged)
			}
		}
	}
	return all
}

// mergeKey stands for a plain <<. It is not valid UTF-8, so no key in a file equals it.
const mergeKey = "\xff<<"

func (d *decoder) ownPairs(n *yaml.Node, path string, fold func(string) string) (own []pair, lines map[string]int) {
	lines = map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, line, value := resolve(n.Content[i]), n.Content[i].Line, n.Content[i+1]
		d.budget -= len(key.Value) + 1
		switch first := lines[fold(key.Value)]; {
		case key.Kind != yaml.ScalarNode:
			d.addAt(line, wire.Invalid, path, "has a key that is not text; put text that starts with { or [ in quotes")
		case key.ShortTag() == "!!merge":
			own = append(own, pair{key: mergeKey, line: line, value: value})
		case first > 0:
			d.addAt(line, wire.Invalid, child(path, shown(key.Value)),
				"is given twice, first on line "+strconv.Itoa(first)+"; keep one")
		default:
			lines[fold(key.Value)] = line
			own = append(own, pair{key: key.Value, line: line, value: value})
		}
	}
	return own, lines
}

func (d *decoder) merged(n *yaml.Node, path string, fold func(string) string) (all []pair) {
	line := n.Line
	d.enter(n, path, func(n *yaml.Node) {
		switch n.Kind {
		case yaml.MappingNode:
			all = d.pairs(n, path, fold)
		case yaml.SequenceNode:
			for _, each := range n.Content {
				all = append(all, d.merged(each, path, fold)...)
			}
		default:
			d.addAt(line, wire.Invalid, child(path, "<<"), "must name a mapping to merge, such as <<: *defaults")
		}
	})
	return all
}

func exactKey(key string) string { return key }

func foldKey(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

// shown makes a key fit for an error. What follows a :, = or space may be a secret that ran into it.
func shown(key string) string {
	if i := strings.IndexAny(key, ":= "); i >= 0 {
		key = key[:i+1] + "…"
	}
	if len(key) > 70 {
		key = strings.ToValidUTF8(key[:70], "") + "…"
	}
	if key == "" {
		return `""`
	}
	return key
}
