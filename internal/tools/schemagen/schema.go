package main

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

const (
	module = "github.com/worldtree/worldtree"
	// draft7 is the newest draft that every editor knows.
	draft7 = "http://json-schema.org/draft-07/schema#"
)

// sourceFolders hold the structs that the files are read into.
var sourceFolders = []string{"internal/config", "internal/world", "providers", "sdk/go/wire"}

type generator struct {
	// comments are found by a type's import path and name, and then a field's name.
	comments map[string]string
	// samples holds, for each struct, one whose defaults the parser has filled in.
	samples map[reflect.Type]reflect.Value
	unused  map[string]note
	errs    []error
}

func newGenerator() (*generator, error) {
	var reader jsonschema.Reflector
	for _, folder := range sourceFolders {
		if err := reader.AddGoComments(module, folder, jsonschema.WithFullComment()); err != nil {
			return nil, fmt.Errorf("%w; run this in the repository's root", err)
		}
	}
	return &generator{
		comments: reader.CommentMap, samples: map[reflect.Type]reflect.Value{}, unused: maps.Clone(notes),
	}, nil
}

func (g *generator) err() error {
	for _, name := range slices.Sorted(maps.Keys(g.unused)) {
		g.errs = append(g.errs,
			fmt.Errorf("%s is no longer a key; remove it from internal/tools/schemagen/notes.go", name))
	}
	return errors.Join(g.errs...)
}

func (g *generator) file(title, description string, parsed any) *jsonschema.Schema {
	g.sample(reflect.ValueOf(parsed))
	s := g.object(reflect.TypeOf(parsed))
	s.Version, s.Title, s.Description = draft7, title, description
	s.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Skipped: a place for anchors."}}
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

// object has the library reflect one struct, and adds what its types do not say.
func (g *generator) object(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true}
	reflector.Mapper = func(inner reflect.Type) *jsonschema.Schema {
		switch f, ok := forms[inner]; {
		case ok:
			return new(f.schema)
		case inner.Kind() == reflect.String,
			reflect.PointerTo(inner).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
			return anyText()
		case inner.Kind() == reflect.Struct && inner != t:
			return g.object(inner)
		}
		return nil
	}
	s := reflector.ReflectFromType(t)
	s.Version = ""
	var common []string
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); s.Properties.Value(key) != nil {
			common = append(common, key)
			g.annotate(s, t, field, key)
		}
	}
	for field := range t.Fields() {
		if kind := field.Tag.Get("kind"); kind != "" {
			addKind(s, common, kind, g.object(field.Type))
		}
	}
	return s
}

// addKind allows an embedded struct's keys only in an entry of its kind, beside the common ones.
func addKind(s *jsonschema.Schema, common []string, kind string, own *jsonschema.Schema) {
	for key := range own.Properties.KeysFromOldest() {
		s.Properties.Delete(key)
	}
	for _, key := range common {
		own.Properties.Set(key, jsonschema.TrueSchema)
	}
	isKind := &jsonschema.Schema{Required: []string{"kind"}, Properties: jsonschema.NewProperties()}
	isKind.Properties.Set("kind", &jsonschema.Schema{Enum: []any{kind}})
	s.AdditionalProperties = nil
	s.AllOf = append(s.AllOf, &jsonschema.Schema{If: isKind, Then: own})
	allowWord(s.Properties.Value("kind"), kind)
}

// allowWord adds to the words that are a key's only values.
func allowWord(s *jsonschema.Schema, word string) {
	s.Type, s.Extras = "string", nil
	s.Enum = append(s.Enum, word)
}

// annotate gives a key its description, its words and its default, or makes it required.
func (g *generator) annotate(parent *jsonschema.Schema, t reflect.Type, field reflect.StructField, key string) {
	name := t.String() + "." + key
	n, s := notes[name], parent.Properties.Value(key)
	delete(g.unused, name)

	s.Description = cmp.Or(n.text, g.comment(t, field, key), field.Tag.Get("doc"))
	if s.Description == "" {
		g.errs = append(g.errs, fmt.Errorf("%s has no description; give the field a comment", name))
	}
	for _, word := range n.enum {
		allowWord(cmp.Or(s.Items, s), word)
	}
	if n.required {
		parent.Required = append(parent.Required, key)
	} else if sample, ok := g.samples[t]; ok && !n.varies {
		s.Default = written(reflect.Indirect(sample.FieldByIndex(field.Index)))
	}
}

// comment returns that of a field, or else of its struct type, with the key in place of the name that it starts with.
func (g *generator) comment(t reflect.Type, field reflect.StructField, key string) string {
	name := field.Name
	text := g.comments[t.PkgPath()+"."+t.Name()+"."+name]
	if text == "" && field.Type.Kind() == reflect.Struct {
		name = field.Type.Name()
		text = g.comments[field.Type.PkgPath()+"."+name]
	}
	if rest, ok := strings.CutPrefix(text, name); ok {
		text = key + rest
	}
	return strings.Join(strings.Fields(text), " ")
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
