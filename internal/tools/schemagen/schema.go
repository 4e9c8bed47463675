package main

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// schema is JSON Schema's draft 7, which is the newest that every editor knows.
type schema struct {
	Draft       string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Type is a name, or a list of them.
	Type              any                `json:"type,omitempty"`
	Enum              []string           `json:"enum,omitempty"`
	Default           any                `json:"default,omitempty"`
	Pattern           string             `json:"pattern,omitempty"`
	PatternMessage    string             `json:"patternErrorMessage,omitempty"` // editors show it, not the pattern
	Minimum           *int               `json:"minimum,omitempty"`
	Maximum           *int               `json:"maximum,omitempty"`
	Items             *schema            `json:"items,omitempty"`
	Required          []string           `json:"required,omitempty"`
	Properties        map[string]*schema `json:"properties,omitempty"`
	PatternProperties map[string]*schema `json:"patternProperties,omitempty"`
	// Others is false, or a schema.
	Others any       `json:"additionalProperties,omitempty"`
	AllOf  []*schema `json:"allOf,omitempty"`
	If     *schema   `json:"if,omitempty"`
	Then   *schema   `json:"then,omitempty"`
}

// anyText is what may stand for a string, since the parser keeps `version: 1.4` as it was typed.
var anyText = []string{"string", "number", "boolean"}

type generator struct {
	comments comments
	// samples holds, for each struct, one whose defaults the parser has filled in.
	samples map[reflect.Type]reflect.Value
	unused  map[string]note
	faults  []error
}

func newGenerator() *generator {
	return &generator{comments: comments{}, samples: map[reflect.Type]reflect.Value{}, unused: maps.Clone(notes)}
}

func (g *generator) err() error {
	for _, name := range slices.Sorted(maps.Keys(g.unused)) {
		g.faults = append(g.faults,
			fmt.Errorf("%s is no longer a key; remove it from internal/tools/schemagen/notes.go", name))
	}
	return errors.Join(g.faults...)
}

func (g *generator) file(title, description string, parsed any) *schema {
	g.sample(reflect.ValueOf(parsed))
	s := g.of(reflect.TypeOf(parsed))
	s.Draft, s.Title, s.Description = "http://json-schema.org/draft-07/schema#", title, description
	s.PatternProperties = map[string]*schema{"^x-": {Description: "Skipped: a place for anchors."}}
	return s
}

func (g *generator) sample(v reflect.Value) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for _, entry := range v.Seq2() {
			g.sample(entry)
		}
	case reflect.Struct:
		if known, ok := g.samples[v.Type()]; !ok || known.IsZero() {
			g.samples[v.Type()] = v
		}
		for _, field := range v.Fields() {
			g.sample(field)
		}
	}
}

func (g *generator) of(t reflect.Type) *schema {
	if f, ok := forms[t]; ok {
		return new(f.schema)
	}
	switch {
	case t == reflect.TypeFor[json.RawMessage]():
		return &schema{}
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &schema{Type: anyText}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.of(t.Elem())
	case reflect.Struct:
		return g.object(t)
	case reflect.Map:
		return &schema{Type: "object", Others: g.of(t.Elem())}
	case reflect.Slice:
		return &schema{Type: "array", Items: g.of(t.Elem())}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int:
		return &schema{Type: "integer"}
	}
	return &schema{Type: anyText}
}

func (g *generator) object(t reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, Others: false}
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			g.addKey(s, t, field, key)
		}
	}
	for field := range t.Fields() {
		if kind := field.Tag.Get("kind"); kind != "" {
			addKind(s, kind, g.object(field.Type))
		}
	}
	return s
}

// addKind lets an entry of one kind have that kind's keys, beside the common ones.
func addKind(s *schema, kind string, own *schema) {
	for key := range s.Properties {
		own.Properties[key] = &schema{}
	}
	isKind := &schema{Required: []string{"kind"}, Properties: map[string]*schema{"kind": {Enum: []string{kind}}}}
	s.Others, s.AllOf = nil, append(s.AllOf, &schema{If: isKind, Then: own})
	s.Properties["kind"].Type, s.Properties["kind"].Enum = "string", append(s.Properties["kind"].Enum, kind)
}

func (g *generator) addKey(parent *schema, t reflect.Type, field reflect.StructField, key string) {
	name := t.String() + "." + key
	n, s := notes[name], g.of(field.Type)
	delete(g.unused, name)
	parent.Properties[key] = s

	comment, err := g.comments.describe(t, field, key)
	if err != nil {
		g.faults = append(g.faults, err)
	}
	if s.Description = cmp.Or(n.text, comment, field.Tag.Get("doc")); s.Description == "" {
		g.faults = append(g.faults, fmt.Errorf("%s has no description; give the field a comment", name))
	}
	if n.enum != nil {
		word := cmp.Or(s.Items, s)
		word.Type, word.Enum = "string", n.enum
	}
	if n.required {
		parent.Required = append(parent.Required, key)
	} else if sample, ok := g.samples[t]; ok && !n.varies {
		s.Default = written(reflect.Indirect(sample.FieldByIndex(field.Index)))
	}
}

// written returns a default as a file would give it, or nil if there is none.
func written(v reflect.Value) any {
	if !v.IsValid() {
		return nil
	}
	if f, ok := forms[v.Type()]; ok {
		return f.write(v.Interface())
	}
	if kind := v.Kind(); kind == reflect.Bool || (kind == reflect.Int || kind == reflect.String) && !v.IsZero() {
		return v.Interface()
	}
	return nil
}
