package api

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// textReply describes a route that answers with text, which huma would take for JSON.
func textReply() map[string]*huma.Response {
	plain := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	return map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{"text/plain": plain}}}
}

// published returns the document with every object in a reply open to new fields, which a later release may add.
// It is a copy: huma checks requests against the original, so they still refuse unknown keys.
func published(original *huma.OpenAPI) (map[string]any, error) {
	text, err := json.Marshal(original)
	if err != nil {
		return nil, err
	}
	var document map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	addNotes(document)
	unvisited := maps.Clone(members(members(document["components"])["schemas"]))
	for _, path := range members(document["paths"]) {
		for _, operation := range members(path) {
			allowNewFields(members(operation)["responses"], unvisited)
		}
	}
	return document, nil
}

// allowNewFields opens the objects within a part of the document, and the named schemas that they refer to.
func allowNewFields(part any, unvisited map[string]any) {
	if list, ok := part.([]any); ok {
		for _, each := range list {
			allowNewFields(each, unvisited)
		}
	}
	object := members(part)
	if object["additionalProperties"] == false {
		delete(object, "additionalProperties")
	}
	if ref, ok := object["$ref"].(string); ok {
		name := strings.TrimPrefix(ref, "#/components/schemas/")
		schema := unvisited[name]
		delete(unvisited, name)
		allowNewFields(schema, unvisited)
	}
	for _, each := range object {
		allowNewFields(each, unvisited)
	}
}

// members is empty for anything but a JSON object.
func members(value any) map[string]any {
	object, _ := value.(map[string]any)
	return object
}
