package agonestest

import "encoding/json"

// Object is a Kubernetes object.
type Object map[string]any

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func parse(text string) (o Object) {
	_ = json.Unmarshal([]byte(text), &o)
	return o
}

func (o Object) at(path ...string) any {
	var value any = map[string]any(o)
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

func (o Object) set(value any, path ...string) {
	for _, key := range path[:len(path)-1] {
		if o[key] == nil {
			o[key] = map[string]any{}
		}
		o = o[key].(map[string]any)
	}
	o[path[len(path)-1]] = value
}

// JSON returns the value at a path.
func (o Object) JSON(path ...string) string { return encode(o.at(path...)) }

// Text returns the string at a path.
func (o Object) Text(path ...string) string {
	text, _ := o.at(path...).(string)
	return text
}

// Strings returns the labels or annotations at a path.
func (o Object) Strings(path ...string) (values map[string]string) {
	_ = json.Unmarshal([]byte(o.JSON(path...)), &values)
	return values
}

// Name returns the object's name.
func (o Object) Name() string { return o.Text("metadata", "name") }

func (o Object) number(path ...string) (n int) {
	_ = json.Unmarshal([]byte(o.JSON(path...)), &n)
	return n
}

func (o Object) items(path ...string) (items []Object) {
	_ = json.Unmarshal([]byte(o.JSON(path...)), &items)
	return items
}

func (o Object) state() string { return o.Text("status", "state") }

func (o Object) deleting() bool { return o.Text("metadata", "deletionTimestamp") != "" }
