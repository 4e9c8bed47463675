package config

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// decode fills the struct at target by its json tags, and keeps what the file leaves out.
// It reports whether the result is whole enough to be worth checking further.
//
// The YAML library parses the text, but its decoder is not used. That one reads 1.5 as 1 and `password: !a` as no
// password, quotes values in its errors, minds a key's letter case, and takes quadratic time over a mapping's keys.
func decode(r *report, data []byte, target any) bool {
	text, ok := checkedText(r, data)
	if !ok {
		return false
	}
	if root, list := cutList(text); root != nil {
		if whole := walk(r, root, list, len(data), target); !list.miscut {
			return whole
		}
		r.reset()
	}
	root := document(r, text)
	return root != nil && walk(r, root, nil, len(data), target)
}

func walk(r *report, root *yaml.Node, list *longList, size int, target any) bool {
	d := &decoder{report: r, long: list, budget: budgetPerByte*size + spareBudget}
	d.value(root, "", root.Line, reflect.ValueOf(target).Elem())
	return !d.gaveUp && !d.faulty[""]
}

func (d *decoder) value(n *yaml.Node, path string, line int, v reflect.Value) {
	d.lines[path] = line
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	d.enter(n, path, func(n *yaml.Node) {
		switch target := v.Addr().Interface().(type) {
		case *json.RawMessage:
			*target = d.toJSON(n, path)
		case *any:
			_ = json.Unmarshal(d.toJSON(n, path), target) // what is not JSON has been reported
		case encoding.TextUnmarshaler:
			if d.hasKind(n, yaml.ScalarNode, path) {
				if err := target.UnmarshalText([]byte(strings.TrimSpace(n.Value))); err != nil {
					d.add(path, "%v", err)
				}
			}
		default:
			d.byKind(n, path, v)
		}
	})
}

func (d *decoder) byKind(n *yaml.Node, path string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		if d.hasKind(n, yaml.MappingNode, path) {
			d.object(n, path, v)
		}
	case reflect.Map:
		if d.hasKind(n, yaml.MappingNode, path) {
			d.dictionary(n, path, v)
		}
	case reflect.Slice:
		if d.hasKind(n, yaml.SequenceNode, path) {
			d.list(n, path, v)
		}
	default:
		if d.hasKind(n, yaml.ScalarNode, path) {
			d.scalar(n.Value, path, v)
		}
	}
}

// hasKind reports a node of another kind. It never quotes the value, which may be a secret.
func (d *decoder) hasKind(n *yaml.Node, want yaml.Kind, path string) bool {
	switch {
	case n.Kind == want:
		return true
	case want == yaml.MappingNode:
		d.add(path, "must be a mapping; write key: value, with a space after the colon and no dash before the key")
	case want == yaml.SequenceNode:
		d.add(path, `must be a list; write [first, second], or start each entry with "- "`)
	default:
		d.add(path, "must be a single value; put text that starts with { or [, or holds a colon, in quotes")
	}
	return false
}

var wholeNumber = regexp.MustCompile(`^([-+]?\d[\d_]*)(\.0*)?$`)

func (d *decoder) scalar(text, path string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		switch foldKey(text) {
		case "true", "yes", "on", "y", "1":
			v.SetBool(true)
		case "false", "no", "off", "n", "0":
			v.SetBool(false)
		default:
			d.add(path, "%.40q is not a truth value; write true or false", text)
		}
	case reflect.Int:
		// "1.000" is a thousand in much of the world, so only ".0" is read as a whole number.
		digits := strings.TrimSuffix(strings.TrimSpace(text), ".0")
		if wholeNumber.MatchString(digits) {
			digits = strings.ReplaceAll(digits, "_", "")
		}
		number, err := strconv.ParseInt(digits, 10, 32)
		if errors.Is(err, strconv.ErrRange) {
			d.add(path, "%.40q is too large a number; give a smaller one", text)
		} else if err != nil {
			d.add(path, "%.40q is not a whole number; write digits only, such as 40", text)
		}
		v.SetInt(number)
	default:
		v.SetString(text)
	}
}

func (d *decoder) list(n *yaml.Node, path string, v reflect.Value) {
	v.SetZero()
	for entry := range d.long.entries(n) {
		if d.gaveUp || d.truncated {
			return
		}
		i := v.Len()
		if i == maxListLength {
			d.giveUp(entry.Line, fmt.Sprintf("has a list of more than %d entries; split it", maxListLength))
			return
		}
		v.Grow(1)
		v.SetLen(i + 1)
		if isNull(entry) && resolve(entry).Value == "" {
			d.addAt(entry.Line, wire.Invalid, item(path, i), "is empty; fill it in or remove it")
			continue
		}
		d.value(entry, item(path, i), entry.Line, v.Index(i))
	}
}

func (d *decoder) dictionary(n *yaml.Node, path string, v reflect.Value) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range d.pairs(n, path, exactKey) {
		if n.Style&yaml.FlowStyle != 0 && isBare(p) {
			d.addAt(p.line, wire.Invalid, path, bareKey)
			continue
		}
		value := reflect.New(v.Type().Elem()).Elem()
		d.value(p.value, child(path, shown(p.key)), p.line, value)
		v.SetMapIndex(reflect.ValueOf(p.key), value)
	}
}

// Inside braces, a key with no value is most often the rest of some text, perhaps a secret, after a comma.
const bareKey = "has a key with no value; " +
	"write key: value with a space after the colon, and put text that holds a comma in quotes"

func isBare(p pair) bool { return isNull(p.value) && resolve(p.value).Value == "" }

func (d *decoder) object(n *yaml.Node, path string, v reflect.Value) {
	pairs := d.pairs(n, path, foldKey)
	kind, ok := d.kindOf(pairs, path, v.Type())
	if !ok {
		d.faulty[path] = true
		return
	}
	keys, fields := fieldsOf(v, kind)
	for _, p := range pairs {
		key := foldKey(p.key)
		switch i := slices.Index(keys, key); {
		case i < 0 && path == "" && strings.HasPrefix(key, "x-"): // A place for anchors, as in Compose files.
		case i < 0 && n.Style&yaml.FlowStyle != 0 && isBare(p):
			d.addAt(p.line, wire.Invalid, path, bareKey)
		case i < 0:
			d.unknownKey(p, path, keys)
		case key == "password" && isBare(p): // As in "password: #1", which would leave the world open.
			d.addAt(p.line, wire.Invalid, child(path, key), "has no value; put it in quotes, or remove the key")
		// As if left out, it would lose the world or its address.
		case (key == "wrap" || key == "folder" || key == "gateway") && isNull(p.value):
			d.addAt(p.line, wire.Invalid, child(path, key),
				"has no value; write "+key+": {} to turn it on, or remove the key")
		case !isNull(p.value):
			d.value(p.value, child(path, key), p.line, fields[i])
		}
	}
}

func (d *decoder) unknownKey(p pair, path string, keys []string) {
	if d.truncated {
		return
	}
	d.addAt(p.line, wire.Invalid, child(path, shown(p.key)), "is an unknown key; "+d.suggest(p.key, keys))
	// The key that was meant is not also reported as missing.
	if meant := nearest(p.key, keys); meant != "" {
		d.faulty[child(path, meant)] = true
	}
}

// kindOf reads the `kind` of an entry whose other keys depend on it. For any other it returns "".
func (d *decoder) kindOf(pairs []pair, path string, t reflect.Type) (kind string, ok bool) {
	var kinds []string
	for i := range t.NumField() {
		if kind := t.Field(i).Tag.Get("kind"); kind != "" {
			kinds = append(kinds, kind)
		}
	}
	if kinds == nil {
		return "", true
	}
	path = child(path, "kind")
	for _, p := range pairs {
		if foldKey(p.key) == "kind" {
			d.lines[path] = p.line
			kind = d.oneOf(path, resolve(p.value).Value, kinds...)
			return kind, slices.Contains(kinds, kind)
		}
	}
	for _, p := range pairs {
		if nearest(p.key, []string{"kind"}) != "" {
			d.unknownKey(p, parent(path), []string{"kind"})
		}
	}
	d.add(path, "is missing; choose from %s", strings.Join(kinds, ", "))
	return "", false
}

// fieldsOf lists a struct's keys and their fields, with those of the embedded struct of the given kind.
func fieldsOf(v reflect.Value, kind string) (keys []string, fields []reflect.Value) {
	for i := range v.NumField() {
		tag := v.Type().Field(i).Tag
		if key, _, _ := strings.Cut(tag.Get("json"), ","); key != "" && key != "-" {
			keys, fields = append(keys, key), append(fields, v.Field(i))
		} else if kind != "" && tag.Get("kind") == kind {
			moreKeys, moreFields := fieldsOf(v.Field(i), "")
			keys, fields = append(keys, moreKeys...), append(fields, moreFields...)
		}
	}
	return keys, fields
}
