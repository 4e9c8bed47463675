package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"
)

const module = "github.com/worldtree/worldtree/"

// comments holds, for each package that has been read, the comments of its types and their fields.
type comments map[string]map[string]string

// describe returns the comment of a field, or else of its struct type,
// with the key in place of the name that it starts with.
func (c comments) describe(t reflect.Type, field reflect.StructField, key string) (string, error) {
	name := field.Name
	text, err := c.find(t.PkgPath(), t.Name()+"."+name)
	if err == nil && text == "" && field.Type.Kind() == reflect.Struct {
		name = field.Type.Name()
		text, err = c.find(field.Type.PkgPath(), name)
	}
	if rest, ok := strings.CutPrefix(text, name); ok {
		text = key + rest
	}
	return text, err
}

func (c comments) find(pkg, name string) (string, error) {
	if c[pkg] == nil {
		c[pkg] = map[string]string{}
		if err := read(strings.TrimPrefix(pkg, module), c[pkg]); err != nil {
			return "", err
		}
	}
	return strings.Join(strings.Fields(c[pkg][name]), " "), nil
}

func read(dir string, found map[string]string) error {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	if paths == nil {
		return fmt.Errorf("%s has no Go files; run this in the repository's root", dir)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, decl := range file.Decls {
			if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
				for _, spec := range group.Specs {
					readType(spec.(*ast.TypeSpec), group.Doc, found)
				}
			}
		}
	}
	return nil
}

func readType(spec *ast.TypeSpec, groupDoc *ast.CommentGroup, found map[string]string) {
	found[spec.Name.Name] = cmp.Or(spec.Doc, groupDoc).Text()
	if object, ok := spec.Type.(*ast.StructType); ok {
		for _, field := range object.Fields.List {
			for _, name := range field.Names {
				found[spec.Name.Name+"."+name.Name] = cmp.Or(field.Doc, field.Comment).Text()
			}
		}
	}
}
